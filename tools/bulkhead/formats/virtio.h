/* SPDX-License-Identifier: BSD-2-Clause */
/* A cell's virtio devices, and what is to serve each, as its descriptor states them. */
#pragma once

#include <limits.h>

#include <bulkhead/virtio_backend.h>

#include "base/error.h"

struct virtio_spec {
	enum bulkhead_virtio_backend backend;
	uint32_t device_id; /* one of <linux/virtio_ids.h> */
	uint32_t queues;
	uint32_t queue_size;

	/* The image, the tap or the socket; or empty. It has no control character, and fits its use. */
	char source[PATH_MAX];
	bool read_only;
	bool no_vhost;
	uint64_t cid;
	uint8_t mac[BULKHEAD_VIRTIO_MAC_SIZE];
	char serial[BULKHEAD_VIRTIO_SERIAL_SIZE + 1];
	char tag[BULKHEAD_VIRTIO_TAG_SIZE + 1];
};

struct virtio_specs {
	unsigned int count;
	struct virtio_spec list[BULKHEAD_MAX_VIRTIO_DEVICES];
};

/* The descriptor must have passed bulkhead_check_descriptor(). The count may be 0. */
bool virtio_specs_read(const struct bulkhead_header *cell, struct virtio_specs *specs,
		       struct error *error);
