// SPDX-License-Identifier: BSD-2-Clause
#include "logs/collect.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/driver.h"
#include "logs/cores.h"
#include "logs/journal.h"

#define ROOT_ONLY 0600
#define LOCK_POLL_MS 5
/* Whoever holds the lock may have been stopped, or its disk may hang. */
#define LOCK_PATIENCE_MS 5000

static union {
	struct bulkhead_log_excerpt excerpt;
	uint8_t room[BULKHEAD_MAX_EXCERPT_SIZE];
} buffer;

struct listing {
	struct bulkhead_log logs[BULKHEAD_MAX_ENDED_LOGS + BULKHEAD_MAX_CELLS];
	size_t count;
	uint64_t dropped;
};

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* Being held up between two readings only lowers their difference, so the greatest is the best. */
static uint64_t read_real_offset(void)
{
	int64_t best = INT64_MIN;

	for (int i = 0; i < 3; i++) {
		uint64_t real = read_clock(CLOCK_REALTIME);
		int64_t offset = (int64_t)(real - monotonic_ns());

		best = offset > best ? offset : best;
	}
	return (uint64_t)best;
}

static bool list_logs(struct listing *listing, struct error *error)
{
	struct bulkhead_request request = { .data = (uintptr_t)listing->logs,
					    .size = sizeof(listing->logs) };

	if (!driver_request(BULKHEAD_IOCTL_LOG_LIST, &request, NULL, error))
		return false;
	listing->count = request.size / sizeof(listing->logs[0]);
	listing->dropped = request.position;
	return true;
}

static bool ask_driver(const struct bulkhead_log *log, struct bulkhead_log_cursor first,
		       uint32_t flags, struct error *error)
{
	struct bulkhead_request request = {
		.data = (uintptr_t)&buffer,
		.size = sizeof(buffer),
		.flags = flags,
	};

	buffer.excerpt = (struct bulkhead_log_excerpt){ .id = log->id, .first = first };
	return driver_request(BULKHEAD_IOCTL_LOG_READ, &request, log->name, error);
}

static bool forget(const struct bulkhead_log *log, struct error *error)
{
	return ask_driver(log, (struct bulkhead_log_cursor){ 0 }, BULKHEAD_FLAG_FORGET, error);
}

static bool has_successor(const struct listing *listing, size_t index)
{
	for (size_t later = index + 1; later < listing->count; later++) {
		if (strcmp(listing->logs[later].name, listing->logs[index].name) == 0)
			return true;
	}
	return false;
}

/* A ledger holds the place in one log, so that must be finished before the next of its name. */
static bool write_log(struct writer *writer, const struct listing *listing, size_t index,
		      bool urgent, struct error *error)
{
	const struct bulkhead_log *log = &listing->logs[index];

	if (!urgent && !has_successor(listing, index) && !writer_is_ready(writer))
		return true;
	if (!ask_driver(log, writer_cursor(writer, log->id), 0, error))
		return false;
	writer_take(writer, &buffer.excerpt);
	if (buffer.excerpt.ended)
		return forget(log, error);
	cores_save(writer, urgent);
	return true;
}

static bool collect_log(struct round *round, int folder, struct listing *listing, size_t index,
			const char *urgent, struct error *error)
{
	const struct bulkhead_log *log = &listing->logs[index];
	struct ledger *ledger;
	struct writer writer;
	bool done;

	if (round->settings->target == LOG_NOWHERE)
		return forget(log, error);
	ledger = ledger_open(folder, log->name, error);
	if (!ledger)
		return false;
	writer = writer_open(round, log->name, ledger);
	done = write_log(&writer, listing, index, urgent && strcmp(urgent, log->name) == 0, error);
	if (listing->dropped && strcmp(log->name, "root") == 0) {
		writer_note(&writer, ENTRY_LOST, 0,
			    "lost the last output of %" PRIu64
			    " destroyed cells: nobody read it in time",
			    listing->dropped);
		listing->dropped = 0;
	}
	writer_close(&writer);
	ledger_close(ledger);
	return done;
}

static bool collect_all(struct round *round, int folder, const char *urgent, struct error *error)
{
	static struct listing listing;
	bool done = true;

	if (!list_logs(&listing, error))
		return false;
	round->now = monotonic_ns();
	round->real_offset = read_real_offset();
	round->log_count = listing.count;
	round->journal = -1;
	if (round->settings->target == LOG_TO_JOURNAL)
		round->journal = journal_connect(JOURNAL_SOCKET);

	for (size_t i = 0; done && i < listing.count; i++)
		done = collect_log(round, folder, &listing, i, urgent, error);
	if (round->journal >= 0)
		close(round->journal);
	return done;
}

/* The lock is on a file that only root can open, so that no other user can hold the logs up. */
static bool take_lock(int lock, struct error *error)
{
	uint64_t deadline = now_ms() + LOCK_PATIENCE_MS;

	while (flock(lock, LOCK_EX | LOCK_NB)) {
		if (errno != EWOULDBLOCK || now_ms() > deadline)
			return fail(
				error,
				"another process has been writing the logs for %u s; see `dmesg` for a disk that hangs",
				LOCK_PATIENCE_MS / MS_PER_SECOND);
		sleep_ms(LOCK_POLL_MS);
	}
	return true;
}

/* No file stays open between rounds, so none keeps a file system from being unmounted. */
bool logs_collect(struct round *round, const char *urgent, struct error *error)
{
	int folder, lock;
	bool done;

	if (!make_run_folder(LOG_STATE_FOLDER, error))
		return false;
	folder = open(LOG_STATE_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	lock = folder < 0 ? -1 : openat(folder, "lock", O_RDWR | O_CREAT | O_CLOEXEC, ROOT_ONLY);
	if (lock < 0)
		fail(error, "%s: cannot lock it: %s; run this as root, with a tmpfs on /run",
		     LOG_STATE_FOLDER, strerror(errno));
	done = lock >= 0 && take_lock(lock, error) && collect_all(round, folder, urgent, error);
	if (lock >= 0)
		close(lock);
	if (folder >= 0)
		close(folder);
	return done;
}
