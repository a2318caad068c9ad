/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reading a chain of the guest's descriptors into EL2's own copy, and copying its bytes. The caller
 * is in the device's view, and has some of its allowance left.
 */
#pragma once

#include <features/virtio/device.h>

/* What a step takes from the allowance. */
#define STEP_COST (BULKHEAD_VIRTIO_CALL_BYTES / BULKHEAD_VIRTIO_CALL_STEPS)

/* What is wrong with a chain: an enum bulkhead_virtio_fault_kind, and its value. */
struct chain_fault {
	u64 kind, value;
};

#define FAULT(kind, value) ((struct chain_fault){ BULKHEAD_VIRTIO_FAULT_##kind, value })

/*
 * Reads and checks each descriptor once, from one that lies in the queue's table. The queue has
 * free buffers for the longest chain. After a fault they are all still free.
 */
struct chain_fault chain_read(struct virtio_device *device, struct queue *queue,
			      const struct ring_descriptor *head, struct chain *chain);

/*
 * These copy between the area and a range of the chain's bytes, which is not empty. The first needs
 * it to lie within the readable ones, and the second within the writable ones, which follow those.
 * They return how many bytes they have copied: at least one.
 */
u64 chain_fetch(struct virtio_device *device, struct queue *queue, struct chain *chain,
		struct range bytes, u8 *area);
u64 chain_store(struct virtio_device *device, struct queue *queue, struct chain *chain,
		struct range bytes, u8 *area);

/* Frees a chain's buffers. */
static ALWAYS_INLINE void chain_release(struct queue *queue, struct chain *chain)
{
	queue->buffers[chain->last].next = queue->free;
	queue->free = chain->first;
	queue->free_count += chain->buffer_count;
	chain->ticket = 0;
}
