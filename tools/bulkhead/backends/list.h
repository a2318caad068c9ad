/* SPDX-License-Identifier: BSD-2-Clause */
/* A cell's back ends, one for each of its virtio devices. */
#pragma once

#include "formats/virtio.h"

struct backends {
	char cell[BULKHEAD_NAME_SIZE];
	struct virtio_specs specs;
};

/* The descriptor must have passed bulkhead_check_descriptor(). */
bool backends_read(struct backends *backends, const struct bulkhead_header *cell,
		   struct error *error);
/* The same for a cell that exists. Only root can read its descriptor. */
bool backends_of_cell(struct backends *backends, const char *cell, struct error *error);

/* Whether such a cell exists, and has any. */
bool cell_has_virtio(const char *cell);

/* Puts the cell's name before the message, and returns false. */
bool blame_cell(const char *cell, struct error *error);
