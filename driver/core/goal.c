// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/goal.h"

#include "core/cell.h"

#include <linux/slab.h>
#include <linux/string.h>

struct goal {
	enum bulkhead_goal_state state;
	const struct file *applier; /* while the state is APPLYING */
	void *content;
	size_t size;
};

static struct goal goal;
/* Changing the goal takes both this and management_lock, and reading it takes either. */
static DEFINE_MUTEX(goal_lock);

static void replace(struct goal next)
{
	mutex_lock(&goal_lock);
	if (goal.content != next.content)
		kvfree(goal.content);
	goal = next;
	mutex_unlock(&goal_lock);
}

int goal_set(struct call *call)
{
	const struct bulkhead_request *request = &call->request;
	struct goal next = { .state = request->position, .size = request->size };

	if (request->position > BULKHEAD_GOAL_APPLIED || request->size > BULKHEAD_MAX_GOAL_SIZE)
		return -EINVAL;
	if (next.size)
		next.content = vmemdup_user(u64_to_user_ptr(request->data), next.size);
	if (IS_ERR(next.content))
		return PTR_ERR(next.content);

	if (next.state == BULKHEAD_GOAL_APPLYING)
		next.applier = call->file;
	replace(next);
	return 0;
}

void goal_file_closed(const struct file *file)
{
	if (goal.applier != file)
		return;
	if (hypervisor_enabled())
		replace((struct goal){ BULKHEAD_GOAL_UNFINISHED, NULL, goal.content, goal.size });
	else
		goal_clear();
}

void goal_clear(void)
{
	replace((struct goal){});
}

const char *goal_state_name(void)
{
	static const char *const names[] = BULKHEAD_GOAL_STATE_NAMES;

	return names[READ_ONCE(goal.state)];
}

ssize_t goal_read(char *buffer, loff_t offset, size_t size)
{
	ssize_t count;

	mutex_lock(&goal_lock);
	count = memory_read_from_buffer(buffer, size, &offset, goal.content, goal.size);
	mutex_unlock(&goal_lock);
	return count;
}
