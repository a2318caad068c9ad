/* SPDX-License-Identifier: BSD-2-Clause */
/* The daemon that serves one cell's virtio devices. It opens no file: it is given them all. */
#pragma once

#include "base/error.h"
#include "virtio/served.h"

/*
 * Serves until it is told to stop or the cell is destroyed, then finishes the writes that it has
 * begun and syncs the images. It fails, before `ready`, if a device cannot be set up.
 *
 * The daemon before it must have been reaped, so that none of that one's writes is still under way.
 * SIGPIPE and SIGXFSZ must be ignored.
 */
bool daemon_serve(const struct daemon_setup *setup, struct error *error);
