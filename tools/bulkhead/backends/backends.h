/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What serves a cell's virtio devices: one daemon, with their images, taps and sockets. For a cell
 * that has no such device, each of these does nothing.
 */
#pragma once

#include "backends/check.h"
#include "daemon/store.h"

/*
 * Opens and locks the files of a cell that is about to be created. Pass them to backends_start()
 * once it is, and to stored_files_close() in any case.
 */
bool backends_open(struct stored_files *files, const struct bulkhead_header *cell,
		   struct error *error);
/* Returns once the cell may start. */
bool backends_start(const char *cell, struct stored_files *files, struct error *error);

/* Both in one, for a cell that exists, unless its daemon runs. It works after the seal. */
bool backends_ensure(const char *cell, struct error *error);

/* For a cell that has been destroyed. Returns once its images are synced and all its files closed. */
bool backends_end(const char *cell, struct error *error);
