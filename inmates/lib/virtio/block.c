/* SPDX-License-Identifier: BSD-2-Clause */
/* The driver for virtio disks. */
#include <inmate/virtio.h>

#define QUEUE_SIZE 128
#define FEATURE_READ_ONLY (1ULL << 5)
#define FEATURE_FLUSH (1ULL << 9)
#define CONFIG_CAPACITY 0

#define STATUS_OK 0
#define STATUS_IO_ERROR 1
#define STATUS_UNSUPPORTED 2

/* A chain has less than 4 GiB in all. */
#define LARGEST_REQUEST 0x80000000UL

bool virtio_block_open(struct virtio_block *disk, unsigned int index)
{
	struct virtio_device *device = &disk->device;

	if (!virtio_open(device, VIRTIO_BLOCK, index, FEATURE_READ_ONLY | FEATURE_FLUSH) ||
	    !virtio_queue_init(&disk->queue, device, 0, QUEUE_SIZE))
		return false;
	disk->sectors = virtio_config(device, CONFIG_CAPACITY, sizeof(uint64_t));
	disk->read_only = device->features & FEATURE_READ_ONLY;
	virtio_start(device);
	return true;
}

/* The result of a request that the device is not to see, or else VIRTIO_AGAIN. */
static enum virtio_result result_in_advance(const struct virtio_block *disk,
					    const struct virtio_block_request *request)
{
	if (!disk->queue.size)
		return VIRTIO_NEEDS_RESET;
	if (request->size > LARGEST_REQUEST)
		return VIRTIO_UNSUPPORTED;
	/* A device that does not offer flushes writes through. */
	if (request->action == VIRTIO_BLOCK_FLUSH && !(disk->device.features & FEATURE_FLUSH))
		return VIRTIO_OK;
	return VIRTIO_AGAIN;
}

bool virtio_block_submit(struct virtio_block *disk, struct virtio_block_request *request)
{
	struct virtio_buffer buffers[3] = { { request->header, sizeof(request->header) } };
	unsigned int count = 1, readable = 1;

	request->result = result_in_advance(disk, request);
	if (request->result != VIRTIO_AGAIN)
		return true;

	request->header[0] = request->action;
	request->header[1] = request->sector;
	request->status = STATUS_IO_ERROR;
	if (request->size) {
		buffers[count++] = (struct virtio_buffer){ request->data, request->size };
		readable += request->action == VIRTIO_BLOCK_WRITE;
	}
	buffers[count++] = (struct virtio_buffer){ &request->status, sizeof(request->status) };

	if (!virtio_queue_add(&disk->queue, buffers, readable, count - readable, request))
		return false;
	virtio_queue_notify(&disk->queue);
	return true;
}

void virtio_block_poll(struct virtio_block *disk)
{
	struct virtio_block_request *request;

	while ((request = virtio_queue_collect(&disk->queue, NULL))) {
		if (request->status == STATUS_OK)
			request->result = VIRTIO_OK;
		else if (request->status == STATUS_UNSUPPORTED)
			request->result = VIRTIO_UNSUPPORTED;
		else
			request->result = VIRTIO_IO_ERROR;
	}
}

static enum virtio_result carry_out(struct virtio_block *disk, enum virtio_block_action action,
				    uint64_t sector, void *data, size_t size)
{
	struct virtio_block_request request = {
		.action = action,
		.sector = sector,
		.data = data,
		.size = size,
	};
	bool submitted = virtio_block_submit(disk, &request);

	while (request.result == VIRTIO_AGAIN) {
		if (!virtio_wait(&disk->device)) {
			/* The request is on this stack, so the device must not keep it. */
			virtio_close(&disk->device);
			return VIRTIO_NEEDS_RESET;
		}
		virtio_block_poll(disk);
		submitted = submitted || virtio_block_submit(disk, &request);
	}
	return request.result;
}

enum virtio_result virtio_block_read(struct virtio_block *disk, uint64_t sector, void *data,
				     size_t size)
{
	return carry_out(disk, VIRTIO_BLOCK_READ, sector, data, size);
}

enum virtio_result virtio_block_write(struct virtio_block *disk, uint64_t sector, const void *data,
				      size_t size)
{
	return carry_out(disk, VIRTIO_BLOCK_WRITE, sector, (void *)data, size);
}

enum virtio_result virtio_block_flush(struct virtio_block *disk)
{
	return carry_out(disk, VIRTIO_BLOCK_FLUSH, 0, NULL, 0);
}
