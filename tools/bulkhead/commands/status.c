// SPDX-License-Identifier: BSD-2-Clause
/* `status`. */
#include <unistd.h>

#include "base/clock.h"
#include "base/notify.h"
#include "commands/commands.h"
#include "driver/uevents.h"
#include "status/judge.h"
#include "status/print.h"

/* No uevent tells of a change in the folder, a mailbox, a clock or a daemon. */
#define LOOK_EVERY_MS 10000
/* Nor of the end of an `up`. */
#define LOOK_DURING_UP_MS 1000
/* However many uevents a cell causes. */
#define LEAST_GAP_MS 250
/* An `up` is no reason for an alarm, unless it takes longer than this. */
#define UP_PATIENCE_MS (5 * 60 * MS_PER_SECOND)

static struct overview overview;

/* An `up` may have begun while the cells were being read. */
static bool up_is_at_work(void)
{
	return overview.goal.state == BULKHEAD_GOAL_APPLYING ||
	       goal_read_state() == BULKHEAD_GOAL_APPLYING;
}

static bool judge_until(const struct arguments *arguments, struct error *error)
{
	uint64_t start = now_ms(), without_up = start;
	int uevents = uevents_open(error);
	bool was_healthy = false;

	if (uevents < 0)
		return false;
	for (;;) {
		uint64_t now, pause, rested;
		bool healthy, updating, excused;

		status_judge(&overview);
		healthy = overview_is_healthy(&overview);
		updating = up_is_at_work();
		now = now_ms();
		if (!updating)
			without_up = now;
		excused = updating && now - without_up <= UP_PATIENCE_MS;
		if (arguments->until == UNTIL_OK ? healthy : !healthy && !excused)
			break;
		if (healthy && !was_healthy)
			notify_ready();
		was_healthy |= healthy;

		pause = updating ? LOOK_DURING_UP_MS : LOOK_EVERY_MS;
		if (arguments->has_timeout && now - start >= arguments->timeout_ms)
			break;
		if (arguments->has_timeout)
			pause = min_u64(pause, arguments->timeout_ms - (now - start));
		uevents_wait(uevents, pause);
		rested = now_ms() - now;
		if (rested < min_u64(pause, LEAST_GAP_MS))
			sleep_ms(min_u64(pause, LEAST_GAP_MS) - rested);
	}
	close(uevents);
	return true;
}

enum status command_status(struct arguments *arguments, struct error *error)
{
	if (arguments->until == UNTIL_NOW)
		status_judge(&overview);
	else if (!judge_until(arguments, error))
		return STATUS_REFUSED;

	if (arguments->json)
		status_print_json(&overview);
	else if (arguments->prometheus)
		status_print_metrics(&overview);
	else
		status_print_screen(&overview);
	return status_of(overview_is_healthy(&overview));
}
