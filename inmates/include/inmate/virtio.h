/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Virtio devices, on the MMIO transport of version 2: disks, random numbers, and the queues beneath
 * them, for a driver of your own. vsock.h has sockets.
 *
 * Linux serves these devices, and a request stays pending for as long as it does not. Only the calls
 * that say so wait. Nothing here takes a lock, so use each device from one place at a time.
 */
#ifndef INMATE_VIRTIO_H
#define INMATE_VIRTIO_H

#include <inmate/arch.h>

INMATE_BEGIN_C

enum virtio_type {
	VIRTIO_NET = 1,
	VIRTIO_BLOCK = 2,
	VIRTIO_RNG = 4,
	VIRTIO_VSOCK = 19,
};

enum virtio_result {
	VIRTIO_OK = 0,
	VIRTIO_AGAIN = -1, /* not yet: there is no answer, no data or no room */
	VIRTIO_IO_ERROR = -2,
	VIRTIO_UNSUPPORTED = -3,
	VIRTIO_NEEDS_RESET = -4, /* close the device, and open it again */
	VIRTIO_NOT_CONNECTED = -5,
};

struct virtio_device;
typedef void (*virtio_handler_t)(struct virtio_device *device, void *context);

/* A program only reads these structures. They must stay where they are until the device is closed. */
struct virtio_queue {
	struct virtio_device *device;
	uint16_t number;
	uint16_t size;
	uint16_t free; /* how many more buffers it has room for */

	/* Private. */
	uint16_t first_free, added, collected;
	struct virtio_descriptor *descriptors;
	struct virtio_available *available;
	struct virtio_used *used;
	struct virtio_chain *chains;
	struct virtio_queue *next;
};

struct virtio_device {
	uintptr_t registers;
	uint64_t features; /* as negotiated */
	unsigned int irq;

	/* Private. */
	int node;
	bool interrupts, needs_reset;
	unsigned int cpu;
	virtio_handler_t handler;
	void *context;
	struct virtio_queue *queues;
};

/* For every device */

/*
 * A device starts with no interrupt, so that Linux cannot disturb the program. After this call it
 * interrupts the calling CPU, where waiting then sleeps. `handler` may be NULL.
 */
void virtio_use_interrupt(struct virtio_device *device, uint8_t priority, virtio_handler_t handler,
			  void *context);

/*
 * Waits until the device has an answer that has not been collected. Returns false if it needs a
 * reset instead. Do not call it in a handler.
 */
bool virtio_wait(struct virtio_device *device);

/* This costs one VM exit. */
bool virtio_needs_reset(struct virtio_device *device);

/* Resets the device, which abandons its requests: it touches none of their buffers afterwards. */
void virtio_close(struct virtio_device *device);

/* Disks */

#define VIRTIO_SECTOR_SIZE 512
#define VIRTIO_SERIAL_SIZE 20

struct virtio_block {
	struct virtio_device device;
	uint64_t sectors;
	bool read_only;

	/* Private. */
	struct virtio_queue queue;
};

enum virtio_block_action {
	VIRTIO_BLOCK_READ = 0,
	VIRTIO_BLOCK_WRITE = 1,
	VIRTIO_BLOCK_FLUSH = 4, /* makes the writes that have completed durable; it has no data */
	VIRTIO_BLOCK_SERIAL = 8, /* reads VIRTIO_SERIAL_SIZE bytes, padded with NULs */
};

/* Fill in the first four fields. The request and its data are the device's until it has a result. */
struct virtio_block_request {
	enum virtio_block_action action;
	uint64_t sector;
	void *data;
	size_t size; /* in bytes: whole sectors, for a read or a write */
	enum virtio_result result;

	/* Private. */
	uint64_t header[2];
	uint8_t status;
};

/* `index` counts the cell's disks from 0. Returns false if there is no such disk, or no memory. */
bool virtio_block_open(struct virtio_block *disk, unsigned int index);

/*
 * Starts a request, whose result is VIRTIO_AGAIN until it has completed. Requests complete in any
 * order. Returns false if too many are pending: virtio_block_poll() makes room.
 */
bool virtio_block_submit(struct virtio_block *disk, struct virtio_block_request *request);

/* Gives the requests that have completed their results. This causes no VM exit. */
void virtio_block_poll(struct virtio_block *disk);

/* These wait. After VIRTIO_NEEDS_RESET the disk has been reset, and does nothing until reopened. */
enum virtio_result virtio_block_read(struct virtio_block *disk, uint64_t sector, void *data,
				     size_t size);
enum virtio_result virtio_block_write(struct virtio_block *disk, uint64_t sector, const void *data,
				      size_t size);
enum virtio_result virtio_block_flush(struct virtio_block *disk);

/* Random numbers. They are Linux's, so Linux knows them. */

struct virtio_rng {
	struct virtio_device device;

	/* Private. */
	struct virtio_queue queue;
	uint8_t pool[256];
	uint32_t left;
};

bool virtio_rng_open(struct virtio_rng *rng);

/* Copies up to `size` of the bytes that have arrived, and returns how many. It asks for more. */
size_t virtio_rng_take(struct virtio_rng *rng, void *data, size_t size);

/* Waits until it has them all. */
enum virtio_result virtio_rng_read(struct virtio_rng *rng, void *data, size_t size);

/* A driver of your own: open the device, set its queues up, and start it. */

struct virtio_buffer {
	const void *data; /* in the cell's own RAM */
	uint32_t size;
};

/*
 * Finds the `index`-th device of a type, resets it, and accepts those of `features` that it offers.
 * Returns false if there is none that works.
 */
bool virtio_open(struct virtio_device *device, unsigned int type, unsigned int index,
		 uint64_t features);

/* `size` is a power of two, and the device may allow less. The rings come from the heap. */
bool virtio_queue_init(struct virtio_queue *queue, struct virtio_device *device,
		       unsigned int number, unsigned int size);

void virtio_start(struct virtio_device *device);

/* Reads a field of the device's configuration. `size` is 1, 2, 4 or 8. */
uint64_t virtio_config(const struct virtio_device *device, unsigned int offset, size_t size);

/*
 * Adds a chain: `readable` buffers that the device reads, then `writable` ones that it writes.
 * `token` is not NULL. Returns false if there is no room.
 */
bool virtio_queue_add(struct virtio_queue *queue, const struct virtio_buffer *buffers,
		      unsigned int readable, unsigned int writable, void *token);

/* Tells the device of the chains that have been added, unless it has said that it will look. */
void virtio_queue_notify(struct virtio_queue *queue);

/* The token of a chain that the device has used, or NULL. `written` may be NULL. */
void *virtio_queue_collect(struct virtio_queue *queue, uint32_t *written);

INMATE_END_C

#endif
