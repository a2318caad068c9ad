/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Split virtqueues in a memfd, of which the daemon is the driver and a vhost back end the device.
 * That file is all the "guest memory" that a back end gets. It can write any of it at any time.
 */
#pragma once

#include <linux/virtio_ring.h>

#include "base/error.h"

#define MOST_RINGS 2
/* Back ends accept no larger ring. */
#define MOST_RING_SIZE 1024
/* Where a back end is told that the file starts. Some take an address of 0 for none. */
#define SHARED_BASE UINT64_C(0x40000000)

struct ring {
	struct vring vring;
	uint8_t *buffers;
	uint16_t next_available, next_used;
	uint16_t published; /* what the back end has been shown of `next_available` */
	int kick, call; /* event files: to the back end, and from it */
};

struct rings {
	int file;
	uint8_t *memory; /* NULL while they are closed */
	size_t size;
	unsigned int count;
	struct ring ring[MOST_RINGS];
};

/* The file is sparse, so `buffer_bytes` for each ring cost nothing until they are used. */
bool rings_open(struct rings *rings, unsigned int count, unsigned int ring_size,
		size_t buffer_bytes, struct error *error);
void rings_close(struct rings *rings);

/* What a back end calls that byte of the file. */
static inline uint64_t rings_address(const struct rings *rings, const void *byte)
{
	return SHARED_BASE + (uint64_t)((const uint8_t *)byte - rings->memory);
}

/* Adds a chain whose descriptors are filled in. The back end sees it at the next kick. */
void ring_offer(struct ring *ring, uint16_t head);
void ring_kick(struct ring *ring);

/* How many entries the back end claims to have added to the used ring. */
uint16_t ring_used_count(const struct ring *ring);
struct vring_used_elem ring_pop_used(struct ring *ring);
