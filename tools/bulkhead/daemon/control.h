/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Starting, finding and stopping the tool's daemons. A daemon is two processes: a service, which
 * does the work (daemon/service.h), and a supervisor. Each restarts the other.
 */
#pragma once

#include "daemon/state.h"
#include "daemon/store.h"

struct daemon {
	const char *kind; /* a row of the table in cli/services.c */
	const char *subject; /* tells those of one kind apart, as a cell's name does; or NULL */
};

/*
 * Returns once the daemon is ready, or has failed and ended. If it runs already, `files` are not
 * used. They may be NULL, and stay the caller's to close.
 *
 * The daemon gets the environment's variables that start with BULKHEAD_, and nothing else of the
 * caller's: no terminal, file, working folder or unit of systemd.
 */
bool daemon_start(struct daemon daemon, const struct stored_files *files, struct error *error);
/* Its two halves. */
bool daemon_launch(struct daemon daemon, const struct stored_files *files, struct error *error);
bool daemon_await_ready(struct daemon daemon, struct error *error);

/* Whether it runs. If so, `state` gets a copy of its state, unless NULL. Any user may ask. */
bool daemon_find(struct daemon daemon, struct daemon_state *state);

/*
 * Whether its root folder is neither init's nor the caller's, as after an initramfs has switched
 * root. It can then open no path, and daemon_start() replaces it.
 */
bool daemon_is_stranded(struct daemon daemon);

/*
 * Has the service get SIGTERM, and after `patience_ms` SIGKILL. Returns once the daemon has closed
 * all its files, or at once if there is none.
 */
bool daemon_stop(struct daemon daemon, unsigned int patience_ms, struct error *error);
