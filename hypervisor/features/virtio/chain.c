/* SPDX-License-Identifier: BSD-2-Clause */
#include <features/virtio/chain.h>
#include <features/virtio/memory/copy.h>

#define LARGEST_TABLE (BULKHEAD_VIRTIO_MAX_QUEUE_SIZE * sizeof(struct ring_descriptor))

/*
 * Mapping so many bytes takes at most two pages more than their whole ones, and is charged with
 * the bytes and a step. The last step of a call may overdraw by a whole allowance, or by a table.
 */
_Static_assert(2 * (BULKHEAD_VIRTIO_CALL_STEPS + 1) +
			       PAGES(BULKHEAD_VIRTIO_CALL_BYTES + LARGEST_TABLE) <=
		       TABLE_ENTRIES,
	       "one table maps all the buffers of a call");

/* A walk along one chain. Its copy is built in the queue's first free buffers, which are linked. */
struct walk {
	const struct ring_descriptor *table; /* the queue's, or an indirect one */
	u64 table_size;
	u64 room; /* how many more buffers the chain may have */
	u64 last, next; /* the last buffer that is filled, and the one after it */
	u64 readable, writable; /* in bytes */
};

/* Only one table is entered, which is what ends a loop of indirect descriptors. */
static ALWAYS_INLINE struct chain_fault enter_table(struct virtio_device *device,
						    const struct queue *queue, struct walk *walk,
						    struct ring_descriptor descriptor)
{
	u64 size = field(descriptor.details, DESCRIPTOR_SIZE);
	struct ipa_range guest = to_ipa_range(descriptor.address, size);
	struct ram_run run = { .size = size };

	if (!ram_main_has(&device->ram, guest, &run.start))
		run = ram_find(&device->ram, guest, BULKHEAD_REGION_READ);
	if (unlikely(!(device->features & BULKHEAD_VIRTIO_F_INDIRECT_DESC) ||
		     walk->table != queue->descriptors || descriptor.details & DESCRIPTOR_F_NEXT))
		return FAULT(INDIRECT, size);
	if (unlikely(!size || size % sizeof(descriptor) || descriptor.address % sizeof(u64) ||
		     run.size != size))
		return FAULT(INDIRECT, size);
	walk->table_size = size / sizeof(descriptor);
	if (unlikely(walk->table_size > device->longest_chain))
		return FAULT(TOO_LONG, device->longest_chain);
	device->allowance -= size;
	walk->table = view_map_buffer(&device->view, &device->ram, run, VIEW_READ);
	return FAULT(NONE, 0);
}

/* Returns false if the chain has no room for it. */
static ALWAYS_INLINE bool add_buffer(struct buffer *buffers, struct walk *walk, struct ram_run run)
{
	struct buffer *buffer = &buffers[walk->next];

	if (unlikely(!walk->room))
		return false;
	walk->room--;
	buffer->start = run.start;
	buffer->size = run.size;
	walk->last = walk->next;
	walk->next = buffer->next;
	return true;
}

/* A guest may take two adjacent regions for one, so a descriptor can become several buffers. */
static ALWAYS_INLINE struct chain_fault add_descriptor(const struct virtio_device *device,
						       struct buffer *buffers, struct walk *walk,
						       struct ring_descriptor descriptor)
{
	u64 size = field(descriptor.details, DESCRIPTOR_SIZE);
	struct ipa_range rest = to_ipa_range(descriptor.address, size);
	struct ram_run run = { .size = size };

	if (descriptor.details & DESCRIPTOR_F_WRITE)
		walk->writable += size;
	else if (likely(!walk->writable))
		walk->readable += size;
	else
		return FAULT(ORDER, 0);

	if (ram_main_has(&device->ram, rest, &run.start))
		return add_buffer(buffers, walk, run) ? FAULT(NONE, 0) :
							FAULT(TOO_LONG, device->longest_chain);
	do {
		run = ram_find(&device->ram, rest,
			       descriptor.details & DESCRIPTOR_F_WRITE ? BULKHEAD_REGION_WRITE :
									 BULKHEAD_REGION_READ);
		if (!run.size && size)
			return FAULT(BUFFER, size);
		if (!add_buffer(buffers, walk, run))
			return FAULT(TOO_LONG, device->longest_chain);
		rest = ipa_range_at(ipa_add(rest.base, run.size), rest.size - run.size);
	} while (rest.size);
	return FAULT(NONE, 0);
}

OUT_OF_LINE struct chain_fault chain_read(struct virtio_device *device, struct queue *queue,
					  const struct ring_descriptor *head, struct chain *chain)
{
	struct walk walk = { queue->descriptors, queue->size, device->longest_chain,
			     .next = queue->free };
	const struct ring_descriptor *place = head;
	struct buffer *buffers = queue->buffers;
	u64 count;

	for (;;) {
		struct ring_descriptor descriptor = { ring_load(&place->address),
						      ring_load(&place->details) };
		u64 next = field(descriptor.details, DESCRIPTOR_NEXT);
		struct chain_fault fault;

		if (unlikely(descriptor.details & DESCRIPTOR_F_INDIRECT)) {
			fault = enter_table(device, queue, &walk, descriptor);
			if (unlikely(fault.kind))
				return fault;
			place = walk.table;
			continue;
		}
		fault = add_descriptor(device, buffers, &walk, descriptor);
		if (unlikely(fault.kind))
			return fault;
		if (!(descriptor.details & DESCRIPTOR_F_NEXT))
			break;
		if (unlikely(next >= walk.table_size))
			return FAULT(INDEX, next);
		place = &walk.table[next];
	}
	if (unlikely((walk.readable + walk.writable) >> 32))
		return FAULT(TOO_LARGE, 0);

	count = device->longest_chain - walk.room;
	device->allowance -= count * STEP_COST;
	chain->readable = walk.readable;
	chain->writable = walk.writable;
	chain->recent = chain->first = queue->free;
	chain->recent_offset = 0;
	chain->last = walk.last;
	chain->buffer_count = count;
	queue->free = walk.next;
	queue->free_count -= count;
	return FAULT(NONE, 0);
}

static ALWAYS_INLINE u64 copy(struct virtio_device *device, const struct buffer *buffers,
			      struct chain *chain, struct range bytes, u8 *area,
			      enum view_right right)
{
	u64 at = bytes.base, end = at + min(bytes.size, device->allowance);
	u64 index = chain->recent, before = chain->recent_offset; /* the bytes before that buffer */

	if (unlikely(at < before)) {
		index = chain->first;
		before = 0;
	}
	for (;; index = buffers[index].next) {
		u64 after = before + buffers[index].size;

		device->allowance -= STEP_COST;
		if (at < after) {
			struct ram_run run = { buffers[index].start + (at - before),
					       min(after, end) - at };
			void *guest = view_map_buffer(&device->view, &device->ram, run, right);
			u8 *root = area + (at - bytes.base);

			chain->recent = index;
			chain->recent_offset = before;
			device->allowance -= run.size;
			at += run.size;
			if (right == VIEW_WRITE)
				arch_copy(guest, root, run.size);
			else
				arch_copy(root, guest, run.size);
			if (at == end || unlikely(device->allowance <= 0))
				return at - bytes.base;
		}
		before = after;
	}
}

OUT_OF_LINE u64 chain_fetch(struct virtio_device *device, struct queue *queue, struct chain *chain,
			    struct range bytes, u8 *area)
{
	u64 copied = copy(device, queue->buffers, chain, bytes, area, VIEW_READ);

	queue->bytes_out += copied;
	return copied;
}

OUT_OF_LINE u64 chain_store(struct virtio_device *device, struct queue *queue, struct chain *chain,
			    struct range bytes, u8 *area)
{
	u64 copied = copy(device, queue->buffers, chain, bytes, area, VIEW_WRITE);

	queue->bytes_in += copied;
	return copied;
}
