/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether a cell's virtio devices could be served. Nothing is changed, locked or loaded. */
#pragma once

#include <bulkhead/descriptor.h>

#include "base/error.h"

/* What else will happen before the cell is created. */
struct backend_plan {
	/* The names of cells that are destroyed first. What they hold counts as free. */
	const char *const *leaving;
	size_t leaving_count;
	bool all_leave; /* in place of those names */
	/* Cells that are created too. */
	const struct bulkhead_header *const *others;
	size_t other_count;
};

/* `plan` may be NULL. What a cell of the same name holds always counts as free. */
bool backends_check(const struct bulkhead_header *cell, const struct backend_plan *plan,
		    struct error *error);
