// SPDX-License-Identifier: BSD-2-Clause
#include "logs/logs.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "daemon/control.h"
#include "driver/driver.h"
#include "driver/events.h"
#include "driver/sysfs.h"
#include "logs/collect.h"
#include "output/terminal.h"

/* However the cells print, the daemon does a round at most this often. */
#define ROUND_GAP_MS 100
#define RETRY_MS 5000
#define STOP_PATIENCE_MS 5000
#define NS_PER_MS (NS_PER_US * US_PER_MS)

static const struct daemon log_daemon = { LOG_DAEMON_KIND, NULL };

static int timeout_of(const struct round *round)
{
	uint64_t now = monotonic_ns();

	if (!round->next_due)
		return NO_TIMEOUT;
	return (int)((max_u64(round->next_due, now) - now + NS_PER_MS - 1) / NS_PER_MS);
}

/* It sleeps until the driver has an event, so an idle system never wakes it. */
bool logs_serve(const char *subject, const struct stored_files *files, struct error *error)
{
	struct log_settings settings;

	settings_recall(&settings);
	service_ready();
	for (;;) {
		bool ends = interrupted() || !driver_enabled();
		struct round round = { .settings = &settings, .is_last = ends };
		bool done = logs_collect(&round, NULL, &round.problem);
		uint64_t rested_at = now_ms() + ROUND_GAP_MS, now;

		if (ends)
			return true;
		service_set_problem(round.problem.text);
		events_wait(-1, done ? timeout_of(&round) : RETRY_MS);
		now = now_ms();
		if (now < rested_at && !interrupted())
			sleep_ms(rested_at - now);
	}
}

static void stop_daemon(void)
{
	struct error error;

	if (!daemon_stop(log_daemon, STOP_PATIENCE_MS, &error))
		print_message("%s", error.text);
}

void logs_start(void)
{
	struct log_settings wanted, recorded;
	struct error error;
	bool started = true;

	if (!settings_read(&wanted, LOG_DEFAULTS_FILE, &error))
		print_message("%s", error.text);
	if (!settings_recall(&recorded) || memcmp(&wanted, &recorded, sizeof(wanted)) != 0) {
		stop_daemon();
		started = settings_record(&wanted, &error);
	}
	if (wanted.target != LOG_NOWHERE && !(started && daemon_launch(log_daemon, NULL, &error)))
		print_message("no logs are kept: %s", error.text);
}

bool logs_healthy(struct error *why)
{
	struct log_settings settings;
	struct daemon_state state;

	if (!settings_recall(&settings) || settings.target == LOG_NOWHERE)
		return true;
	if (!daemon_find(log_daemon, &state))
		return fail(why, "the log's daemon does not run; `bulkhead up` starts it again");
	return !state.problem[0] || fail(why, "%s", state.problem);
}

bool logs_are_lasting(struct error *why)
{
	struct log_settings settings = { 0 };
	const char *lasting = settings.folders[LASTING_FOLDER];
	const char *spare = settings.folders[SPARE_FOLDER];

	if (!settings_recall(&settings) || settings.target == LOG_NOWHERE || is_in_memory("/"))
		return true;
	if (access(spare, F_OK) == 0)
		return fail(
			why,
			"%s is read-only, full or not root's alone, so logs or cores have gone to %s, which a reboot empties; mend that, or set BULKHEAD_LOG_DIR",
			lasting, spare);
	return !is_in_memory(lasting) ||
	       fail(why,
		    "%s is in memory, so a reboot loses its logs and cores; set BULKHEAD_LOG_DIR to a folder on a disk",
		    lasting);
}

/* Where nothing has been recorded, no command has asked for logs. */
static void collect_here(const char *urgent, bool is_last)
{
	struct log_settings settings;
	struct round round = { .settings = &settings, .is_last = is_last };

	if (geteuid() != 0 || !driver_loaded() || !settings_recall(&settings) ||
	    !driver_check_release(&round.problem))
		return;
	if (!logs_collect(&round, urgent, &round.problem) || round.problem.text[0])
		print_message("%s", round.problem.text);
}

void logs_save_cores(const char *cell)
{
	if (sysfs_number("cells/%s/failures", cell))
		collect_here(cell, false);
}

void logs_catch_up(void)
{
	collect_here(NULL, false);
}

void logs_stop(void)
{
	stop_daemon();
	collect_here(NULL, true);
}
