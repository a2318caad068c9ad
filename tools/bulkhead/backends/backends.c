// SPDX-License-Identifier: BSD-2-Clause
#include "backends/backends.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include <bulkhead/ioctl.h>

#include "backends/files/image.h"
#include "backends/keeper.h"
#include "backends/files/kernel_device.h"
#include "backends/list.h"
#include "backends/served_images.h"
#include "backends/files/tap.h"
#include "driver/sysfs.h"

/* For the last sync. After that the daemon is killed, and Linux writes the rest back by itself. */
#define END_PATIENCE_MS 60000

static int open_state(const char *cell)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/cells/%s/state", BULKHEAD_SYSFS_PATH, cell);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static bool exists(const char *cell)
{
	int fd = open_state(cell);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* The daemon opens these anew when it needs them, but cannot load their modules. */
static bool load_kernel_device(enum kernel_device device, struct error *error)
{
	int fd = kernel_device_open(device, error);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static bool open_backend(const struct virtio_spec *spec, int *fd, struct error *error)
{
	struct error ignored;

	switch (spec->backend) {
	case BULKHEAD_BACKEND_BLOCK:
		*fd = image_claim(spec->source, spec->read_only, error);
		return *fd >= 0;
	case BULKHEAD_BACKEND_NET:
		/* Without vhost-net, the daemon moves the packets itself. */
		if (!spec->no_vhost)
			load_kernel_device(KERNEL_VHOST_NET, &ignored);
		*fd = tap_claim(spec->source, error);
		return *fd >= 0;
	case BULKHEAD_BACKEND_VSOCK:
		return load_kernel_device(KERNEL_VHOST_VSOCK, error);
	default:
		return true;
	}
}

static bool open_all(struct stored_files *files, const struct backends *backends,
		     struct error *error)
{
	files->fds[KEEPER_FILE_CELL] = -1;
	files->count = KEEPER_FILE_DEVICES;
	for (unsigned int i = 0; i < backends->specs.count; i++) {
		int *fd = &files->fds[files->count++];

		*fd = -1;
		if (!open_backend(&backends->specs.list[i], fd, error))
			return blame_cell(backends->cell, error);
	}
	return served_images_record(backends, files->fds + KEEPER_FILE_DEVICES, error);
}

bool backends_open(struct stored_files *files, const struct bulkhead_header *cell,
		   struct error *error)
{
	static struct backends backends;

	files->count = 0;
	if (!backends_read(&backends, cell, error))
		return false;
	/* If a cell of that name exists, the driver refuses this one, and says so. */
	if (!backends.specs.count || exists(cell->name))
		return true;
	return backends_end(cell->name, error) && backends_check(cell, NULL, error) &&
	       make_run_folder(DAEMON_FOLDER, error) && open_all(files, &backends, error);
}

static bool start_daemon(const char *cell, struct stored_files *files, struct error *error)
{
	files->fds[KEEPER_FILE_CELL] = open_state(cell);
	if (files->fds[KEEPER_FILE_CELL] < 0)
		return fail(error,
			    "%s: another command has destroyed it meanwhile; create it again",
			    cell);
	return daemon_start(virtio_daemon(cell), files, error) || blame_cell(cell, error);
}

bool backends_start(const char *cell, struct stored_files *files, struct error *error)
{
	/* There are no files either if the cell that had this name has only just gone. */
	if (!files->count)
		return backends_ensure(cell, error);
	return daemon_stop(virtio_daemon(cell), END_PATIENCE_MS, error) &&
	       start_daemon(cell, files, error);
}

bool backends_lack_daemon(const char *cell)
{
	return cell_has_virtio(cell) &&
	       (!daemon_find(virtio_daemon(cell), NULL) || daemon_is_stranded(virtio_daemon(cell)));
}

bool backends_are_outdated(const char *cell)
{
	struct error ignored;

	return cell_has_virtio(cell) && !served_images_are_in_place(cell, &ignored);
}

static bool is_stopped(const char *cell)
{
	static const char *const names[] = BULKHEAD_STATE_NAMES;
	char state[32];

	sysfs_read(state, sizeof(state), "cells/%s/state", cell);
	return strcmp(state, names[BULKHEAD_CELL_SHUT_DOWN]) == 0 ||
	       strcmp(state, names[BULKHEAD_CELL_POWERED_OFF]) == 0 ||
	       strcmp(state, names[BULKHEAD_CELL_FAILED]) == 0;
}

bool backends_images_exist(const char *cell, struct error *error)
{
	static struct backends backends;

	if (!backends_of_cell(&backends, cell, error))
		return false;
	for (unsigned int i = 0; i < backends.specs.count; i++) {
		const struct virtio_spec *spec = &backends.specs.list[i];

		if (spec->backend == BULKHEAD_BACKEND_BLOCK &&
		    !image_check(spec->source, spec->read_only, error))
			return blame_cell(cell, error);
	}
	return true;
}

static bool replace_daemon(const char *cell, struct error *error)
{
	static struct backends backends;
	struct stored_files files = { 0 };
	bool done = backends_images_exist(cell, error) &&
		    backends_of_cell(&backends, cell, error) &&
		    daemon_stop(virtio_daemon(cell), END_PATIENCE_MS, error) &&
		    open_all(&files, &backends, error) && start_daemon(cell, &files, error);

	stored_files_close(&files);
	return done;
}

bool backends_ensure(const char *cell, struct error *error)
{
	if (!cell_has_virtio(cell))
		return true;
	if (is_stopped(cell) && backends_are_outdated(cell))
		return replace_daemon(cell, error);
	if (!backends_lack_daemon(cell))
		return daemon_await_ready(virtio_daemon(cell), error) || blame_cell(cell, error);
	/* A guest that runs must never find another disk in the place of its own. */
	if (!served_images_are_in_place(cell, error))
		return blame_cell(cell, error);
	return replace_daemon(cell, error);
}

/* Another command may create a cell of that name at any time, and it must keep its daemon. */
bool backends_end(const char *cell, struct error *error)
{
	if (exists(cell))
		return true;
	served_images_forget(cell);
	if (!daemon_find(virtio_daemon(cell), NULL))
		return true;
	return daemon_stop(virtio_daemon(cell), END_PATIENCE_MS, error) &&
	       backends_ensure(cell, error);
}
