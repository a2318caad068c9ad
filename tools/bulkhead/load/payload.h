/* SPDX-License-Identifier: BSD-2-Clause */
/* A cell's descriptor and images: read, laid out, and handed to the driver. */
#pragma once

#include <limits.h>

#include "base/digest.h"
#include "base/file.h"
#include "load/layout.h"

/* It starts zeroed. Call payload_free() whatever the others return. */
struct payload {
	const char *path; /* of the descriptor */
	struct file descriptor;
	const struct bulkhead_header *cell;
	/* The default files that the descriptor names. Either may be empty. */
	char image_path[PATH_MAX];
	char initrd_path[PATH_MAX];
	bool raw; /* no image is examined or unpacked */
	bool copies_files; /* so that it is safe from their being overwritten */
	size_t count;
	struct source sources[BULKHEAD_MAX_SEGMENTS];
	struct file files[BULKHEAD_MAX_SEGMENTS];
	struct layout layout;
	struct provenance provenance; /* once it is laid out */
};

bool payload_open(struct payload *payload, const char *path, struct error *error);

/*
 * Adds the descriptor's default image if no source is a program, and its default initrd if there is
 * a kernel without one. A default image that comes with an initrd must be a kernel.
 */
bool payload_add_defaults(struct payload *payload, struct error *error);

/* Reads the sources' files, hashes them, and places them. */
bool payload_lay_out(struct payload *payload, const char *command_line, struct error *error);

/* Sets the load's source, and makes the ioctl for the cell that the request names. */
bool load_send(struct bulkhead_load *load, const struct provenance *provenance,
	       struct bulkhead_request request, struct error *error);
/* Loads a layout into the cell that the request names. */
bool layout_send(const struct layout *layout, const struct provenance *provenance,
		 struct bulkhead_request request, struct error *error);

/* Creates, loads and starts the cell. If it does not start, or the tool dies, it is destroyed. */
bool payload_run(const struct payload *payload, uint32_t flags, struct error *error);

void payload_free(struct payload *payload);
