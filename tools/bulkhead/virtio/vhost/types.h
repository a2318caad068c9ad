/* SPDX-License-Identifier: BSD-2-Clause */
/* What the front end must know of each type of device that a vhost back end may serve. */
#pragma once

#include "virtio/block/request.h"
#include "virtio/device.h"
#include "virtio/vhost/ring.h"

/* Enough for the header of every type. */
#define HEAD_SIZE 48

enum queue_role {
	QUEUE_REQUESTS, /* readable bytes, and writable ones for the answer */
	QUEUE_RECEIVE, /* writable bytes only, which the back end keeps until it has data */
	QUEUE_TRANSMIT, /* readable bytes only */
};

/* What follows when the daemon or the back end is replaced while the guest drives the device. */
enum recovery {
	RECOVER_BY_REPLAY,
	RECOVER_BY_TRANSPORT_RESET, /* vsock's event, on the queue after those of the back end */
	RECOVER_BY_DEVICE_RESET,
};

/* A chain that the guest has posted. */
struct request {
	struct bulkhead_virtio_chain chain;
	/* Its first readable bytes, and then zeros. The back end gets these, not a second reading. */
	uint8_t head[HEAD_SIZE];
	struct extent changes; /* of a disk */
};

/* What the guest was offered, and what it accepted. */
struct terms {
	struct bulkhead_virtio_setup setup;
	uint64_t features;
};

struct device_type {
	uint32_t id;
	unsigned int rings;
	enum queue_role roles[MOST_RINGS];
	unsigned int descriptors; /* kept for each chain: a power of two */
	uint32_t buffer_bytes; /* for each ring, and so the largest request */
	uint32_t header_size; /* of a receive buffer or a packet, if it has one */
	uint64_t features; /* those of a back end's that may reach the guest */
	uint32_t config_size; /* how much of the configuration is the back end's */
	enum recovery recovery;

	/* Each of these is optional. */

	/* Adds the front end's part to what the back end offers. */
	void (*describe)(struct bulkhead_virtio_setup *setup, const struct device *device);
	/* Whether a request or a packet may go to the back end. */
	bool (*accepts)(struct request *request, const struct terms *terms);
	/* Completes a request as failed, in place of the back end. */
	void (*refuse)(struct lane *lane, const struct request *request, const struct terms *terms);
	/* How many bytes of an answer count, in place of the length in the used ring. */
	uint32_t (*answer_size)(struct bytes writable);
};

/* Returns NULL if the device's type cannot be served. */
const struct device_type *device_type_of(const struct served_device *given);
