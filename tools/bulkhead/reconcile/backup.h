/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What it takes to bring a cell back as it was, besides its descriptor. The images are read back
 * from the hypervisor, since the files that they came from may have been overwritten.
 */
#pragma once

#include <bulkhead/bandwidth.h>

#include "system/cells.h"

/* It starts zeroed, and is then safe to free. */
struct backup {
	struct bulkhead_load_plan *load; /* the segments follow it; NULL if nothing was loaded */
	struct bulkhead_budget_info budget; /* which `cell bandwidth` may have changed */
};

bool backup_take(struct backup *backup, const struct cell *cell, struct error *error);
/* For a stopped cell of that name. `flags` are those of CELL_LOAD. */
bool backup_restore(const struct backup *backup, const struct cell *cell, uint32_t flags,
		    struct error *error);
void backup_free(struct backup *backup);
