// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "monitor/logs.h"

#include "core/refusal.h"
#include "monitor/excerpt.h"

#include <linux/random.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define MOST_LOGS (BULKHEAD_MAX_ENDED_LOGS + BULKHEAD_MAX_CELLS)

struct ended_log {
	struct list_head link;
	struct bulkhead_log log;
	u64 excerpt[]; /* a struct bulkhead_log_excerpt, and what follows it */
};

/* Guards all of these. It is taken before cell_list_lock. */
static DEFINE_MUTEX(logs_lock);
static LIST_HEAD(ended_logs); /* the oldest first */
static unsigned int ended_count;
static u64 dropped_count;
static u64 id_base;

/* A reader's saved place may outlive the module, whose instances then begin at 1 again. */
static struct bulkhead_log log_of(const struct cell *cell)
{
	struct bulkhead_log log = {};

	if (!id_base)
		id_base = get_random_u64() | 1;
	log.id = id_base + cell->instance;
	memcpy(log.name, cell->descriptor->name, sizeof(log.name));
	return log;
}

static struct ended_log *find_ended(u64 id)
{
	struct ended_log *ended;

	list_for_each_entry(ended, &ended_logs, link) {
		if (ended->log.id == id)
			return ended;
	}
	return NULL;
}

static void forget(struct ended_log *ended)
{
	list_del(&ended->link);
	ended_count--;
	kvfree(ended);
}

/* Returns NULL for lack of memory. */
static struct ended_log *copy_log(const struct cell *cell)
{
	struct bulkhead_log_excerpt *excerpt = kvmalloc(BULKHEAD_MAX_EXCERPT_SIZE, GFP_KERNEL);
	struct ended_log *ended = NULL;

	if (!excerpt)
		return NULL;
	*excerpt = (struct bulkhead_log_excerpt){ .id = log_of(cell).id };
	if (!excerpt_read(excerpt, cell))
		ended = kvmalloc(sizeof(*ended) + excerpt_size(excerpt), GFP_KERNEL);
	if (ended) {
		excerpt->ended = 1;
		ended->log = log_of(cell);
		memcpy(ended->excerpt, excerpt, excerpt_size(excerpt));
	}
	kvfree(excerpt);
	return ended;
}

static void end_log(struct cell *cell)
{
	struct ended_log *ended = copy_log(cell);

	cell->log_ended = true;
	if (ended) {
		list_add_tail(&ended->link, &ended_logs);
		ended_count++;
	} else {
		dropped_count++;
	}
	if (ended_count > BULKHEAD_MAX_ENDED_LOGS) {
		forget(list_first_entry(&ended_logs, struct ended_log, link));
		dropped_count++;
	}
}

void logs_keep(struct cell *cell)
{
	mutex_lock(&logs_lock);
	if (!cell->log_ended)
		end_log(cell);
	mutex_unlock(&logs_lock);
}

/* A cell stays on its list while it is scrubbed, when its log may already have been forgotten. */
static size_t list_logs(struct bulkhead_log logs[MOST_LOGS])
{
	const struct ended_log *ended;
	const struct cell *cell;
	size_t count = 0;

	list_for_each_entry(ended, &ended_logs, link)
		logs[count++] = ended->log;

	down_read(&cell_list_lock);
	for_each_cell(cell) {
		if (!cell->log_ended)
			logs[count++] = log_of(cell);
	}
	up_read(&cell_list_lock);
	return count;
}

int logs_list(struct call *call)
{
	struct bulkhead_request *request = &call->request;
	struct bulkhead_log *logs = kvcalloc(MOST_LOGS, sizeof(*logs), GFP_KERNEL);
	int error = 0;

	if (!logs)
		return -ENOMEM;
	mutex_lock(&logs_lock);
	request->size = min_t(u64, request->size / sizeof(*logs), list_logs(logs)) * sizeof(*logs);
	request->position = dropped_count;
	dropped_count = 0;
	mutex_unlock(&logs_lock);

	if (copy_to_user(u64_to_user_ptr(request->data), logs, request->size))
		error = -EFAULT;
	kvfree(logs);
	return error;
}

static int read_running(struct bulkhead_log_excerpt *excerpt, struct bulkhead_refusal *refusal)
{
	const struct cell *cell;

	for_each_cell(cell) {
		if (!cell->log_ended && log_of(cell).id == excerpt->id)
			return excerpt_read(excerpt, cell);
	}
	return refuse(refusal, BULKHEAD_REFUSED_NO_SUCH_CELL, 0, 0);
}

static int read_log(struct bulkhead_log_excerpt *excerpt, struct bulkhead_refusal *refusal)
{
	const struct ended_log *ended;
	int error = 0;

	mutex_lock(&logs_lock);
	ended = find_ended(excerpt->id);
	if (ended) {
		memcpy(excerpt, ended->excerpt, excerpt_size((const void *)ended->excerpt));
	} else {
		down_read(&cell_list_lock);
		error = read_running(excerpt, refusal);
		up_read(&cell_list_lock);
	}
	mutex_unlock(&logs_lock);
	return error;
}

static void forget_if_ended(u64 id)
{
	struct ended_log *ended;

	mutex_lock(&logs_lock);
	ended = find_ended(id);
	if (ended)
		forget(ended);
	mutex_unlock(&logs_lock);
}

/* User memory is touched with no lock held, so that a page fault cannot block a destroy. */
int logs_read(struct call *call)
{
	struct bulkhead_request *request = &call->request;
	void __user *user = u64_to_user_ptr(request->data);
	struct bulkhead_log_excerpt wanted, *excerpt;
	int error;

	if (request->size < BULKHEAD_MAX_EXCERPT_SIZE)
		return -EINVAL;
	if (copy_from_user(&wanted, user, sizeof(wanted)))
		return -EFAULT;
	request->size = 0;
	if (request->flags & BULKHEAD_FLAG_FORGET) {
		forget_if_ended(wanted.id);
		return 0;
	}

	excerpt = kvmalloc(BULKHEAD_MAX_EXCERPT_SIZE, GFP_KERNEL);
	if (!excerpt)
		return -ENOMEM;
	*excerpt = wanted;
	error = read_log(excerpt, &request->refusal);
	if (!error)
		request->size = excerpt_size(excerpt);
	if (!error && copy_to_user(user, excerpt, request->size))
		error = -EFAULT;
	kvfree(excerpt);
	return error;
}

void logs_exit(void)
{
	while (ended_count)
		forget(list_first_entry(&ended_logs, struct ended_log, link));
}
