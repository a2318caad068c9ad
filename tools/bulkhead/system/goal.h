/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The goal: what should run, as the last `up` has noted it in the driver. Any user can read it,
 * with no lock. An `up` that is refused, or undoes all that it did, leaves the earlier goal, and
 * disabling the hypervisor clears it.
 */
#pragma once

#include <limits.h>

#include "base/digest.h"
#include "driver/driver.h"

struct goal_cell {
	char name[BULKHEAD_NAME_SIZE];
	uint64_t checksum; /* of its descriptor */
	bool has_image;
	struct provenance provenance; /* it may still be empty unless the goal is APPLIED */
	uint32_t links; /* bit n is set if it is a peer of the goal's n-th link */
};

struct goal_link {
	char name[BULKHEAD_NAME_SIZE];
	bool has_root; /* among its peers */
};

struct goal {
	enum bulkhead_goal_state state; /* with NONE, the rest is zero */
	char folder[PATH_MAX]; /* absolute, with symbolic links left as they were given */
	bool seal; /* `up` was asked to */
	uint64_t checksum; /* of the system descriptor */
	size_t link_count, cell_count;
	struct goal_link links[BULKHEAD_MAX_LINKS];
	struct goal_cell cells[BULKHEAD_MAX_CELLS - 1]; /* in the order in which they start */
};

/* The state is NONE if the module is not loaded, or no `up` has noted a goal. */
void goal_read(struct goal *goal);
enum bulkhead_goal_state goal_read_state(void);
const char *goal_state_name(enum bulkhead_goal_state state);

/* APPLYING becomes UNFINISHED at driver_close(), or when the tool dies. */
bool goal_write(const struct goal *goal, struct error *error);
