/* SPDX-License-Identifier: BSD-2-Clause */
#include <features/virtio/chain.h>
#include <features/virtio/data_call.h>
#include <features/virtio/take.h>

/* One TAKE. */
struct taking {
	struct bulkhead_virtio_chain *next, *end; /* the part of the list that is still free */
	u64 data, data_end; /* likewise for the bytes, as offsets in the area */
	struct allowance allowance;
};

/* What looking for a queue's next chain comes to, if not to the index of its head. */
enum {
	HEAD_LATER = -1, /* there may be one, which this call cannot take */
	HEAD_NONE = -2, /* the root will be told when there is one */
	HEAD_FAULT = -3,
};

void virtio_pending(struct vcpu *self)
{
	u64 cell = self->x[1];

	call_return(
		self,
		accept_with(cell < BULKHEAD_MAX_CELLS ? atomic_swap(&virtio_news[cell].bits, 0) : 0,
			    0));
}

static ALWAYS_INLINE bool is_full(const struct taking *taking)
{
	return taking->next == taking->end || allowance_is_spent(&taking->allowance);
}

/* The oldest chain in flight that the back end has not had since the last DETACH. */
static COLD int find_forgotten(struct queue *queue)
{
	u64 oldest = queue->tickets;
	int found = HEAD_LATER;

	for (u32 head = 0; head < queue->size; head++) {
		u64 ticket = queue->chains[head].ticket;

		if (ticket > queue->handed && ticket <= oldest) {
			oldest = ticket;
			found = head;
		}
	}
	queue->handed = oldest;
	return found;
}

/* Returns how many chains wait in the guest's ring. */
static ALWAYS_INLINE u16 read_available(struct queue *queue)
{
	/* The heads, the descriptors and the bytes must be read after the index that covers them. */
	queue->offered = __atomic_load_n(&queue->available->index, __ATOMIC_ACQUIRE);
	return queue->offered - queue->taken;
}

/* Asks to be told of the next chain, and looks whether that has come already. */
static ALWAYS_INLINE u16 arm(struct virtio_device *device, u32 number, struct queue *queue)
{
	atomic_set_bits(&device->armed, BIT(number));
	if (device->features & BULKHEAD_VIRTIO_F_EVENT_IDX)
		write_once(queue->available_event, queue->taken);
	/* The guest does the reverse, so either it sees the request, or this sees its chain. */
	dmb(ish);
	return read_available(queue);
}

static COLD int fail(struct vcpu *self, struct virtio_device *device, u32 number, u32 kind,
		     u64 value)
{
	device_fail(self, device, (struct bulkhead_virtio_fault){ kind, number, value });
	return HEAD_FAULT;
}

/* Takes the next chain from the guest's ring. */
static ALWAYS_INLINE int take_new(struct vcpu *self, struct virtio_device *device, u32 number,
				  struct queue *queue, struct taking *taking)
{
	struct chain_fault fault;
	u32 head;

	if (queue->taken == queue->offered) {
		u16 waiting = read_available(queue) ?: arm(device, number, queue);

		if (!waiting)
			return HEAD_NONE;
		if (unlikely(waiting > queue->size))
			return fail(self, device, number, BULKHEAD_VIRTIO_FAULT_OVERRUN, waiting);
	}
	if (unlikely(is_full(taking)))
		return HEAD_LATER;
	/* A descriptor is read only once, so there must be room for the chain before it is seen. */
	if (unlikely(queue->free_count < device->longest_chain)) {
		device->starved |= BIT(number);
		return HEAD_NONE;
	}

	head = ring_load(&queue->available->heads[queue->taken & (queue->size - 1)]);
	if (unlikely(head >= queue->size))
		return fail(self, device, number, BULKHEAD_VIRTIO_FAULT_INDEX, head);
	if (unlikely(queue->chains[head].ticket))
		return fail(self, device, number, BULKHEAD_VIRTIO_FAULT_IN_FLIGHT, head);
	fault = chain_read(device, queue, head, &taking->allowance);
	if (unlikely(fault.kind))
		return fail(self, device, number, fault.kind, fault.value);

	queue->taken++;
	queue->chains[head].ticket = queue->handed = ++queue->tickets;
	if (unlikely(++queue->depth > queue->max_depth))
		queue->max_depth = queue->depth;
	return head;
}

/* Adds a chain to the list, with as many of its readable bytes as there is room for. */
static ALWAYS_INLINE void hand_out(struct virtio_device *device, u32 number, struct queue *queue,
				   u32 head, u32 flags, struct taking *taking)
{
	struct bulkhead_virtio_chain *entry = taking->next++;
	struct chain *chain = &queue->chains[head];
	u64 size = min(chain->readable, taking->data_end - taking->data);
	u32 copied = 0;

	entry->queue = number;
	entry->id = head;
	entry->flags = flags;
	entry->readable = chain->readable;
	entry->writable = chain->writable;
	entry->data = taking->data;
	if (size) {
		copied = chain_copy(device, queue, chain, FROM_GUEST, range(0, size),
				    view_area_at(taking->data), &taking->allowance);
		taking->data += (copied + BULKHEAD_VIRTIO_ALIGN - 1) & -BULKHEAD_VIRTIO_ALIGN;
	}
	entry->copied = copied;
	taking->allowance.steps--;
	if (unlikely(copied < chain->readable))
		taking->allowance.steps = 0;
}

/* Returns why it has stopped. */
static ALWAYS_INLINE int take_from(struct vcpu *self, struct virtio_device *device, u32 number,
				   struct taking *taking)
{
	struct queue *queue = &device->queues[number];

	for (;;) {
		u32 flags = 0;
		int head;

		if (likely(queue->handed == queue->tickets)) {
			head = take_new(self, device, number, queue, taking);
		} else if (is_full(taking)) {
			head = HEAD_LATER;
		} else {
			head = find_forgotten(queue);
			flags = BULKHEAD_VIRTIO_AGAIN;
			taking->allowance.steps -= queue->size;
		}
		if (head < 0)
			return head;
		hand_out(device, number, queue, head, flags, taking);
	}
}

void virtio_take(struct vcpu *self)
{
	struct virtio_device *device = data_call_begin(self, sizeof(struct bulkhead_virtio_chain));
	struct bulkhead_virtio_chain *list;
	u64 data = self->x[5], size = self->x[6], more = 0;
	struct taking taking;

	if (unlikely(!device))
		return;
	if (unlikely(data % BULKHEAD_VIRTIO_ALIGN || !view_area_has(&device->view, data, size))) {
		data_call_end(device);
		call_return(self, refuse(BULKHEAD_REFUSED_VIRTIO_AREA, data, size));
		return;
	}
	list = view_area_at(self->x[3]);
	/* Each chain's bytes are padded, so the room for them must end where a padding does. */
	taking = (struct taking){ list,
				  list + self->x[4],
				  data,
				  data + (size & -BULKHEAD_VIRTIO_ALIGN),
				  { BULKHEAD_VIRTIO_CALL_STEPS, BULKHEAD_VIRTIO_CALL_BYTES } };

	for_each_bit(number, self->x[7] & device->ready) {
		int end = take_from(self, device, number, &taking);

		if (unlikely(end == HEAD_FAULT)) {
			more = 0;
			break;
		}
		if (end == HEAD_LATER)
			more |= BIT(number);
	}
	data_call_end(device);
	call_return(self, accept_with(taking.next - list, more));
}
