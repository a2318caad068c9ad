// SPDX-License-Identifier: BSD-2-Clause
#include "daemon/service.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <syslog.h>
#include <unistd.h>

#include "base/signals.h"

#define SUPERVISOR_DIED SIGRTMIN

static struct daemon_state *shared;
static char *supervisor_words[] = { SUPERVISOR_NAME, NULL, NULL, NULL };
static struct sigaction deferring;
static bool started_in_initrd;

/* Signals are blocked in this handler, and stay so. The new supervisor starts a new service. */
static void become_supervisor(int number)
{
	daemon_exec(supervisor_words);
}

/*
 * Init signals all processes at once, so the supervisor may not have taken note yet. For a daemon
 * from an initrd, it is left to the supervisor to tell a switch of root from the system's end.
 */
static void on_termination(int number, siginfo_t *signal, void *context)
{
	if (signal->si_pid == INIT_PID && started_in_initrd && !shared->ending)
		return;
	if (signal->si_pid == INIT_PID)
		shared->ending = DAEMON_SYSTEM_ENDS;
	deferring.sa_handler(number);
}

static void handle_signals(void)
{
	struct sigaction takeover = { .sa_handler = become_supervisor };
	struct sigaction termination = { .sa_sigaction = on_termination, .sa_flags = SA_SIGINFO };
	sigset_t none;

	started_in_initrd = is_in_initrd();
	/* systemd sends SIGHUP along with its SIGTERM. */
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signals_defer(INTERRUPT_CALLS);
	sigaction(SIGTERM, &termination, &deferring);
	sigfillset(&takeover.sa_mask);
	sigaction(SUPERVISOR_DIED, &takeover, NULL);
	prctl(PR_SET_PDEATHSIG, SUPERVISOR_DIED);
	if (getppid() != shared->supervisor)
		raise(SUPERVISOR_DIED);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

int service_run(struct daemon_state *state, char *const *words, service_function *serve)
{
	struct stored_files files = { 0 };
	struct error error = { "" };

	shared = state;
	supervisor_words[1] = words[0];
	supervisor_words[2] = words[1];
	prctl(PR_SET_NAME, words[0]);
	openlog(words[0], 0, LOG_DAEMON);
	handle_signals();

	if (!store_read(DAEMON_FD_STORE, &files))
		fail(&error, "%s cannot get its files: %s", words[0], strerror(errno));
	else if (serve(words[1], &files, &error) && check_not_interrupted(&error))
		return EXIT_SUCCESS;
	snprintf(state->last_failure, sizeof(state->last_failure), "%s", error.text);
	return EXIT_FAILURE;
}

void service_ready(void)
{
	shared->ready = true;
	shared->was_ready = true;
}

void service_set_problem(const char *text)
{
	snprintf(shared->problem, sizeof(shared->problem), "%s", text);
}

enum daemon_ending service_ending(void)
{
	return shared->ending;
}

/* Signals stay blocked until the worker is on record, and in the worker for good. */
pid_t service_fork(void)
{
	sigset_t all, usual;
	pid_t worker;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	worker = fork();
	shared->worker = worker ? worker : getpid();
	if (worker) {
		sigprocmask(SIG_SETMASK, &usual, NULL);
		return worker;
	}
	munmap(shared, sizeof(*shared));
	for (int fd = DAEMON_FD_STATE; fd < DAEMON_FD_END; fd++)
		close(fd);
	return 0;
}
