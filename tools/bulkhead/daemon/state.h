/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a daemon's processes share with each other and with the tool: a file that they map, and that
 * any user may read. They hold a write lock on it, so the daemon runs for as long as it is locked.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define RUN_FOLDER "/run/bulkhead"
#define DAEMON_FOLDER RUN_FOLDER "/daemons"

#define INIT_PID 1

/* The supervisor's argv[0], and what precedes the kind in the service's. */
#define SUPERVISOR_NAME "supervise"
#define SERVICE_PREFIX "bulkhead-"

/* Every process of a daemon starts with these, and with /dev/null as its standard streams. */
enum daemon_fd {
	DAEMON_FD_STATE = 3,
	DAEMON_FD_PROGRAM,
	DAEMON_FD_STORE, /* see daemon/store.h */
	DAEMON_FD_END,
};

enum daemon_ending {
	DAEMON_RUNS_ON,
	DAEMON_IS_STOPPED, /* by daemon_stop() */
	DAEMON_SYSTEM_ENDS, /* init has sent SIGTERM, as it does before a reboot or a power-off */
};

/* A tool of another release must be able to stop the daemon, so add fields only at the end. */
struct daemon_state {
	_Atomic pid_t supervisor;
	_Atomic pid_t service;
	_Atomic pid_t worker; /* see service_fork() */
	_Atomic uint32_t ending; /* an enum daemon_ending */
	_Atomic uint32_t ready; /* the present service has called service_ready() */
	_Atomic uint32_t was_ready; /* any has */
	_Atomic uint32_t restarts;
	char last_failure[MESSAGE_SIZE]; /* why the service last ended */
	char problem[MESSAGE_SIZE]; /* see service_set_problem() */
};

/* Makes RUN_FOLDER and this folder in it, if they are missing. */
bool make_run_folder(const char *path, struct error *error);

/* Maps DAEMON_FD_STATE. Returns NULL in a process that daemon_start() has not started. */
struct daemon_state *daemon_state_map(void);

/* Replaces this process by a daemon's supervisor or service. It is async-signal-safe. */
_Noreturn void daemon_exec(char *const *words);

/* Whether systemd's next SIGTERM to all processes means only that it switches root. */
bool is_in_initrd(void);
