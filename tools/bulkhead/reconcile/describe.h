/* SPDX-License-Identifier: BSD-2-Clause */
/* A plan in words, before it is applied and after. */
#pragma once

#include "output/json.h"
#include "reconcile/plan.h"

/* A line for each cell and link. */
void plan_print(const struct plan *plan);
void plan_as_json(struct json *json, const char *key, const struct plan *plan);

/* These name the cells that the plan would stop or, with `all`, every cell that runs. */
void plan_print_stops(const struct plan *plan, bool all);
void plan_stops_as_json(struct json *json, const char *key, const struct plan *plan, bool all);

void plan_print_outcome(const struct plan *plan);
