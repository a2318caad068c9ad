// SPDX-License-Identifier: BSD-2-Clause
#include "reconcile/backup.h"

#include <stdlib.h>

#include "base/text.h"
#include "load/payload.h"
#include "system/budget.h"

bool backup_take(struct backup *backup, const struct cell *cell, struct error *error)
{
	struct bulkhead_request request;
	size_t size = 0;

	budget_read(cell->name, &backup->budget);
	if (!cell->loaded)
		return true;
	if (!driver_name_cell(&request, cell->name, error))
		return false;

	/* The first request only learns the size. */
	while (driver_transfer(BULKHEAD_IOCTL_CELL_READ_LOAD, &request, backup->load, size, 0,
			       error)) {
		if (request.size <= size)
			return true;
		size = request.size;
		free(backup->load);
		backup->load = malloc(size);
		if (!backup->load)
			return fail(
				error,
				"%s: Linux lacks the %s to keep its images, should the update fail; free some memory, or destroy the cell first",
				cell->name, size_phrase(size).text);
	}
	return false;
}

static bool restore_load(const struct bulkhead_load_plan *plan, const struct cell *cell,
			 struct bulkhead_request request, struct error *error)
{
	struct bulkhead_load_segment segments[BULKHEAD_MAX_SEGMENTS];
	struct bulkhead_load load = {
		.entry = plan->entry,
		.argument = plan->argument,
		.segments = (uintptr_t)segments,
		.count = plan->count,
	};
	uintptr_t data = (uintptr_t)(plan + 1);

	for (uint32_t i = 0; i < plan->count; i++) {
		const struct bulkhead_segment *segment = &plan->segments[i];

		segments[i] = (struct bulkhead_load_segment){ segment->guest, segment->size, data };
		data += segment->size;
	}
	return load_send(&load, &cell->provenance, request, error);
}

static bool restore_budget(const struct bulkhead_budget_info *earlier,
			   struct bulkhead_request request, struct error *error)
{
	struct bulkhead_budget_info now;

	budget_read(request.name, &now);
	if (now.budget == earlier->budget && now.period_us == earlier->period_us)
		return true;
	request.size = earlier->budget;
	request.position = earlier->period_us;
	return driver_request(BULKHEAD_IOCTL_CELL_BUDGET, &request, request.name, error);
}

bool backup_restore(const struct backup *backup, const struct cell *cell, uint32_t flags,
		    struct error *error)
{
	struct bulkhead_request request;

	if (!driver_name_cell(&request, cell->name, error) ||
	    !restore_budget(&backup->budget, request, error))
		return false;
	request.flags = flags;
	return !backup->load || restore_load(backup->load, cell, request, error);
}

void backup_free(struct backup *backup)
{
	free(backup->load);
	backup->load = NULL;
}
