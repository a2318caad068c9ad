/* SPDX-License-Identifier: BSD-2-Clause */
/* The process that restarts a daemon's service. */
#pragma once

#include "daemon/state.h"

/* `words` are the service's command line. Every signal must be blocked. Returns the exit status. */
int supervise(struct daemon_state *state, char *const *words);
