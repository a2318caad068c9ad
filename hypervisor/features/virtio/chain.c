/* SPDX-License-Identifier: BSD-2-Clause */
#include <features/virtio/chain.h>
#include <features/virtio/copy.h>

/* After its last allowed step, a call maps at most an indirect table and one buffer more. */
#define MOST_PAGES(bytes) (PAGES(bytes) + 1)
_Static_assert(BULKHEAD_VIRTIO_CALL_STEPS + MOST_PAGES(BULKHEAD_VIRTIO_CALL_BYTES) +
			       MOST_PAGES(BULKHEAD_VIRTIO_MAX_QUEUE_SIZE *
					  sizeof(struct ring_descriptor)) <=
		       TABLE_ENTRIES,
	       "one table maps all the buffers of a call");

#define FAULT(kind, value) ((struct chain_fault){ BULKHEAD_VIRTIO_FAULT_##kind, value })

/* A walk along one chain. Its copy is built in the queue's first free buffers, which are linked. */
struct walk {
	const struct ring_descriptor *table; /* the queue's, or an indirect one */
	u64 table_size;
	u32 room; /* how many more buffers the chain may have; an empty one counts too */
	u32 used, last, next; /* how many are filled, the last of those, and the one after it */
	u64 size, writable; /* in bytes */
};

static ALWAYS_INLINE void *map(struct virtio_device *device, struct ram_run run, u64 rights,
			       struct allowance *allowance)
{
	allowance->steps -= PAGES((run.start & PAGE_OFFSET) + run.size);
	return view_map_buffer(&device->view, &device->ram, run, rights);
}

/* Only one table is entered, which is what ends a loop of indirect descriptors. */
static ALWAYS_INLINE struct chain_fault enter_table(struct virtio_device *device,
						    const struct queue *queue, struct walk *walk,
						    struct ring_descriptor descriptor,
						    struct allowance *allowance)
{
	u64 size = field(descriptor.details, DESCRIPTOR_SIZE);
	struct ram_run run = ram_find(&device->ram, to_ipa_range(descriptor.address, size),
				      BULKHEAD_REGION_READ);

	if (unlikely(!(device->features & BULKHEAD_VIRTIO_F_INDIRECT_DESC) ||
		     walk->table != queue->descriptors || descriptor.details & DESCRIPTOR_F_NEXT))
		return FAULT(INDIRECT, size);
	if (unlikely(!size || size % sizeof(descriptor) || descriptor.address % sizeof(u64) ||
		     run.size != size))
		return FAULT(INDIRECT, size);
	walk->table_size = size / sizeof(descriptor);
	if (unlikely(walk->table_size > device->longest_chain))
		return FAULT(TOO_LONG, device->longest_chain);
	walk->table = map(device, run, VIEW_READ, allowance);
	return FAULT(NONE, 0);
}

/* A guest may take two adjacent regions for one, so a descriptor can become several buffers. */
static ALWAYS_INLINE struct chain_fault add_buffers(const struct virtio_device *device,
						    const struct queue *queue, struct walk *walk,
						    struct ring_descriptor descriptor)
{
	u64 size = field(descriptor.details, DESCRIPTOR_SIZE);
	struct ipa_range rest = to_ipa_range(descriptor.address, size);
	bool writable = descriptor.details & DESCRIPTOR_F_WRITE;

	if (writable)
		walk->writable += size;
	else if (unlikely(walk->writable))
		return FAULT(ORDER, 0);
	walk->size += size;

	do {
		struct buffer *buffer = &queue->buffers[walk->next];
		struct ram_run run;

		if (unlikely(!walk->room))
			return FAULT(TOO_LONG, device->longest_chain);
		walk->room--;
		if (unlikely(!size))
			break;
		run = ram_find(&device->ram, rest,
			       writable ? BULKHEAD_REGION_WRITE : BULKHEAD_REGION_READ);
		if (unlikely(!run.size))
			return FAULT(BUFFER, size);
		buffer->start = run.start;
		buffer->size = run.size;
		walk->used++;
		walk->last = walk->next;
		walk->next = buffer->next;
		rest = ipa_range_at(ipa_add(rest.base, run.size), rest.size - run.size);
	} while (unlikely(rest.size));
	return FAULT(NONE, 0);
}

ALWAYS_INLINE struct chain_fault chain_read(struct virtio_device *device, struct queue *queue,
					    u32 head, struct allowance *allowance)
{
	struct walk walk = { queue->descriptors, queue->size, device->longest_chain,
			     .next = queue->free };
	struct chain *chain = &queue->chains[head];
	u64 index = head;

	for (;;) {
		struct ring_descriptor descriptor = { ring_load(&walk.table[index].address),
						      ring_load(&walk.table[index].details) };
		struct chain_fault fault;

		if (descriptor.details & DESCRIPTOR_F_INDIRECT) {
			fault = enter_table(device, queue, &walk, descriptor, allowance);
			if (unlikely(fault.kind))
				return fault;
			index = 0;
			continue;
		}
		fault = add_buffers(device, queue, &walk, descriptor);
		if (unlikely(fault.kind))
			return fault;
		if (!(descriptor.details & DESCRIPTOR_F_NEXT))
			break;
		index = field(descriptor.details, DESCRIPTOR_NEXT);
		if (unlikely(index >= walk.table_size))
			return FAULT(INDEX, index);
	}
	if (unlikely(walk.size > UINT32_MAX))
		return FAULT(TOO_LARGE, 0);

	allowance->steps -= device->longest_chain - walk.room;
	chain->readable = walk.size - walk.writable;
	chain->writable = walk.writable;
	chain->first = chain->recent = queue->free;
	chain->last = walk.last;
	chain->buffer_count = walk.used;
	chain->recent_offset = 0;
	queue->free = walk.next;
	queue->free_count -= walk.used;
	return FAULT(NONE, 0);
}

ALWAYS_INLINE u32 chain_copy(struct virtio_device *device, struct queue *queue, struct chain *chain,
			     enum direction direction, struct range bytes, u8 *area,
			     struct allowance *allowance)
{
	u64 start = bytes.base + (direction == TO_GUEST ? chain->readable : 0);
	u64 left = min(bytes.size, allowance->bytes), copied = 0;
	u32 index = chain->recent;
	u64 skip = start - chain->recent_offset; /* from the start of the buffer at `index` */

	if (unlikely(start < chain->recent_offset)) {
		index = chain->first;
		skip = start;
	}
	for (;;) {
		const struct buffer *buffer = &queue->buffers[index];
		struct ram_run run;

		allowance->steps--;
		if (skip >= buffer->size) {
			skip -= buffer->size;
			index = buffer->next;
			continue;
		}
		run = (struct ram_run){ buffer->start + skip, min(buffer->size - skip, left) };
		if (direction == TO_GUEST)
			arch_copy(map(device, run, VIEW_WRITE, allowance), area + copied, run.size);
		else
			arch_copy(area + copied, map(device, run, VIEW_READ, allowance), run.size);
		left -= run.size;
		if (!left || unlikely(allowance->steps <= 0)) {
			chain->recent = index;
			chain->recent_offset = start + copied - skip;
			copied += run.size;
			break;
		}
		copied += run.size;
		index = buffer->next;
		skip = 0;
	}

	allowance->bytes -= copied;
	if (direction == TO_GUEST)
		queue->bytes_in += copied;
	else
		queue->bytes_out += copied;
	return copied;
}
