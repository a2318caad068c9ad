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

/*
 * Both in one, for a cell that exists, if it lacks a daemon, or is stopped and has an outdated one.
 * It works after the seal.
 */
bool backends_ensure(const char *cell, struct error *error);
/* Whether it needs a daemon, and has none, or only one that is stranded. */
bool backends_lack_daemon(const char *cell);
/* Whether an image's path leads to another file than the one that is served. */
bool backends_are_outdated(const char *cell);
/* Whether each of its images' paths leads to something that could be a disk. */
bool backends_images_exist(const char *cell, struct error *error);

/* For a cell that is destroyed. Returns once its images are synced and all its files closed. */
bool backends_end(const char *cell, struct error *error);
