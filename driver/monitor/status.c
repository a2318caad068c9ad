// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "monitor/status.h"

#include "core/hypercall.h"
#include "monitor/fault_text.h"

#include <clocksource/arm_arch_timer.h>

/* Of the failures between two refreshes, only so many get a uevent each. */
#define MAX_FAILURE_EVENTS 32

const char *status_state_name(u32 state)
{
	static const char *const names[] = BULKHEAD_STATE_NAMES;

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

bool status_is_stopped(u32 state)
{
	return state == BULKHEAD_CELL_SHUT_DOWN || state == BULKHEAD_CELL_POWERED_OFF ||
	       state == BULKHEAD_CELL_FAILED;
}

/* Sends a uevent with cell->status as it stands, and wakes whoever polls the `state` file. */
static void announce(struct cell *cell, bool with_fault)
{
	const struct cell_status *status = &cell->status;
	char state[32], starts[32], failures[32], fault[sizeof("FAULT=") + FAULT_TEXT_SIZE];
	char *environment[] = { state, starts, failures, with_fault ? fault : NULL, NULL };

	snprintf(state, sizeof(state), "STATE=%s", status_state_name(status->state));
	snprintf(starts, sizeof(starts), "STARTS=%u", status->starts);
	snprintf(failures, sizeof(failures), "FAILURES=%u", status->failures);
	snprintf(fault, sizeof(fault), "FAULT=%s", status->fault_text);
	kobject_uevent_env(&cell->kobj, KOBJ_CHANGE, environment);
	sysfs_notify(&cell->kobj, NULL, "state");
}

/*
 * EL2 may have restarted the cell since the last refresh, more than once. Each failure ended a run
 * of its own, so replay a start and a failure for each. Only the last one's fault is known.
 */
static void announce_failures(struct cell *cell, const struct bulkhead_cell_info *info)
{
	struct cell_status *status = &cell->status;
	u32 count = min_t(u32, info->failures - status->failures, MAX_FAILURE_EVENTS);
	u32 last_failed_run = info->starts;

	if (info->state == BULKHEAD_CELL_RUNNING)
		last_failed_run--;

	for (u32 left = count; left > 0; left--) {
		u32 later_failures = left - 1;
		u32 run = last_failed_run - min(later_failures, last_failed_run);

		run = max(run, status->starts);
		status->failures = info->failures - left;
		if (status->state != BULKHEAD_CELL_RUNNING || status->starts != run) {
			status->state = BULKHEAD_CELL_RUNNING;
			status->starts = run;
			announce(cell, false);
		}
		status->state = BULKHEAD_CELL_FAILED;
		status->failures++;
		announce(cell, later_failures == 0);
	}
}

static bool fault_is_new(const struct cell_status *status, const struct bulkhead_cell_info *info)
{
	if (info->fault.kind == BULKHEAD_FAULT_NONE)
		return false;
	if (memcmp(&info->fault, &status->fault, sizeof(status->fault)))
		return true;
	/* The same fault in a later run counts as a new one. */
	return info->failures != status->failures_at_fault ||
	       (info->state == BULKHEAD_CELL_FAILED && info->starts != status->starts_at_fault);
}

static void update_cell(struct cell *cell, const struct bulkhead_cell_info *info)
{
	struct cell_status *status = &cell->status;

	if (fault_is_new(status, info)) {
		status->fault = info->fault;
		status->starts_at_fault = info->starts;
		status->failures_at_fault = info->failures;
		/* A start by the root clears the time, and leaves the fault. */
		describe_fault(status->fault_text, cell, &info->fault,
			       info->failed_at[0] ?: arch_timer_read_counter());
		pr_notice("%s: %s\n", cell->descriptor->name, status->fault_text);
	}

	/* While it is stopping, a failure has been counted but the cell is not FAILED yet. */
	if (info->state != BULKHEAD_CELL_STOPPING)
		announce_failures(cell, info);

	if (info->state != status->state || info->starts != status->starts) {
		status->state = info->state;
		status->starts = info->starts;
		announce(cell, info->state == BULKHEAD_CELL_FAILED);
	}
}

/* The root never stops. Its failures are the expiries of its watchdog. */
static void update_root(struct cell *root, const struct bulkhead_cell_info *info)
{
	root->status.starts = info->starts;
	if (info->failures == root->status.failures)
		return;
	root->status.failures = info->failures;
	pr_notice("the root's watchdog has expired, and the cells have been told\n");
	announce(root, false);
}

int status_refresh(struct cell *cell, struct bulkhead_cell_info *info)
{
	int error;

	mutex_lock(&cell->status.lock);
	error = query_cell(cell->id, info);
	if (!error && cell_is_root(cell))
		update_root(cell, info);
	else if (!error)
		update_cell(cell, info);
	mutex_unlock(&cell->status.lock);
	return error;
}

void status_announce_seal(struct cell *root)
{
	char *environment[] = { "SEALED=1", NULL };

	kobject_uevent_env(&root->kobj, KOBJ_CHANGE, environment);
}

ssize_t status_emit_fault(char *text, struct cell *cell)
{
	ssize_t length = 0;

	mutex_lock(&cell->status.lock);
	if (cell->status.fault_text[0])
		length = sysfs_emit(text, "%s: %s\n", cell->descriptor->name,
				    cell->status.fault_text);
	mutex_unlock(&cell->status.lock);
	return length;
}
