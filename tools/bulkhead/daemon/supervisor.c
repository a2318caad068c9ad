// SPDX-License-Identifier: BSD-2-Clause
#include "daemon/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"

#define FIRST_DELAY_MS 10
#define LONGEST_DELAY_MS 5000
/* A service that has run for this long is restarted after the first delay again. */
#define STEADY_MS 10000
/* What waitpid() gives for exit(EXIT_FAILURE). */
#define FAILURE_STATUS (EXIT_FAILURE << 8)

static bool root_will_switch;

/* Waits for SIGCHLD or SIGTERM. A SIGTERM ends the daemon only from init or from daemon_stop(). */
static void await_signal(struct daemon_state *state, const struct timespec *timeout)
{
	siginfo_t signal;
	sigset_t awaited;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGTERM);
	if (sigtimedwait(&awaited, &signal, timeout) != SIGTERM || signal.si_pid != INIT_PID)
		return;
	if (!root_will_switch)
		state->ending = DAEMON_SYSTEM_ENDS;
	root_will_switch = false;
}

static void pause_for(struct daemon_state *state, uint64_t delay_ms)
{
	uint64_t end = now_ms() + delay_ms;

	for (uint64_t now = now_ms(); now < end && !state->ending; now = now_ms()) {
		const struct timespec rest = {
			.tv_sec = (time_t)((end - now) / MS_PER_SECOND),
			.tv_nsec = (long)((end - now) % MS_PER_SECOND * US_PER_MS * NS_PER_US),
		};

		await_signal(state, &rest);
	}
}

/* No write of the last worker's may land after the next one has begun. */
static void clear_up(struct daemon_state *state)
{
	pid_t worker = state->worker;

	if (worker > 0 && waitpid(worker, NULL, WNOHANG) == 0) {
		kill(worker, SIGKILL);
		waitpid(worker, NULL, 0);
	}
	state->ready = false;
	state->service = 0;
	state->worker = 0;
	state->problem[0] = '\0';
}

/* Returns its status, as waitpid() gives it. */
static int run_service(struct daemon_state *state, char *const *words)
{
	pid_t service = fork();
	int status;

	if (service == 0)
		daemon_exec(words);
	if (service < 0) {
		snprintf(state->last_failure, sizeof(state->last_failure), "cannot start %s: %s",
			 words[0], strerror(errno));
		return FAILURE_STATUS;
	}
	state->service = service;
	while (waitpid(service, &status, WNOHANG) == 0) {
		if (state->ending)
			kill(service, SIGTERM);
		await_signal(state, NULL);
	}
	if (WIFSIGNALED(status))
		snprintf(state->last_failure, sizeof(state->last_failure),
			 "it was killed by signal %d (%s)", WTERMSIG(status),
			 strsignal(WTERMSIG(status)));
	return status;
}

/* Backing off is for a service that fails by itself. SIGKILL comes from outside. */
static uint64_t next_delay(uint64_t delay_ms, uint64_t lasted_ms, int status)
{
	if (!delay_ms || lasted_ms >= STEADY_MS ||
	    (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL))
		return FIRST_DELAY_MS;
	return min_u64(2 * delay_ms, LONGEST_DELAY_MS);
}

int supervise(struct daemon_state *state, char *const *words)
{
	uint64_t delay_ms = 0;

	root_will_switch = is_in_initrd();
	/* A worker whose service has died becomes this process's child. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_NAME, SUPERVISOR_NAME);
	prctl(PR_SET_PDEATHSIG, 0);
	openlog(words[0], 0, LOG_DAEMON);
	if (state->supervisor) {
		snprintf(state->last_failure, sizeof(state->last_failure),
			 "its supervisor was killed");
		state->restarts++;
	}
	state->supervisor = getpid();
	clear_up(state);

	while (!state->ending) {
		uint64_t start = now_ms();
		int status = run_service(state, words);

		clear_up(state);
		if (status == 0 || state->ending || !state->was_ready)
			break;
		if (delay_ms < LONGEST_DELAY_MS)
			syslog(LOG_WARNING, "%s%srestarting: %s", words[1] ? words[1] : "",
			       words[1] ? ": " : "", state->last_failure);
		delay_ms = next_delay(delay_ms, now_ms() - start, status);
		state->restarts++;
		pause_for(state, delay_ms);
	}
	/* The stored files must be closed by the time that the state's lock is released. */
	close(DAEMON_FD_STORE);
	return EXIT_SUCCESS;
}
