/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether the descriptors of a set belong together. The hypervisor has the last word, but it can
 * judge a cell only beside those that exist, and only in the system that is enabled. So `up` asks
 * here before it changes anything. The rules for conflicts are those of <bulkhead/conflicts.h>.
 */
#pragma once

#include "load/set.h"

/* Checks one member against the system and the members before it. No image is read. */
bool set_check_member(const struct set *set, size_t index, struct error *error);

#define HAND_MADE_REMEDY "`up` never stops such a cell, so destroy it first"

/* Checks that cells which exist, and are no members, could stay beside the set. */
bool set_check_outsiders(const struct set *set, const struct bulkhead_header *const *cells,
			 size_t count, struct error *error);
