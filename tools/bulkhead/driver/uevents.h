/* SPDX-License-Identifier: BSD-2-Clause */
/* Sleeping until the module sends a uevent. Unlike events.h, this needs no privilege or module. */
#pragma once

#include "base/error.h"

/* Returns a socket that has every uevent from now on, or -1. */
int uevents_open(struct error *error);

/* Returns once there has been one about a cell or the module, or the time is up. */
void uevents_wait(int socket, uint64_t timeout_ms);
