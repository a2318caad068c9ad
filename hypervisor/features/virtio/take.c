/* SPDX-License-Identifier: BSD-2-Clause */
#include <features/virtio/chain.h>
#include <features/virtio/data_call.h>
#include <features/virtio/take.h>

/* One TAKE. */
struct taking {
	struct bulkhead_virtio_chain *next; /* the first entry of the list that is free */
	u64 entries; /* how many are */
	u64 data, data_end; /* the room for bytes that is free, as offsets in the area */
	u64 more; /* a bit for each queue that may have chains which this call cannot take */
};

void virtio_pending(struct vcpu *self)
{
	u64 cell = self->x[1];
	u32 news = cell < BULKHEAD_MAX_CELLS ? atomic_swap(&virtio_news[cell].bits, 0) : 0;

	call_return(self, accept_with(news, 0));
}

static ALWAYS_INLINE bool is_full(const struct virtio_device *device, const struct taking *taking)
{
	return !taking->entries || device->allowance <= 0;
}

/* Adds a chain to the list, with as many of its readable bytes as there is room for. */
static ALWAYS_INLINE void hand_out(struct virtio_device *device, struct queue *queue, u64 head,
				   u32 flags, struct taking *taking)
{
	struct bulkhead_virtio_chain *entry = taking->next++;
	struct chain *chain = &queue->chains[head];
	u64 size = min(chain->readable, taking->data_end - taking->data), copied = 0;

	*entry = (struct bulkhead_virtio_chain){ queue->number,	  head,
						 flags,		  chain->readable,
						 chain->writable, taking->data };
	taking->entries--;
	device->allowance -= STEP_COST;
	if (size && likely(device->allowance > 0)) {
		copied = chain_fetch(device, queue, chain, range(0, size),
				     view_area_at(taking->data));
		entry->copied = copied;
		taking->data += (copied + BULKHEAD_VIRTIO_ALIGN - 1) & -BULKHEAD_VIRTIO_ALIGN;
	}
	if (unlikely(copied < chain->readable))
		device->allowance = 0;
}

/* Hands out the chains in flight that the back end has not had since the last DETACH, oldest first. */
static COLD void take_again(struct virtio_device *device, struct queue *queue,
			    struct taking *taking)
{
	while (queue->handed != queue->tickets && !is_full(device, taking)) {
		u64 oldest = queue->tickets, found = queue->size;

		for (u64 head = 0; head < queue->size; head++) {
			u64 ticket = queue->chains[head].ticket;

			if (ticket > queue->handed && ticket <= oldest) {
				oldest = ticket;
				found = head;
			}
		}
		queue->handed = oldest;
		if (found < queue->size)
			hand_out(device, queue, found, BULKHEAD_VIRTIO_AGAIN, taking);
		/* Looking at a ticket is less than an eighth of a step's work. */
		device->allowance -= queue->size * STEP_COST / 8;
	}
}

/* Returns how many chains wait in the guest's ring. */
static ALWAYS_INLINE u16 read_available(struct queue *queue)
{
	/* The heads, the descriptors and the bytes must be read after the index that covers them. */
	queue->offered = __atomic_load_n(&queue->available->index, __ATOMIC_ACQUIRE);
	return queue->offered - queue->taken;
}

/* Asks to be told of the next chain, and looks whether that has come already. */
static ALWAYS_INLINE u16 arm(struct virtio_device *device, struct queue *queue)
{
	write_once(&device->armed[queue->number], true);
	if (device->features & BULKHEAD_VIRTIO_F_EVENT_IDX)
		write_once(queue->available_event, queue->taken);
	/* The guest does the reverse, so either it sees the request, or this sees its chain. */
	dmb(ish);
	return read_available(queue);
}

/* Takes the next chain from the guest's ring, which has one. */
static ALWAYS_INLINE struct chain_fault take_one(struct virtio_device *device, struct queue *queue,
						 struct taking *taking)
{
	u64 head = ring_load(&queue->available->heads[queue->taken & (queue->size - 1)]);
	struct chain_fault fault;
	struct chain *chain;

	if (unlikely(head >= queue->size))
		return FAULT(INDEX, head);
	chain = &queue->chains[head];
	if (unlikely(chain->ticket))
		return FAULT(IN_FLIGHT, head);
	fault = chain_read(device, queue, &queue->descriptors[head], chain);
	if (unlikely(fault.kind))
		return fault;

	queue->taken++;
	chain->ticket = queue->handed = ++queue->tickets;
	if (unlikely(++queue->depth > queue->max_depth))
		queue->max_depth = queue->depth;
	hand_out(device, queue, head, 0, taking);
	return FAULT(NONE, 0);
}

static ALWAYS_INLINE struct chain_fault take_from(struct virtio_device *device, struct queue *queue,
						  struct taking *taking)
{
	if (unlikely(queue->handed != queue->tickets)) {
		take_again(device, queue, taking);
		if (queue->handed != queue->tickets) {
			taking->more |= queue->bit;
			return FAULT(NONE, 0);
		}
	}
	for (;;) {
		struct chain_fault fault;

		if (queue->taken == queue->offered) {
			u16 waiting = read_available(queue) ?: arm(device, queue);

			if (!waiting)
				break;
			if (unlikely(waiting > queue->size))
				return FAULT(OVERRUN, waiting);
		}
		if (unlikely(is_full(device, taking))) {
			taking->more |= queue->bit;
			break;
		}
		/* A descriptor is read only once, so there must be room before the chain is seen. */
		if (unlikely(queue->free_count < device->longest_chain)) {
			device->starved |= queue->bit;
			break;
		}
		fault = take_one(device, queue, taking);
		if (unlikely(fault.kind))
			return fault;
	}
	return FAULT(NONE, 0);
}

void virtio_take(struct vcpu *self)
{
	struct virtio_device *device = data_call_begin(self, sizeof(struct bulkhead_virtio_chain));
	u64 data = self->x[5], size = self->x[6];
	struct taking taking;

	if (unlikely(!device))
		return;
	if (!fits_area(device, data, BULKHEAD_VIRTIO_ALIGN, size, 1)) {
		data_call_end(device);
		call_return(self, refuse(BULKHEAD_REFUSED_VIRTIO_AREA, data, size));
		return;
	}
	/* Each chain's bytes are padded, so the room for them must end where a padding does. */
	taking = (struct taking){ view_area_at(self->x[3]), self->x[4], data,
				  data + (size & -BULKHEAD_VIRTIO_ALIGN) };

	for_each_bit(number, self->x[7] & device->ready) {
		struct queue *queue = device_queue(device, number);
		struct chain_fault fault = take_from(device, queue, &taking);

		if (unlikely(fault.kind)) {
			device_fail(self, device,
				    (struct bulkhead_virtio_fault){ fault.kind, queue->number,
								    fault.value });
			taking.more = 0;
			break;
		}
	}
	data_call_end(device);
	call_return(self, accept_with(self->x[4] - taking.entries, taking.more));
}
