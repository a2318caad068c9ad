/* SPDX-License-Identifier: BSD-2-Clause */
/* Noting in the driver that a set is what should run, for `status` and for the next `up`. */
#pragma once

#include "load/set.h"
#include "system/goal.h"

bool intent_record(const struct set *set, bool seal, enum bulkhead_goal_state state,
		   struct error *error);
