/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The service of a cell's virtio daemon. It keeps the privileges that its worker gives up: it opens
 * what the worker needs, and never looks at anything that the cell has written.
 */
#pragma once

#include "daemon/control.h"
#include "daemon/service.h"

/* The files that it is started with. */
enum {
	/* One of the cell's in sysfs. It cannot be read once that very cell is gone. */
	KEEPER_FILE_CELL,
	/* From here on, each device's image or tap, or -1. */
	KEEPER_FILE_DEVICES,
};

service_function keep_virtio;

static inline struct daemon virtio_daemon(const char *cell)
{
	return (struct daemon){ "virtio", cell };
}
