// SPDX-License-Identifier: BSD-2-Clause
#include "system/goal.h"

#include "base/file.h"
#include "driver/sysfs.h"

#define GOAL_PATH BULKHEAD_SYSFS_PATH "/goal"

_Static_assert(sizeof(struct goal) <= BULKHEAD_MAX_GOAL_SIZE, "The driver would refuse it");

static const char *const state_names[] = BULKHEAD_GOAL_STATE_NAMES;

const char *goal_state_name(enum bulkhead_goal_state state)
{
	return state_names[state];
}

enum bulkhead_goal_state goal_read_state(void)
{
	char text[32];

	sysfs_read(text, sizeof(text), "goal_state");
	for (unsigned int i = 0; i < ARRAY_SIZE(state_names); i++) {
		if (strcmp(text, state_names[i]) == 0)
			return i;
	}
	return BULKHEAD_GOAL_NONE;
}

static void read_content(struct goal *goal)
{
	struct error ignored;
	struct file file;

	memset(goal, 0, sizeof(*goal));
	if (file_read(&file, GOAL_PATH, sizeof(*goal), &ignored) &&
	    file.content.size == sizeof(*goal))
		memcpy(goal, file.content.data, sizeof(*goal));
	file_close(&file);
}

/* Another program may have used the ioctl, for content of its own. */
static bool is_well_formed(const struct goal *goal)
{
	return goal->folder[0] == '/' && !goal->folder[sizeof(goal->folder) - 1] &&
	       goal->link_count <= ARRAY_SIZE(goal->links) &&
	       goal->cell_count <= ARRAY_SIZE(goal->cells);
}

void goal_read(struct goal *goal)
{
	enum bulkhead_goal_state state;
	struct goal before;

	/* sysfs gives a page at a time, and an `up` may replace the goal between two of them. */
	read_content(goal);
	do {
		memcpy(&before, goal, sizeof(before));
		state = goal_read_state();
		read_content(goal);
	} while (memcmp(&before, goal, sizeof(before)) != 0);

	if (state != BULKHEAD_GOAL_NONE && is_well_formed(goal))
		goal->state = state;
	else
		memset(goal, 0, sizeof(*goal));
}

bool goal_write(const struct goal *goal, struct error *error)
{
	struct bulkhead_request request = {
		.data = (uintptr_t)goal,
		.size = goal->state == BULKHEAD_GOAL_NONE ? 0 : sizeof(*goal),
		.position = goal->state,
	};

	return driver_request(BULKHEAD_IOCTL_SET_GOAL, &request, NULL, error);
}
