// SPDX-License-Identifier: BSD-2-Clause
#include "system/counters.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/parse.h"
#include "driver/sysfs.h"

static void read_exits(struct exits *exits, unsigned int cpu)
{
	char text[BULKHEAD_PAGE_SIZE];
	char *rest = text;

	memset(exits, 0, sizeof(*exits));
	sysfs_read(text, sizeof(text), "cpus/%u/exits", cpu);
	while (rest && exits->count < MAX_REASONS) {
		const char *reason = strsep(&rest, " ");
		const char *count = strsep(&rest, "\n");

		if (!count || !parse_number(count, &exits->counts[exits->count]))
			break;
		snprintf(exits->reasons[exits->count], sizeof(*exits->reasons), "%s", reason);
		exits->total += exits->counts[exits->count++];
	}
}

static void read_cpus(struct reading *reading, const struct cell *cell)
{
	const char *list = cell->cpus;
	unsigned int first, last;

	while (next_list_range(&list, &first, &last)) {
		for (unsigned int cpu = first;
		     cpu <= last && reading->cpu_count < BULKHEAD_MAX_CPUS; cpu++) {
			struct cpu_exits *next = &reading->cpus[reading->cpu_count++];

			next->cpu = cpu;
			next->owner = cell;
			read_exits(&next->exits, cpu);
		}
	}
}

bool reading_take(struct reading *reading, const char *name, struct error *error)
{
	if (!cells_read(&reading->cells, name, error))
		return false;
	reading->time_us = now_us();
	reading->seconds = 0;
	reading->cpu_count = 0;
	for (size_t i = 0; i < reading->cells.count; i++) {
		read_cpus(reading, &reading->cells.list[i]);
		budget_read(reading->cells.list[i].name, &reading->budgets[i]);
		virtio_status_read(reading->cells.list[i].name, &reading->virtio[i]);
	}
	return true;
}

/* A counter starts again when its CPU changes owner. */
static void subtract(uint64_t *counter, uint64_t earlier)
{
	if (*counter >= earlier)
		*counter -= earlier;
}

static void subtract_exits(struct cpu_exits *now, const struct reading *earlier)
{
	for (size_t i = 0; i < earlier->cpu_count; i++) {
		const struct cpu_exits *then = &earlier->cpus[i];

		if (then->cpu != now->cpu || strcmp(then->owner->name, now->owner->name) != 0)
			continue;
		now->exits.total = 0;
		for (size_t reason = 0; reason < now->exits.count; reason++) {
			subtract(&now->exits.counts[reason], then->exits.counts[reason]);
			now->exits.total += now->exits.counts[reason];
		}
	}
}

static void subtract_budget(struct bulkhead_budget_info *now, const char *name,
			    const struct reading *earlier)
{
	for (size_t i = 0; i < earlier->cells.count; i++) {
		const struct bulkhead_budget_info *then = &earlier->budgets[i];

		if (strcmp(earlier->cells.list[i].name, name) != 0)
			continue;
		subtract(&now->periods, then->periods);
		subtract(&now->throttled, then->throttled);
		subtract(&now->held_us, then->held_us);
		subtract(&now->spent, then->spent);
	}
}

static void subtract_virtio(struct virtio_status *now, const char *name,
			    const struct reading *earlier)
{
	for (size_t i = 0; i < earlier->cells.count; i++) {
		const struct virtio_status *then = &earlier->virtio[i];

		if (strcmp(earlier->cells.list[i].name, name) != 0 || then->count != now->count)
			continue;
		for (unsigned int k = 0; k < now->count; k++) {
			subtract(&now->devices[k].requests, then->devices[k].requests);
			subtract(&now->devices[k].bytes_out, then->devices[k].bytes_out);
			subtract(&now->devices[k].bytes_in, then->devices[k].bytes_in);
			subtract(&now->devices[k].interrupts, then->devices[k].interrupts);
		}
	}
}

void reading_difference(struct reading *change, const struct reading *later,
			const struct reading *earlier)
{
	*change = *later;
	change->seconds = (double)(later->time_us - earlier->time_us) / US_PER_SECOND;
	for (size_t i = 0; i < change->cpu_count; i++) {
		/* The copy must point at its own list of cells. */
		change->cpus[i].owner =
			change->cells.list + (later->cpus[i].owner - later->cells.list);
		subtract_exits(&change->cpus[i], earlier);
	}
	for (size_t i = 0; i < change->cells.count; i++) {
		subtract_budget(&change->budgets[i], change->cells.list[i].name, earlier);
		subtract_virtio(&change->virtio[i], change->cells.list[i].name, earlier);
	}
}

struct exits reading_cell_exits(const struct reading *reading, const struct cell *cell)
{
	struct exits sums = { 0 };

	for_each_cpu_of(each, reading, cell) {
		if (!sums.count) {
			sums = each->exits;
			continue;
		}
		sums.total += each->exits.total;
		for (size_t i = 0; i < each->exits.count; i++)
			sums.counts[i] += each->exits.counts[i];
	}
	return sums;
}
