/* SPDX-License-Identifier: BSD-2-Clause */
/* Carrying out a plan's steps, and undoing them in reverse if one fails. */
#pragma once

#include "reconcile/backup.h"
#include "reconcile/plan.h"

/* The caller sets the first two fields, and zeroes the rest. */
struct transaction {
	const struct plan *plan;
	uint32_t flags; /* BULKHEAD_FLAG_FORCE, or 0 */
	size_t done; /* how many steps need undoing */
	struct backup backups[PLAN_MAX_CELLS]; /* by index in the plan's cells */
};

/* Backs up each cell that will lose its images. It changes nothing. */
bool transaction_prepare(struct transaction *transaction, struct error *error);
/* Goes on until `end` steps are done. The members that those load must have been laid out. */
bool transaction_run(struct transaction *transaction, size_t end, struct error *error);
/* Undoes all that it can. If that is not all, it has said what is left, and returns false. */
bool transaction_undo(struct transaction *transaction);
void transaction_close(struct transaction *transaction);
