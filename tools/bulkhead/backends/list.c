// SPDX-License-Identifier: BSD-2-Clause
#include "backends/list.h"

#include <stdio.h>
#include <unistd.h>

#include "driver/descriptor_file.h"

bool backends_read(struct backends *backends, const struct bulkhead_header *cell,
		   struct error *error)
{
	memcpy(backends->cell, cell->name, sizeof(backends->cell));
	return virtio_specs_read(cell, &backends->specs, error);
}

bool backends_of_cell(struct backends *backends, const char *cell, struct error *error)
{
	struct file file;
	const struct bulkhead_header *descriptor = descriptor_of_cell(&file, cell, error);
	bool done = descriptor && backends_read(backends, descriptor, error);

	file_close(&file);
	return done;
}

bool cell_has_virtio(const char *cell)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/cells/%s/virtio", BULKHEAD_SYSFS_PATH, cell);
	return access(path, F_OK) == 0;
}

bool blame_cell(const char *cell, struct error *error)
{
	const struct error cause = *error;

	return fail(error, "%s: %s", cell, cause.text);
}
