/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading what a plan is made from. */
#pragma once

#include "reconcile/plan.h"

/*
 * Reads what runs into `running`, which starts zeroed, and plans the way from there to the set. It
 * reads an image only to compare it with a cell's, and only if the manifest has no hash for it.
 */
bool survey_and_plan(struct plan *plan, struct running *running, const struct set *set,
		     struct error *error);
