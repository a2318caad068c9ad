/* SPDX-License-Identifier: BSD-2-Clause */
/* A virtio device with its tables shrunk, and one queue whose buffers are linked backwards. */
#pragma once

#include <bulkhead/virtio.h>

#undef BULKHEAD_MAX_REGIONS
#define BULKHEAD_MAX_REGIONS 2
#undef BULKHEAD_VIRTIO_MAX_QUEUES
#define BULKHEAD_VIRTIO_MAX_QUEUES 1

#include <features/virtio/device.h>
#include <proof.h>

#define QUEUE_SIZE 2
#define BUFFERS (LONGEST_CHAIN + 1) /* the proof defines that */

static struct virtio_device device;
static struct queue *const queue = &device.queues[0];
static struct chain chains[QUEUE_SIZE];
static struct buffer buffers[BUFFERS];
/* The first buffers of the list, in its order. */
static u32 linked[LONGEST_CHAIN];

static void make_queue(void)
{
	device.longest_chain = LONGEST_CHAIN;
	queue->size = QUEUE_SIZE;
	queue->chains = chains;
	queue->buffers = buffers;
	for (u32 n = 0; n < BUFFERS; n++) {
		buffers[n].size = any(u8) % 8;
		buffers[n].start = n * PAGE_SIZE;
		buffers[n].next = (n + BUFFERS - 1) % BUFFERS;
	}
	for (u32 n = 0; n < LONGEST_CHAIN; n++)
		linked[n] = BUFFERS - 1 - n;
}

/* Any number within 32 of 0, so on either side of where it wraps. */
static u64 near_zero(void)
{
	return (s64)any(int8_t) >> 2;
}
