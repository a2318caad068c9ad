/* SPDX-License-Identifier: BSD-2-Clause */
#include <features/virtio/queue.h>

#define BYTES_PER_ENTRY \
	(sizeof(struct chain) + BULKHEAD_VIRTIO_BUFFERS_PER_ENTRY * sizeof(struct buffer))

_Static_assert(BYTES_PER_ENTRY == PAGE_SIZE / 32, "bulkhead_virtio_pages() counts so");
_Static_assert(BULKHEAD_VIRTIO_BUFFERS_PER_ENTRY *BULKHEAD_VIRTIO_MAX_QUEUE_SIZE <= UINT16_MAX,
	       "a chain can name each buffer");

/* Both rings have two fields before their entries, and one after. */
#define RING_OVERHEAD (3 * sizeof(u16))

/* The pages leave room for the largest queue, however it lies, and for a gap after each part. */
static const struct part_layout {
	u8 alignment, entry_size, overhead;
	u8 first_page; /* within the queue's share of the view */
	bool written; /* by EL2 */
} layouts[RING_PARTS] = {
	[PART_DESCRIPTORS] = { 16, sizeof(struct ring_descriptor), 0, 0, false },
	[PART_AVAILABLE] = { 2, sizeof(u16), RING_OVERHEAD, 6, false },
	[PART_USED] = { 4, sizeof(struct used_element), RING_OVERHEAD, 9, true },
};

_Static_assert(BULKHEAD_VIRTIO_MAX_QUEUE_SIZE == 1024, "the parts need 5, 2 and 4 pages");

size_t queue_pages(const struct bulkhead_virtio_record *record)
{
	return PAGES(record->queue_size * BYTES_PER_ENTRY);
}

void queue_create(struct virtio_device *device, unsigned int number, struct pool *pool)
{
	struct queue *queue = &device->queues[number];

	queue->number = number;
	queue->bit = BIT(number);
	queue->chains = pool_alloc(pool, queue_pages(device->record), 1);
	queue->buffers = (struct buffer *)(queue->chains + device->record->queue_size);
}

/* Returns NULL unless the part is aligned, and lies in one region with the right that EL2 needs. */
static void *map_part(struct virtio_device *device, unsigned int number, enum ring_part part,
		      u32 entries)
{
	const struct part_layout *layout = &layouts[part];
	const u32 *halves = device->driver.queues[number].addresses[part];
	u64 address = read_once(&halves[0]) | (u64)read_once(&halves[1]) << 32;
	u64 size = entries * layout->entry_size + layout->overhead;
	struct ram_run run =
		ram_find(&device->ram, to_ipa_range(address, size),
			 layout->written ? BULKHEAD_REGION_WRITE : BULKHEAD_REGION_READ);

	if (address % layout->alignment || run.size != size)
		return NULL;
	return view_map_ring(&device->view, &device->ram,
			     number * VIEW_PAGES_PER_QUEUE + layout->first_page, run,
			     layout->written ? VIEW_WRITE : VIEW_READ);
}

static void make_empty(struct queue *queue, u32 buffer_count)
{
	queue->taken = queue->offered = queue->finished = queue->published = 0;
	queue->tickets = queue->handed = 0;
	for (u32 head = 0; head < queue->size; head++)
		queue->chains[head].ticket = 0;
	for (u32 index = 0; index < buffer_count; index++)
		queue->buffers[index].next = index + 1;
	queue->free = 0;
	queue->free_count = buffer_count;
}

void queue_start(struct vcpu *self, struct virtio_device *device, unsigned int number)
{
	struct queue *queue = &device->queues[number];
	u32 size = read_once(&device->driver.queues[number].size);
	void *parts[RING_PARTS];

	if (!size || size & (size - 1) || size > device->queue_sizes[number]) {
		device_fail(self, device,
			    (struct bulkhead_virtio_fault){ BULKHEAD_VIRTIO_FAULT_QUEUE_SIZE,
							    number, size });
		return;
	}
	for (enum ring_part part = 0; part < RING_PARTS; part++) {
		parts[part] = map_part(device, number, part, size);
		if (parts[part])
			continue;
		view_unmap_rings(&device->view, number);
		device_fail(
			self, device,
			(struct bulkhead_virtio_fault){ BULKHEAD_VIRTIO_FAULT_RING, number, part });
		return;
	}

	queue->descriptors = parts[PART_DESCRIPTORS];
	queue->available = parts[PART_AVAILABLE];
	queue->used = parts[PART_USED];
	queue->available_event = (u16 *)&queue->used->elements[size];
	queue->size = size;
	make_empty(queue, BULKHEAD_VIRTIO_BUFFERS_PER_ENTRY * device->longest_chain);
	write_once(&device->ready, device->ready | BIT(number));
}

void queue_stop(struct virtio_device *device, unsigned int number)
{
	write_once(&device->ready, device->ready & ~BIT(number));
	device->unpublished &= ~BIT(number);
	device->starved &= ~BIT(number);
	device->queues[number].size = 0;
	device->queues[number].depth = 0;
	view_unmap_rings(&device->view, number);
}
