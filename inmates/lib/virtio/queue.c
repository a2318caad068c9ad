/* SPDX-License-Identifier: BSD-2-Clause */
/* A split virtqueue. The device is coherent, so the rings need barriers and no cache maintenance. */
#include "virtio/queue.h"

#include <stdlib.h>
#include "virtio/mmio.h"

#define READ_ONCE(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

/* By its first descriptor. `token` is NULL unless the device has the chain. */
struct virtio_chain {
	void *token;
	uint32_t writable;
	uint16_t last, count;
};

static void write_address(uintptr_t low_register, const void *pointer)
{
	mmio_write32(low_register, (uint32_t)(uintptr_t)pointer);
	mmio_write32(low_register + sizeof(uint32_t), (uintptr_t)pointer >> 32);
}

/* The heap's 16 bytes are all the alignment that the rings need. */
static bool allocate(struct virtio_queue *queue, unsigned int size)
{
	const size_t available = offsetof(struct virtio_available, ring[size]);
	const size_t used = offsetof(struct virtio_used, ring[size]);

	queue->descriptors = calloc(size, sizeof(*queue->descriptors));
	queue->available = calloc(1, available + sizeof(uint16_t));
	queue->used = calloc(1, used + sizeof(uint16_t));
	queue->chains = calloc(size, sizeof(*queue->chains));
	return queue->descriptors && queue->available && queue->used && queue->chains;
}

void inmate_queue_free(struct virtio_queue *queue)
{
	free(queue->descriptors);
	free(queue->available);
	free(queue->used);
	free(queue->chains);
	*queue = (struct virtio_queue){ .device = queue->device };
}

bool virtio_queue_init(struct virtio_queue *queue, struct virtio_device *device,
		       unsigned int number, unsigned int size)
{
	const uintptr_t registers = device->registers;
	uint32_t most;

	*queue = (struct virtio_queue){ .device = device, .number = number };
	mmio_write32(registers + MMIO_QUEUE_SEL, number);
	most = mmio_read32(registers + MMIO_QUEUE_NUM_MAX);
	while (size > most)
		size /= 2;
	if (!size || !allocate(queue, size)) {
		inmate_queue_free(queue);
		return false;
	}

	queue->size = queue->free = size;
	for (unsigned int i = 0; i < size; i++)
		queue->descriptors[i].next = i + 1;
	queue->available->flags = device->interrupts ? 0 : AVAILABLE_NO_INTERRUPT;
	queue->next = device->queues;
	device->queues = queue;

	mmio_write32(registers + MMIO_QUEUE_NUM, size);
	write_address(registers + MMIO_QUEUE_DESC, queue->descriptors);
	write_address(registers + MMIO_QUEUE_DRIVER, queue->available);
	write_address(registers + MMIO_QUEUE_DEVICE, queue->used);
	/* The device must find the rings zeroed. */
	dmb(oshst);
	mmio_write32(registers + MMIO_QUEUE_READY, 1);
	return true;
}

/* Free descriptors are linked by `next` already, so a chain is the first few of them. */
bool virtio_queue_add(struct virtio_queue *queue, const struct virtio_buffer *buffers,
		      unsigned int readable, unsigned int writable, void *token)
{
	const unsigned int count = readable + writable;
	const uint16_t head = queue->first_free;
	struct virtio_chain chain = { .token = token, .count = count };

	if (!count || count > queue->free)
		return false;
	for (unsigned int i = 0; i < count; i++) {
		struct virtio_descriptor *descriptor = &queue->descriptors[queue->first_free];

		descriptor->address = (uintptr_t)buffers[i].data;
		descriptor->size = buffers[i].size;
		descriptor->flags = i + 1 < count ? DESCRIPTOR_NEXT : 0;
		if (i >= readable) {
			descriptor->flags |= DESCRIPTOR_WRITE;
			chain.writable += buffers[i].size;
		}
		chain.last = queue->first_free;
		queue->first_free = descriptor->next;
	}
	queue->free -= count;
	queue->chains[head] = chain;
	queue->available->ring[queue->added++ % queue->size] = head;

	/* A device that sees the index must see the chain, and what is in its buffers. */
	dmb(osh);
	WRITE_ONCE(queue->available->index, queue->added);
	return true;
}

void virtio_queue_notify(struct virtio_queue *queue)
{
	/* Publish the index before reading the flag: the device does the reverse. */
	dmb(osh);
	if (queue->size && !(READ_ONCE(queue->used->flags) & USED_NO_NOTIFY))
		mmio_write32(queue->device->registers + MMIO_QUEUE_NOTIFY, queue->number);
}

bool inmate_queue_has_answer(const struct virtio_queue *queue)
{
	return queue->size && READ_ONCE(queue->used->index) != queue->collected;
}

void inmate_queue_ask_for_interrupts(struct virtio_queue *queue)
{
	WRITE_ONCE(queue->available->flags, 0);
	/* An answer that comes with no interrupt must be seen by the caller's next look. */
	dmb(osh);
}

void *virtio_queue_collect(struct virtio_queue *queue, uint32_t *written)
{
	while (inmate_queue_has_answer(queue)) {
		const unsigned int slot = queue->collected++ % queue->size;
		struct virtio_chain chain;
		uint32_t head, size;

		/* Read the entry, and the buffers, only after the index that covers them. */
		dmb(oshld);
		head = READ_ONCE(queue->used->ring[slot].head);
		size = READ_ONCE(queue->used->ring[slot].written);
		if (head >= queue->size || !queue->chains[head].token)
			continue;

		chain = queue->chains[head];
		queue->chains[head].token = NULL;
		queue->descriptors[chain.last].next = queue->first_free;
		queue->first_free = head;
		queue->free += chain.count;
		if (written)
			*written = size < chain.writable ? size : chain.writable;
		return chain.token;
	}
	return NULL;
}
