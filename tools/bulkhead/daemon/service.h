/* SPDX-License-Identifier: BSD-2-Clause */
/* The process of a daemon that does its work. */
#pragma once

#include "daemon/state.h"
#include "daemon/store.h"

/*
 * It is given the subject and the files of daemon_start(), and calls service_ready(). It returns
 * true when there is nothing left to serve, which ends the daemon. After a failure it is restarted,
 * unless the daemon has never been ready: then daemon_start() fails with the message.
 *
 * Signals are deferred (base/signals.h), and it must return soon after interrupted(). It is then
 * restarted too, unless the daemon is ending.
 */
typedef bool service_function(const char *subject, const struct stored_files *files,
			      struct error *error);

/* `words` are its command line. Every signal must be blocked. Returns the exit status. */
int service_run(struct daemon_state *state, char *const *words, service_function *serve);

void service_ready(void);
/* Says what is wrong although the service runs, for daemon_find(). An empty text clears it. */
void service_set_problem(const char *text);
enum daemon_ending service_ending(void);

/*
 * Like fork(), for one worker, which gets none of the daemon's own files. The supervisor ends it
 * before it starts another service.
 */
pid_t service_fork(void);
