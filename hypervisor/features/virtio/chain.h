/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading a chain of the guest's descriptors into EL2's own copy, and copying its bytes. */
#pragma once

#include <features/virtio/device.h>

/* What one call may still do. It starts at BULKHEAD_VIRTIO_CALL_STEPS and _BYTES. */
struct allowance {
	s64 steps; /* the chain or piece that it is at may take this below zero */
	u64 bytes;
};

static ALWAYS_INLINE bool allowance_is_spent(const struct allowance *allowance)
{
	return allowance->steps <= 0 || !allowance->bytes;
}

/* What is wrong with a chain: an enum bulkhead_virtio_fault_kind, and its value. */
struct chain_fault {
	u64 kind, value;
};

/* The caller of all these is in the device's view. */

/*
 * Reads and checks each descriptor once. The head is below the queue's size and is not in flight,
 * and the queue has free buffers for the longest chain. After a fault they are all still free.
 */
struct chain_fault chain_read(struct virtio_device *device, struct queue *queue, u32 head,
			      struct allowance *allowance);

enum direction {
	FROM_GUEST,
	TO_GUEST,
};

/*
 * Copies between the area and a chain's readable or writable bytes, within which the range lies.
 * Neither that nor the allowance of bytes is empty. Returns how many it has copied: at least one.
 */
u32 chain_copy(struct virtio_device *device, struct queue *queue, struct chain *chain,
	       enum direction direction, struct range bytes, u8 *area, struct allowance *allowance);

/* Frees a chain's buffers. */
static ALWAYS_INLINE void chain_release(struct queue *queue, struct chain *chain)
{
	if (likely(chain->buffer_count)) {
		queue->buffers[chain->last].next = queue->free;
		queue->free = chain->first;
		queue->free_count += chain->buffer_count;
	}
	chain->ticket = 0;
}
