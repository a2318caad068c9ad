/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The hypercalls about one virtio device. A refusal becomes one of the error numbers that
 * <bulkhead/virtio_backend.h> lists. The caller sees to it that the cell's ID is still that cell's.
 */
#ifndef BULKHEAD_DRIVER_VIRTIO_CALLS_H
#define BULKHEAD_DRIVER_VIRTIO_CALLS_H

#include <bulkhead/virtio_backend.h>

struct virtio_address {
	u32 cell;
	u32 device;
};

/* Only the back end may set `rearm`, which lets the next change be announced. */
int virtio_call_info(struct virtio_address address, struct bulkhead_virtio_info *info, bool rearm);
int virtio_call_control(struct virtio_address address, enum bulkhead_virtio_operation operation,
			const void *data, size_t size);
int virtio_call_detach(struct virtio_address address);
/* Replaces the device's area. The new one is from vmalloc. After a failure it has none. */
int virtio_call_attach(struct virtio_address address, const void *area, size_t size);
int virtio_call_transfer(struct virtio_address address, struct bulkhead_virtio_transfer *transfer);
/* The cell's NOTIFIED and CHANGED bits. This alone never sleeps. */
u32 virtio_call_pending(u32 cell);

#endif
