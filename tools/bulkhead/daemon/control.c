// SPDX-License-Identifier: BSD-2-Clause
#include "daemon/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/detach.h"

#define POLL_MS 2
#define START_TIMEOUT_MS 60000
/* A process that is killed first finishes the system call that it is in, which may be a write. */
#define KILL_TIMEOUT_MS 30000
#define ROOT_ONLY 0600
#define ANY_READER 0644

struct name {
	char text[NAME_MAX];
};

struct path {
	char text[sizeof(DAEMON_FOLDER) + 2 * NAME_MAX];
};

static struct name name_of(struct daemon daemon)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s%s%s", daemon.kind, daemon.subject ? "-" : "",
		 daemon.subject ? daemon.subject : "");
	return name;
}

static struct path path_of(struct daemon daemon, const char *suffix)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), DAEMON_FOLDER "/%s.%s", name_of(daemon).text,
		 suffix);
	return path;
}

/* Only a write lock conflicts with this, and only root can take one. */
static bool is_locked(int fd)
{
	struct flock lock = { .l_type = F_RDLCK, .l_whence = SEEK_SET };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* The lock is tested first, so the state of a daemon that has ended is its last. */
static bool read_state(struct daemon daemon, struct daemon_state *state)
{
	int fd = open(path_of(daemon, "state").text, O_RDONLY | O_CLOEXEC);
	bool runs;

	memset(state, 0, sizeof(*state));
	if (fd < 0)
		return false;
	runs = is_locked(fd);
	if (read(fd, state, sizeof(*state)) < 0)
		runs = false;
	close(fd);
	state->last_failure[sizeof(state->last_failure) - 1] = '\0';
	state->problem[sizeof(state->problem) - 1] = '\0';
	return runs;
}

bool daemon_find(struct daemon daemon, struct daemon_state *state)
{
	struct daemon_state unused;

	return read_state(daemon, state ? state : &unused);
}

static bool has_root(const char *process, const struct stat *root)
{
	char path[NAME_MAX];
	struct stat own;

	snprintf(path, sizeof(path), "/proc/%s/root", process);
	return stat(path, &own) == 0 && own.st_dev == root->st_dev && own.st_ino == root->st_ino;
}

bool daemon_is_stranded(struct daemon daemon)
{
	struct daemon_state state;
	char path[NAME_MAX];
	struct stat root;

	if (!read_state(daemon, &state))
		return false;
	snprintf(path, sizeof(path), "/proc/%d/root", (int)state.supervisor);
	return stat(path, &root) == 0 && !has_root("self", &root) && !has_root("1", &root);
}

/* Keeps other commands from starting or stopping this daemon, until the result is closed. */
static int take_turn(struct daemon daemon, struct error *error)
{
	struct path path = path_of(daemon, "lock");
	int fd = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, ROOT_ONLY);

	if (fd >= 0 && flock(fd, LOCK_EX) == 0)
		return fd;
	fail(error, "%s: cannot lock it: %s; run this as root, with a tmpfs on /run", path.text,
	     strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

static bool await_end(struct daemon daemon, unsigned int timeout_ms)
{
	uint64_t deadline = now_ms() + timeout_ms;

	while (daemon_find(daemon, NULL)) {
		if (now_ms() > deadline)
			return false;
		sleep_ms(POLL_MS);
	}
	return true;
}

static bool mark_stopped(struct daemon daemon)
{
	const uint32_t ending = DAEMON_IS_STOPPED;
	int fd = open(path_of(daemon, "state").text, O_WRONLY | O_CLOEXEC);
	bool done = fd >= 0 && pwrite(fd, &ending, sizeof(ending),
				      offsetof(struct daemon_state, ending)) == sizeof(ending);

	if (fd >= 0)
		close(fd);
	return done;
}

static void send_signal(pid_t process, int number)
{
	if (process > 0)
		kill(process, number);
}

/* A supervisor that starts after the mark sees it, and one from before it has left its ID. */
static bool stop(struct daemon daemon, unsigned int patience_ms, struct error *error)
{
	struct daemon_state state;

	if (daemon_find(daemon, NULL) && !mark_stopped(daemon))
		return fail(error, "the daemon %s cannot be stopped: %s", name_of(daemon).text,
			    strerror(errno));
	if (read_state(daemon, &state))
		send_signal(state.supervisor, SIGTERM);
	if (!await_end(daemon, patience_ms) && read_state(daemon, &state)) {
		send_signal(state.service, SIGKILL);
		send_signal(state.supervisor, SIGCONT);
		if (!await_end(daemon, KILL_TIMEOUT_MS))
			return fail(
				error,
				"the daemon %s does not end, even after SIGKILL; see `dmesg` for a disk that hangs",
				name_of(daemon).text);
	}
	unlink(path_of(daemon, "state").text);
	return true;
}

bool daemon_stop(struct daemon daemon, unsigned int patience_ms, struct error *error)
{
	int turn;
	bool done;

	if (!daemon_find(daemon, NULL))
		return true;
	turn = take_turn(daemon, error);
	if (turn < 0)
		return false;
	done = stop(daemon, patience_ms, error);
	close(turn);
	return done;
}

/* The file is a new one, and is locked before others may open it, so that none can get in first. */
static int create_state(struct daemon daemon)
{
	const struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	struct path path = path_of(daemon, "state");
	int fd, cause;

	unlink(path.text);
	fd = open(path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, ROOT_ONLY);
	if (fd < 0)
		return -1;
	cause = posix_fallocate(fd, 0, sizeof(struct daemon_state));
	if (!cause && (fcntl(fd, F_OFD_SETLK, &lock) || fchmod(fd, ANY_READER)))
		cause = errno;
	if (!cause)
		return fd;
	close(fd);
	errno = cause;
	return -1;
}

static bool spawn(struct daemon daemon, const struct stored_files *files, struct error *error)
{
	static const struct stored_files none;
	char service[NAME_MAX];
	char *words[] = { SUPERVISOR_NAME, service, (char *)daemon.subject, NULL };
	int state = create_state(daemon);
	int store = state < 0 ? -1 : store_create(files ? files : &none);
	bool done;

	snprintf(service, sizeof(service), SERVICE_PREFIX "%s", daemon.kind);
	done = store >= 0 && spawn_detached(words, state, store);
	if (!done)
		fail(error, "the daemon %s cannot be started: %s; it needs /proc, and room in /run",
		     name_of(daemon).text, strerror(errno));
	if (state >= 0)
		close(state);
	if (store >= 0)
		close(store);
	return done;
}

bool daemon_await_ready(struct daemon daemon, struct error *error)
{
	uint64_t deadline = now_ms() + START_TIMEOUT_MS;
	struct daemon_state state;
	struct error ignored;

	while (read_state(daemon, &state) && !state.was_ready) {
		if (now_ms() > deadline) {
			stop(daemon, 0, &ignored);
			return fail(error, "the daemon %s was not ready within %u s",
				    name_of(daemon).text, START_TIMEOUT_MS / MS_PER_SECOND);
		}
		sleep_ms(POLL_MS);
	}
	if (state.was_ready)
		return true;
	if (state.last_failure[0])
		return fail(error, "%s", state.last_failure);
	return fail(error, "the daemon %s ended before it was ready; see `dmesg`",
		    name_of(daemon).text);
}

static bool launch(struct daemon daemon, const struct stored_files *files, struct error *error)
{
	struct daemon_state state;

	if (read_state(daemon, &state) && state.ending == DAEMON_RUNS_ON &&
	    !daemon_is_stranded(daemon))
		return true;
	/* If it is ending, the command that was stopping it may have been killed. */
	return stop(daemon, KILL_TIMEOUT_MS, error) && spawn(daemon, files, error);
}

static bool start(struct daemon daemon, const struct stored_files *files, bool wait,
		  struct error *error)
{
	int turn = make_run_folder(DAEMON_FOLDER, error) ? take_turn(daemon, error) : -1;
	bool done;

	if (turn < 0)
		return false;
	done = launch(daemon, files, error) && (!wait || daemon_await_ready(daemon, error));
	close(turn);
	return done;
}

bool daemon_start(struct daemon daemon, const struct stored_files *files, struct error *error)
{
	return start(daemon, files, true, error);
}

bool daemon_launch(struct daemon daemon, const struct stored_files *files, struct error *error)
{
	return start(daemon, files, false, error);
}
