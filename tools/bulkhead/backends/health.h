/* SPDX-License-Identifier: BSD-2-Clause */
/* How a cell's virtio devices and their daemon are doing. None of this needs privilege. */
#pragma once

#include <bulkhead/virtio.h>

#include "base/text.h"
#include "daemon/state.h"

#define TROUBLE_SIZE 320

/* Most fields are the keys of the device's file in sysfs. */
struct virtio_device_status {
	struct phrase type;
	struct phrase state;
	uint64_t faults;
	uint64_t requests, bytes_out, bytes_in, interrupts;
	uint64_t depth, max_depth;
	char fault[TROUBLE_SIZE]; /* the latest reason for a reset, or empty */
	bool needs_reset; /* still, for that reason */
	char problem[TROUBLE_SIZE]; /* what the daemon says is wrong with the back end, or empty */
};

struct virtio_status {
	unsigned int count;
	struct virtio_device_status devices[BULKHEAD_MAX_VIRTIO_DEVICES];
	bool daemon_runs;
	struct daemon_state daemon;
};

/* The count is 0 for a cell that has no devices, or does not exist. */
void virtio_status_read(const char *cell, struct virtio_status *status);

/* Each fails with what is wrong now. The message does not name the cell. */
bool virtio_daemon_is_well(const char *cell, const struct virtio_status *status, struct error *why);
bool virtio_device_is_well(const struct virtio_status *status, unsigned int device,
			   struct error *why);
/* Both, for all of a cell's devices. It is true for a cell that has none. */
bool backends_healthy(const char *cell, struct error *why);
