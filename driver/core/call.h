/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One ioctl in progress, as its handler sees it. */
#ifndef BULKHEAD_DRIVER_CORE_CALL_H
#define BULKHEAD_DRIVER_CORE_CALL_H

#include <bulkhead/ioctl.h>

struct cell;
struct device;
struct file;

struct call {
	struct bulkhead_request request;
	const struct file *file;
	const struct device *device; /* /dev/bulkhead */
	struct cell *cell; /* the one that the request names, if it names one */
	/* From a handler whose result is a reserved file descriptor: the file to install there. */
	struct file *opened;
};

#endif
