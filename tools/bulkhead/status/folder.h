/* SPDX-License-Identifier: BSD-2-Clause */
/* Comparing with the folder as it is now, which may no longer be what `up` has read. */
#pragma once

#include "status/overview.h"

/*
 * Replaces the goal's cells by those of its folder, or adds a concern if that cannot be read. The
 * images are hashed again only if a file has changed since the last call.
 */
void folder_consult(struct overview *overview);
