// SPDX-License-Identifier: BSD-2-Clause
/* `down`. */
#include "commands/commands.h"
#include "driver/lock.h"
#include "reconcile/ending.h"
#include "refusals/explain.h"
#include "system/running.h"

/*
 * A cell whose mailbox locks the set of cells is asked first, so that its refusal changes nothing.
 */
static bool stop_locking_cells(const struct cells *cells, uint32_t flags, struct error *error)
{
	if (flags & BULKHEAD_FLAG_FORCE)
		return true;
	for (size_t i = 1; i < cells->count; i++) {
		const struct cell *cell = &cells->list[i];

		if (cell_is_locking(cell) && !ensure_stopped(cell->name, 0, error))
			return false;
	}
	return true;
}

/* Destroys either the critical cells or the others, from the highest ID down. */
static bool destroy_cells(const struct running *running, bool critical, uint32_t flags,
			  struct error *error)
{
	for (size_t i = running->cells.count - 1; i > 0; i--) {
		if (descriptor_is_critical(running->descriptors[i]) == critical &&
		    !ensure_destroyed(running->cells.list[i].name, flags, error))
			return false;
	}
	return true;
}

enum status command_down(struct arguments *arguments, struct error *error)
{
	static struct running running;
	uint32_t flags = arguments->flags;
	bool done;

	if (!system_lock(flags & BULKHEAD_FLAG_FORCE ? WAIT_BRIEFLY : WAIT_FOR_EVER, error))
		return STATUS_REFUSED;
	if (!driver_enabled())
		return status_of(ensure_disabled(error));
	if (driver_sealed())
		return status_of(explain_code(BULKHEAD_REFUSED_SEALED, NULL, error));
	done = running_open(&running, error) && stop_locking_cells(&running.cells, flags, error) &&
	       destroy_cells(&running, false, flags, error) &&
	       destroy_cells(&running, true, flags, error) && ensure_disabled(error);
	running_close(&running);
	return status_of(done);
}
