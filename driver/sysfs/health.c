// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "sysfs/health.h"

#include "core/hypercall.h"
#include "core/records.h"
#include "monitor/time_sync.h"

#include <clocksource/arm_arch_timer.h>
#include <linux/math64.h>

#include <bulkhead/dma.h>
#include <bulkhead/reader.h>
#include <bulkhead/supervision.h>

/* Emits a line with the milliseconds since the system counter had that value. */
static int emit_age(char *text, int at, u64 counter)
{
	s64 ticks = max_t(s64, arch_timer_read_counter() - counter, 0);

	return sysfs_emit_at(text, at, "%llu\n",
			     mul_u64_u32_div(ticks, MSEC_PER_SEC, time_counter_frequency()));
}

ssize_t emit_uptime(char *text, const struct bulkhead_cell_info *info)
{
	if (info->state != BULKHEAD_CELL_RUNNING || !info->started_at)
		return 0;
	return emit_age(text, 0, info->started_at);
}

ssize_t emit_recent_failures(char *text, const struct bulkhead_cell_info *info)
{
	int length = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(info->failed_at) && info->failed_at[i]; i++)
		length += emit_age(text, length, info->failed_at[i]);
	return length;
}

ssize_t emit_watchdog(char *text, const struct cell *cell)
{
	static const char *const names[] = {
		[BULKHEAD_WATCHDOG_OFF] = "off",
		[BULKHEAD_WATCHDOG_RUNNING] = "running",
		[BULKHEAD_WATCHDOG_PAUSED] = "paused",
		[BULKHEAD_WATCHDOG_EXPIRED] = "expired",
	};
	const struct bulkhead_watchdog_record *record =
		bulkhead_record(cell->descriptor, BULKHEAD_RECORD_WATCHDOG, NULL);
	struct hvc hvc = { .args = { cell->id } };
	u32 frequency = time_counter_frequency();
	u64 timeout;

	if (!record)
		return 0;
	if (hypercall(BULKHEAD_HC_WATCHDOG_INFO, &hvc, NULL) || hvc.results[0] >= ARRAY_SIZE(names))
		return -ENODEV;
	/* EL2 rounds each of its two periods down to whole ticks. */
	timeout = mul_u64_u32_div(hvc.results[1] + 2, USEC_PER_SEC, frequency);
	if (hvc.results[0] == BULKHEAD_WATCHDOG_OFF)
		timeout = record->timeout_us;
	return sysfs_emit(text, "%s %llu\n", names[hvc.results[0]], timeout);
}

/* EL2 refuses for the root and while a cell is created or destroyed, or may lack the call. */
ssize_t emit_evidence(char *text, const struct cell *cell)
{
	struct bulkhead_failures failures;
	unsigned int kept = 0;

	if (hypercall_query(BULKHEAD_HC_EVIDENCE_LIST, cell->id, &failures, sizeof(failures)))
		return 0;
	for (unsigned int slot = 0; slot < BULKHEAD_EVIDENCE_SLOTS; slot++)
		kept += failures.kept[slot].number != 0;
	return sysfs_emit(text, "kept %u\nlost %u\n", kept, failures.lost);
}

ssize_t emit_dma(char *text, const struct cell *cell)
{
	const struct bulkhead_header *descriptor = cell->descriptor;

	if (descriptor_has_option(descriptor, BULKHEAD_OPTION_UNCONFINED_DMA))
		return sysfs_emit(text, "unconfined\n");
	if (descriptor_has_record(descriptor, BULKHEAD_RECORD_SMMU) ||
	    descriptor_has_record(descriptor, BULKHEAD_RECORD_STREAM))
		return sysfs_emit(text, "confined\n");
	return sysfs_emit(text, cell_is_root(cell) ? "unconfined\n" : "none\n");
}

ssize_t emit_link_ends(char *text, const struct cell *cell)
{
	const struct bulkhead_link_record *end;
	int length = 0;

	if (cell_is_root(cell))
		return 0;
	for_each_record(end, cell->descriptor, BULKHEAD_RECORD_LINK)
		length += sysfs_emit_at(text, length, "%.*s\n", BULKHEAD_NAME_SIZE, end->link.name);
	return length;
}
