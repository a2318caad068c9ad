/* SPDX-License-Identifier: BSD-2-Clause */
/* The socket on which a vhost-user back end listens. */
#pragma once

#include "base/error.h"

/* It makes no connection, since many a back end ends with its first. */
bool listener_check(const char *path, struct error *error);
/* Returns -1 with errno set. It never waits. */
int listener_connect(const char *path);
