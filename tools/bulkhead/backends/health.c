// SPDX-License-Identifier: BSD-2-Clause
#include "backends/health.h"

#include <inttypes.h>
#include <stdio.h>

#include "backends/keeper.h"
#include "backends/served_images.h"
#include "base/parse.h"
#include "driver/sysfs.h"

/* What the guest's driver did. A fault's value stands between the two parts, if there are two. */
static const struct {
	const char *before, *after;
} ring_faults[] = {
	[BULKHEAD_VIRTIO_FAULT_QUEUE_SIZE] = { "its size, ", ", is too large or no power of two" },
	[BULKHEAD_VIRTIO_FAULT_RING] = { "a part of it is misaligned, or not in the cell's own RAM" },
	[BULKHEAD_VIRTIO_FAULT_OVERRUN] = { "it offers ",
					    " requests, which is more than it holds" },
	[BULKHEAD_VIRTIO_FAULT_INDEX] = { "descriptor ", " is beyond its table" },
	[BULKHEAD_VIRTIO_FAULT_IN_FLIGHT] = { "descriptor ",
					      " is offered again while it is in flight" },
	[BULKHEAD_VIRTIO_FAULT_TOO_LONG] = { "a chain loops, or has more than ", " buffers" },
	[BULKHEAD_VIRTIO_FAULT_TOO_LARGE] = { "a chain has 4 GiB or more" },
	[BULKHEAD_VIRTIO_FAULT_BUFFER] = { "a buffer of ",
					   " bytes is not in the cell's own RAM, or lacks the rights" },
	[BULKHEAD_VIRTIO_FAULT_ORDER] = { "a readable buffer follows a writable one" },
	[BULKHEAD_VIRTIO_FAULT_INDIRECT] = { "an indirect table of ",
					     " bytes is not allowed there, or not in the cell's own RAM" },
};

static void describe_fault(char text[TROUBLE_SIZE], const char *keys)
{
	uint64_t kind = keyed_number(keys, "fault_kind"), value = keyed_number(keys, "fault_value");
	uint64_t queue = keyed_number(keys, "fault_queue");

	if (kind == BULKHEAD_VIRTIO_FAULT_NONE)
		text[0] = '\0';
	else if (kind == BULKHEAD_VIRTIO_FAULT_BACK_END)
		snprintf(text, TROUBLE_SIZE, "its back end has lost its state");
	else if (kind == BULKHEAD_VIRTIO_FAULT_FEATURES)
		snprintf(text, TROUBLE_SIZE,
			 "the guest's driver went on with the features %#" PRIx64
			 ", which were refused; it must support virtio 1",
			 value);
	else if (kind >= ARRAY_SIZE(ring_faults))
		snprintf(text, TROUBLE_SIZE, "queue %" PRIu64 " is malformed", queue);
	else if (!ring_faults[kind].after)
		snprintf(text, TROUBLE_SIZE, "queue %" PRIu64 " is malformed: %s", queue,
			 ring_faults[kind].before);
	else
		snprintf(text, TROUBLE_SIZE, "queue %" PRIu64 " is malformed: %s%" PRIu64 "%s",
			 queue, ring_faults[kind].before, value, ring_faults[kind].after);
}

/* The key is not the text's first. */
static struct phrase keyed_word(const char *text, const char *key)
{
	struct phrase start, word = { "" };
	const char *line;

	snprintf(start.text, sizeof(start.text), "\n%s ", key);
	line = strstr(text, start.text);
	if (line)
		sscanf(line + strlen(start.text), "%31s", word.text);
	return word;
}

static bool read_device(struct virtio_device_status *device, const char *cell, unsigned int index)
{
	char keys[BULKHEAD_PAGE_SIZE];

	if (!sysfs_read(keys, sizeof(keys), "cells/%s/virtio/%u", cell, index))
		return false;
	*device = (struct virtio_device_status){
		.type = keyed_word(keys, "type"),
		.state = keyed_word(keys, "state"),
		.faults = keyed_number(keys, "faults"),
		.requests = keyed_number(keys, "requests"),
		.bytes_out = keyed_number(keys, "bytes_out"),
		.bytes_in = keyed_number(keys, "bytes_in"),
		.interrupts = keyed_number(keys, "interrupts"),
		.depth = keyed_number(keys, "depth"),
		.max_depth = keyed_number(keys, "max_depth"),
		.needs_reset = keyed_number(keys, "status") & BULKHEAD_VIRTIO_NEEDS_RESET,
	};
	describe_fault(device->fault, keys);
	return true;
}

/* The daemon's problem has a line for each device. */
static void read_problems(struct virtio_status *status)
{
	const char *line = status->daemon.problem;

	for (unsigned int i = 0; i < status->count && *line; i++) {
		int length = (int)strcspn(line, "\n");

		snprintf(status->devices[i].problem, TROUBLE_SIZE, "%.*s", length, line);
		line += length + (line[length] == '\n');
	}
}

void virtio_status_read(const char *cell, struct virtio_status *status)
{
	status->count = 0;
	while (status->count < ARRAY_SIZE(status->devices) &&
	       read_device(&status->devices[status->count], cell, status->count))
		status->count++;
	status->daemon_runs = status->count && daemon_find(virtio_daemon(cell), &status->daemon);
	if (status->daemon_runs)
		read_problems(status);
	else
		memset(&status->daemon, 0, sizeof(status->daemon));
}

bool virtio_daemon_is_well(const char *cell, const struct virtio_status *status, struct error *why)
{
	if (!status->count)
		return true;
	if (status->daemon.ready)
		return served_images_are_in_place(cell, why);
	if (!status->daemon_runs)
		return fail(
			why,
			"its virtio back end is dead, so its requests wait; run `bulkhead cell start %s`",
			cell);
	if (!status->daemon.was_ready)
		return fail(why, "its virtio back end has not started yet");
	return fail(why, "its virtio back end is dead, and being restarted: %s",
		    status->daemon.last_failure);
}

bool virtio_device_is_well(const struct virtio_status *status, unsigned int device,
			   struct error *why)
{
	const struct virtio_device_status *own = &status->devices[device];

	if (own->needs_reset)
		return fail(why, "virtio device %u (%s) needs a reset: %s%s%s", device,
			    own->type.text, own->fault, own->problem[0] ? "; " : "", own->problem);
	if (own->problem[0])
		return fail(why, "virtio device %u (%s): %s", device, own->type.text, own->problem);
	return true;
}

bool backends_healthy(const char *cell, struct error *why)
{
	static struct virtio_status status;

	virtio_status_read(cell, &status);
	if (!virtio_daemon_is_well(cell, &status, why))
		return false;
	for (unsigned int i = 0; i < status.count; i++) {
		if (!virtio_device_is_well(&status, i, why))
			return false;
	}
	return true;
}
