/* SPDX-License-Identifier: BSD-2-Clause */
#include <features/virtio/chain.h>
#include <features/virtio/complete.h>
#include <features/virtio/data_call.h>

enum piece_result {
	PIECE_DONE,
	PIECE_BEGUN,
	PIECE_BAD,
	PIECE_STALE,
};

/* Moves a used ring's index on. Returns whether the guest has asked for an interrupt. */
static ALWAYS_INLINE bool publish_queue(const struct virtio_device *device, struct queue *queue)
{
	u16 old = queue->published, new = queue->finished;

	queue->published = new;
	/* All copies and the elements come before the index that gives the buffers back. */
	__atomic_store_n(&queue->used->index, new, __ATOMIC_RELEASE);
	/* The guest does the reverse, so either it sees the index, or this sees its request. */
	dmb(ish);
	if (device->features & BULKHEAD_VIRTIO_F_EVENT_IDX) {
		u16 used_event = ring_load(&queue->available->heads[queue->size]);

		return (u16)(used_event - old) < (u16)(new - old);
	}
	return !(ring_load(&queue->available->flags) & AVAILABLE_F_NO_INTERRUPT);
}

static ALWAYS_INLINE void publish(struct vcpu *self, struct virtio_device *device)
{
	u32 queues = device->unpublished;
	bool wanted = false;

	device->unpublished = 0;
	for_each_bit(number, queues)
		wanted |= publish_queue(device, device_queue(device, number));
	if (unlikely(device->starved & queues)) {
		device->starved &= ~queues;
		device_tell_root(device, device->notified);
	}
	if (wanted) {
		device->interrupts++;
		device_interrupt(self, device, INTERRUPT_USED_BUFFER);
	}
}

COLD void complete_abandoned_list(struct vcpu *self, struct virtio_device *device)
{
	if (!device->running || !device->unpublished)
		return;
	view_enter(&device->view);
	publish(self, device);
	view_leave(&device->view);
}

static ALWAYS_INLINE void finish(struct queue *queue, struct chain *chain, u32 head, u32 written)
{
	struct used_element *element =
		&queue->used->elements[queue->finished++ & (queue->size - 1)];

	*element = (struct used_element){ head, written };
	chain_release(queue, chain);
	queue->depth--;
	queue->requests++;
}

/* The root may change a piece meanwhile, so each field is read once. */
static ALWAYS_INLINE enum piece_result do_piece(struct virtio_device *device,
						struct bulkhead_virtio_piece *piece)
{
	u32 number = read_once(&piece->queue), head = read_once(&piece->id);
	u32 action = read_once(&piece->action), written = read_once(&piece->written);
	struct range bytes = range(read_once(&piece->start), read_once(&piece->size));
	u64 data = read_once(&piece->data);
	bool fetches = action == BULKHEAD_VIRTIO_FETCH;
	struct queue *queue;
	struct chain *chain;

	if (unlikely(number >= BULKHEAD_VIRTIO_MAX_QUEUES || action > BULKHEAD_VIRTIO_FETCH))
		return PIECE_BAD;
	queue = device_queue(device, number);
	/* A queue that is not ready has a size of 0. */
	if (unlikely(head >= queue->size)) {
		if (!(device->retired & BIT(number)))
			return PIECE_BAD;
		return fetches ? PIECE_STALE : PIECE_DONE;
	}
	chain = &queue->chains[head];
	/* The ticket of a chain that is not in flight, 0, wraps round. */
	if (unlikely(chain->ticket - 1 >= queue->handed ||
		     range_end(bytes) > (fetches ? chain->readable : chain->writable) ||
		     data + bytes.size > device->view.area_size))
		return PIECE_BAD;
	if (unlikely(written > chain->writable) && action == BULKHEAD_VIRTIO_FINISH)
		return PIECE_BAD;

	if (bytes.size) {
		u8 *area = view_area_at(data);
		u64 copied =
			unlikely(fetches) ?
				chain_fetch(device, queue, chain, bytes, area) :
				chain_store(device, queue, chain,
					    range(chain->readable + bytes.base, bytes.size), area);

		if (unlikely(copied < bytes.size)) {
			piece->start = bytes.base + copied;
			piece->size = bytes.size - copied;
			piece->data = data + copied;
			return PIECE_BEGUN;
		}
	}
	if (action == BULKHEAD_VIRTIO_FINISH) {
		finish(queue, chain, head, written);
		device->unpublished |= queue->bit;
	}
	return PIECE_DONE;
}

void virtio_complete(struct vcpu *self)
{
	struct virtio_device *device = data_call_begin(self, sizeof(struct bulkhead_virtio_piece));
	enum piece_result result = PIECE_DONE;
	struct bulkhead_virtio_piece *list;
	u64 done = 0, count = self->x[4];

	if (unlikely(!device))
		return;
	list = view_area_at(self->x[3]);
	while (done < count && device->allowance > 0) {
		result = do_piece(device, &list[done]);
		if (unlikely(result != PIECE_DONE))
			break;
		device->allowance -= STEP_COST;
		done++;
	}
	/* A packet may fill several chains, and a driver expects to find them all at once. */
	if (likely(done == count) || result >= PIECE_BAD)
		publish(self, device);
	if (unlikely(result == PIECE_BAD))
		call_return(self, refuse(BULKHEAD_REFUSED_VIRTIO_PIECE, done, 0));
	else if (unlikely(result == PIECE_STALE))
		call_return(self,
			    refuse(BULKHEAD_REFUSED_VIRTIO_STALE, device->epoch, device->status));
	else
		call_return(self, accept_with(done, 0));
	data_call_end(device);
}
