/* SPDX-License-Identifier: BSD-2-Clause */
/* Why a plan may not be applied to a running system, though `down` would clear the way. No I/O. */
#pragma once

#include "reconcile/plan.h"

/* With BULKHEAD_FLAG_FORCE in `flags`, a cell's lock is no obstacle. */
bool plan_check_obstacles(const struct plan *plan, bool sealed, uint32_t flags,
			  struct error *error);
