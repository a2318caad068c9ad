// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cells/stop.h"

#include "cells/job.h"
#include "core/el2_poll.h"
#include "core/hypercall.h"
#include "core/mailbox.h"
#include "core/records.h"
#include "core/refusal.h"

#include <linux/sched/signal.h>
#include <linux/workqueue.h>

#define MAILBOX_POLL_US 1000
/* A guest that is told by its key shuts down in seconds. */
#define KEY_POLL_US 10000
#define BACKGROUND_POLL_MS 10
/* Long enough for any debouncing, and far too short to count as a long press. */
#define KEY_DOWN_MS 200
/* The key is pressed again, since a guest's kernel may listen before its programs do. */
#define KEY_UP_MS 3000
/* The most that a cell is waited for when the kernel itself has to end the machine. */
#define EMERGENCY_MS 100

static bool linux_is_ending;
static bool is_emergency;

/* Returns whether the guest listens to the key. */
static bool set_key(struct cell *cell, bool down)
{
	struct hvc hvc = { .args = { cell->id, down } };

	cell->stop.key_down = down;
	cell->stop.key_change_due = jiffies + msecs_to_jiffies(down ? KEY_DOWN_MS : KEY_UP_MS);
	return !hypercall(BULKHEAD_HC_CELL_POWER_KEY, &hvc, NULL) && hvc.results[0];
}

/* Returns the time that the cell has to power off, in ms, or 0 if it does not listen. */
static u32 press_key(struct cell *cell)
{
	const struct bulkhead_power_key_record *key =
		bulkhead_record(cell->descriptor, BULKHEAD_RECORD_POWER_KEY, NULL);

	/* Releasing the key tells whether the guest listens, and changes nothing. */
	if (!key || !key->timeout_ms || !set_key(cell, false))
		return 0;
	set_key(cell, true);
	return key->timeout_ms;
}

/* No request stands afterwards if the cell listens to neither. */
static void make_request(struct cell *cell, const struct bulkhead_cell_info *info)
{
	struct stop_request *stop = &cell->stop;

	stop->timeout_ms = mailbox_ask_to_stop(cell);
	stop->by_key = !stop->timeout_ms;
	if (stop->by_key)
		stop->timeout_ms = press_key(cell);
	stop->deadline = jiffies + msecs_to_jiffies(stop->timeout_ms);
	stop->run = info->starts;
}

void stop_forget(struct cell *cell)
{
	if (cell->stop.key_down)
		set_key(cell, false);
	cell->stop = (struct stop_request){};
}

static enum stop_answer read_answer(struct cell *cell, const struct bulkhead_cell_info *info)
{
	struct stop_request *stop = &cell->stop;

	/* Let a cell that is stopping by itself finish, so that its state shows how it ended. */
	if (info->state == BULKHEAD_CELL_STOPPING)
		return STOP_PENDING;
	/* The run that was asked is over. */
	if (info->state != BULKHEAD_CELL_RUNNING || info->starts != stop->run)
		return STOP_AGREED;
	if (!stop->by_key)
		return mailbox_read_answer(cell);

	if (time_after(jiffies, stop->key_change_due))
		set_key(cell, !stop->key_down);
	return STOP_PENDING;
}

static bool has_expired(const struct stop_request *stop)
{
	unsigned long deadline = stop->deadline;

	if (READ_ONCE(is_emergency) && stop->timeout_ms > EMERGENCY_MS)
		deadline -= msecs_to_jiffies(stop->timeout_ms - EMERGENCY_MS);
	return time_after(jiffies, deadline);
}

/* Makes the request if none stands, and looks for the answer. A denial ends the request. */
static enum stop_answer poll_request(struct cell *cell)
{
	/* Read the time first, so that a root that was itself held up still takes one last look. */
	bool expired = stop_is_pending(cell) && has_expired(&cell->stop);
	struct bulkhead_cell_info info;
	enum stop_answer answer;

	if (query_cell(cell->id, &info))
		return expired || !stop_is_pending(cell) ? STOP_TIMED_OUT : STOP_PENDING;
	if (!stop_is_pending(cell) && info.state == BULKHEAD_CELL_RUNNING)
		make_request(cell, &info);
	if (!stop_is_pending(cell))
		return STOP_AGREED;

	answer = read_answer(cell, &info);
	if (answer == STOP_DENIED) {
		stop_forget(cell);
		WRITE_ONCE(cell->updating, false);
	}
	if (answer != STOP_PENDING || !expired)
		return answer;

	pr_notice("%s: no answer to %s within %u ms\n", cell->descriptor->name,
		  cell->stop.by_key ? "the power key" : "the shutdown request",
		  cell->stop.timeout_ms);
	return STOP_TIMED_OUT;
}

/* EL2 refuses if the cell has stopped already, which is as good. */
static void halt(struct cell *cell)
{
	stop_forget(cell);
	cell_run_job(cell, BULKHEAD_HC_CELL_SHUTDOWN, NULL);
}

/* Carries on with the requests whose ioctls were interrupted. */
static void finish_abandoned(struct work_struct *work)
{
	struct cell *cell;

	mutex_lock(&management_lock);
	for_each_cell(cell) {
		enum stop_answer answer;

		if (!cell->stop.abandoned)
			continue;
		answer = poll_request(cell);
		if (answer == STOP_PENDING)
			schedule_delayed_work(to_delayed_work(work),
					      msecs_to_jiffies(BACKGROUND_POLL_MS));
		else if (answer != STOP_DENIED)
			halt(cell);
	}
	mutex_unlock(&management_lock);
}

static DECLARE_DELAYED_WORK(abandoned_work, finish_abandoned);

int stop_ask(struct call *call)
{
	struct el2_poll poll = el2_poll_begin(EL2_NO_TIMEOUT, MAILBOX_POLL_US);
	struct bulkhead_request *request = &call->request;

	if (request->flags & BULKHEAD_FLAG_FORCE)
		return 0;

	for (;;) {
		struct cell *cell = call->cell;
		enum stop_answer answer = poll_request(cell);

		if (answer == STOP_DENIED)
			return refuse(&request->refusal, BULKHEAD_REFUSED_DENIED, 0, 0);
		if (answer == STOP_TIMED_OUT)
			request->outcome |= BULKHEAD_OUTCOME_UNANSWERED;
		if (answer != STOP_PENDING)
			return 0;

		cell->stop.abandoned = signal_pending(current);
		if (cell->stop.abandoned) {
			schedule_delayed_work(&abandoned_work, 0);
			return -ERESTARTSYS;
		}
		poll.longest_sleep_us = cell->stop.by_key ? KEY_POLL_US : MAILBOX_POLL_US;

		/* Other ioctls run meanwhile, and may destroy the cell, so look it up again. */
		mutex_unlock(&management_lock);
		el2_poll_sleep(&poll);
		mutex_lock(&management_lock);
		if (cell_find(call) || stop_check_linux_runs(&request->refusal))
			return REFUSED;
	}
}

/* Asks the critical cells or the others, all at once, and stops each when it has answered. */
static void stop_group(bool critical)
{
	struct el2_poll poll = el2_poll_begin(EL2_NO_TIMEOUT, MAILBOX_POLL_US);
	DECLARE_BITMAP(waiting, BULKHEAD_MAX_CELLS) = {};
	struct cell *cell;

	for_each_cell(cell) {
		if (!cell_is_root(cell) &&
		    descriptor_has_note(cell->descriptor, BULKHEAD_NOTE_CRITICAL) == critical)
			__set_bit(cell->id, waiting);
	}

	for (;;) {
		for_each_cell(cell) {
			if (!test_bit(cell->id, waiting) || poll_request(cell) == STOP_PENDING)
				continue;
			halt(cell);
			__clear_bit(cell->id, waiting);
		}
		if (bitmap_empty(waiting, BULKHEAD_MAX_CELLS))
			return;
		el2_poll_sleep(&poll);
	}
}

/* Critical cells run for as long as any other does. */
void stop_all_cells(void)
{
	stop_group(false);
	stop_group(true);
}

void stop_note_shutdown(bool emergency)
{
	WRITE_ONCE(linux_is_ending, true);
	if (emergency)
		WRITE_ONCE(is_emergency, true);
}

int stop_check_linux_runs(struct bulkhead_refusal *refusal)
{
	if (READ_ONCE(linux_is_ending))
		return refuse(refusal, BULKHEAD_REFUSED_LINUX_ENDS, 0, 0);
	return 0;
}

void stop_exit(void)
{
	cancel_delayed_work_sync(&abandoned_work);
}
