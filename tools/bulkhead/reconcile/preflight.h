/* SPDX-License-Identifier: BSD-2-Clause */
/* What the driver and the back ends can tell about a plan while the old cells still run. */
#pragma once

#include "reconcile/plan.h"

/* Whether the set's system descriptor could replace the running one. */
bool preflight_system(const struct plan *plan, uint32_t flags, struct error *error);

/* Whether the back ends of the plan's n-th cell are there, if the plan starts it. */
bool preflight_backends(const struct plan *plan, size_t index, struct error *error);
/* The same, and whether the enabled hypervisor and Linux would let it be created. */
bool preflight_cell(const struct plan *plan, size_t index, struct error *error);
