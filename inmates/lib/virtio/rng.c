/* SPDX-License-Identifier: BSD-2-Clause */
/* The driver for virtio's entropy device. The pool is the device's whenever it is empty. */
#include <string.h>
#include <inmate/virtio.h>

static void refill(struct virtio_rng *rng)
{
	const struct virtio_buffer pool = { rng->pool, sizeof(rng->pool) };

	if (virtio_queue_add(&rng->queue, &pool, 0, 1, rng))
		virtio_queue_notify(&rng->queue);
}

bool virtio_rng_open(struct virtio_rng *rng)
{
	if (!virtio_open(&rng->device, VIRTIO_RNG, 0, 0) ||
	    !virtio_queue_init(&rng->queue, &rng->device, 0, 2))
		return false;
	virtio_start(&rng->device);
	rng->left = 0;
	refill(rng);
	return true;
}

size_t virtio_rng_take(struct virtio_rng *rng, void *data, size_t size)
{
	if (!rng->left && !virtio_queue_collect(&rng->queue, &rng->left))
		return 0;
	if (size > rng->left)
		size = rng->left;
	rng->left -= size;
	memcpy(data, rng->pool + rng->left, size);
	if (!rng->left)
		refill(rng);
	return size;
}

enum virtio_result virtio_rng_read(struct virtio_rng *rng, void *data, size_t size)
{
	size_t done = virtio_rng_take(rng, data, size);

	while (done < size) {
		if (!virtio_wait(&rng->device))
			return VIRTIO_NEEDS_RESET;
		done += virtio_rng_take(rng, (uint8_t *)data + done, size - done);
	}
	return VIRTIO_OK;
}
