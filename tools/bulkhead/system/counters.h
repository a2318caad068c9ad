/* SPDX-License-Identifier: BSD-2-Clause */
/* The counters of exits, budgets and virtio devices, at one moment or over an interval. */
#pragma once

#include "backends/health.h"
#include "system/budget.h"
#include "system/cells.h"

#define MAX_REASONS 64

/* The names of the reasons come from the driver. */
struct exits {
	size_t count;
	uint64_t total;
	char reasons[MAX_REASONS][24];
	uint64_t counts[MAX_REASONS];
};

struct cpu_exits {
	unsigned int cpu;
	const struct cell *owner;
	struct exits exits;
};

struct reading {
	uint64_t time_us;
	double seconds; /* the length of the interval, or 0 if the counts are totals */
	struct cells cells;
	struct bulkhead_budget_info budgets[BULKHEAD_MAX_CELLS];
	struct virtio_status virtio[BULKHEAD_MAX_CELLS];
	size_t cpu_count;
	struct cpu_exits cpus[BULKHEAD_MAX_CPUS];
};

#define for_each_cpu_of(each, reading, cell)                        \
	for (const struct cpu_exits *each = (reading)->cpus;        \
	     each < (reading)->cpus + (reading)->cpu_count; each++) \
		if (each->owner == (cell))

/* Reads the cell of that name or, if it is NULL, all of them. */
bool reading_take(struct reading *reading, const char *name, struct error *error);
/* What has been counted between two readings. */
void reading_difference(struct reading *change, const struct reading *later,
			const struct reading *earlier);
/* The sums over a cell's CPUs. */
struct exits reading_cell_exits(const struct reading *reading, const struct cell *cell);
