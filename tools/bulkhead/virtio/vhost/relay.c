// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/vhost/relay.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "virtio/net/packet.h"

#define CACHE_LINE 64
/* No back end fills more of one receive buffer. */
#define MOST_RECEIVED (68 * KIB)
/* The pages of a larger request go back to Linux when it ends. */
#define MOST_KEPT (4 * MIB)
#define LARGEST_PAGE (64 * KIB)

_Static_assert(MOST_MERGED <= RECEIVE_BUFFERS_WANTED, "so many buffers are kept on offer");

static uint32_t all_queues(const struct device_type *type)
{
	return (uint32_t)BIT(type->rings) - 1;
}

struct relay *relay_open(struct device *device, const struct device_type *type,
			 const struct terms *terms, struct error *error)
{
	struct relay *relay = calloc(1, sizeof(*relay));

	if (!relay) {
		fail(error, "out of memory");
		return NULL;
	}
	relay->device = device;
	relay->type = type;
	relay->terms = terms;
	relay->unasked = all_queues(type);
	if (!rings_open(&relay->rings, type->rings, device->queue_size * type->descriptors,
			type->buffer_bytes, error)) {
		free(relay);
		return NULL;
	}
	for (unsigned int index = 0; index < type->rings; index++) {
		relay->queues[index].arena.size = type->buffer_bytes;
		if (!device_watch(device, relay->rings.ring[index].call, EVENT_BACK_END, error)) {
			relay_close(relay);
			return NULL;
		}
	}
	return relay;
}

void relay_close(struct relay *relay)
{
	for (unsigned int index = 0; index < relay->rings.count; index++)
		device_unwatch(relay->device, relay->rings.ring[index].call);
	rings_close(&relay->rings);
	free(relay);
}

/* A slot's memory holds its readable bytes, and then its writable ones. */
static uint64_t writable_start(const struct slot *slot)
{
	return align_up(slot->readable, CACHE_LINE);
}

static uint64_t memory_size(const struct slot *slot)
{
	return writable_start(slot) + slot->writable;
}

static uint8_t *memory_of(const struct relay *relay, const struct slot *slot)
{
	return relay->rings.ring[slot->request.chain.queue].buffers + slot->offset;
}

static uint32_t head_size(uint32_t readable)
{
	return (uint32_t)min_u64(readable, HEAD_SIZE);
}

static bool read_request(struct request *request, struct lane *lane,
			 const struct bulkhead_virtio_chain *chain)
{
	const uint8_t *head = lane_read(lane, chain, 0, head_size(chain->readable));

	*request = (struct request){ .chain = *chain };
	if (head)
		memcpy(request->head, head, head_size(chain->readable));
	return head;
}

static void refuse(struct lane *lane, const struct device_type *type, const struct terms *terms,
		   const struct request *request)
{
	if (type->refuse)
		type->refuse(lane, request, terms);
	else
		lane_return(lane, &request->chain, 0);
}

bool relay_refuse_all(struct lane *lane, const struct device_type *type, const struct terms *terms)
{
	uint32_t queues = 0;
	struct request request;
	struct taken taken;

	/* Buffers to receive into are left alone: the guest would only post them again. */
	for (unsigned int index = 0; index < type->rings; index++)
		queues |= type->roles[index] == QUEUE_RECEIVE ? 0 : BIT(index);
	taken = lane_take(lane, queues, LANE_CHAINS);
	for (unsigned int index = 0; index < taken.count; index++) {
		if (read_request(&request, lane, &taken.chains[index]))
			refuse(lane, type, terms, &request);
	}
	lane_flush(lane);
	return taken.more;
}

static bool merges_buffers(const struct relay *relay)
{
	return relay->type->id == VIRTIO_ID_NET &&
	       relay->terms->features & BIT(VIRTIO_NET_F_MRG_RXBUF);
}

/* A back end waits until a packet fits into the buffers on offer, and no more of them will come. */
static void report_if_too_small(const struct relay *relay, uint32_t buffer_size)
{
	const uint64_t segmentation = BIT(VIRTIO_NET_F_GUEST_TSO4) | BIT(VIRTIO_NET_F_GUEST_TSO6);

	if (merges_buffers(relay) && relay->terms->features & segmentation &&
	    buffer_size * MOST_MERGED < NET_PACKET_SIZE)
		device_report(
			relay->device,
			"the guest's receive buffers of %u bytes are too small for vhost; use a net device with vhost = false",
			buffer_size);
}

/* Sets the slot's sizes, and returns whether the back end may have it. */
static bool check(const struct relay *relay, struct slot *slot)
{
	const struct device_type *type = relay->type;
	const struct bulkhead_virtio_chain *chain = &slot->request.chain;
	const enum queue_role role = type->roles[chain->queue];

	if (role == QUEUE_RECEIVE) {
		slot->readable = 0;
		slot->writable = (uint32_t)min_u64(chain->writable, MOST_RECEIVED);
		report_if_too_small(relay, slot->writable);
		return slot->writable && slot->writable >= type->header_size;
	}
	slot->readable = chain->readable;
	slot->writable = role == QUEUE_REQUESTS ? chain->writable : 0;
	return slot->readable && memory_size(slot) <= type->buffer_bytes &&
	       type->accepts(&slot->request, relay->terms);
}

/* The back end may carry requests out in any order, and after a crash does some a second time. */
static bool follows_a_write(const struct relay *relay, const struct slot *slot)
{
	const struct relayed_queue *queue = &relay->queues[slot->request.chain.queue];
	unsigned int left = slot->request.changes.size ? queue->offered : 0;

	for (const struct slot *other = queue->slots; left; other++) {
		if (other->state != SLOT_OFFERED)
			continue;
		if (extents_overlap(other->request.changes, slot->request.changes))
			return true;
		left--;
	}
	return false;
}

/* The writable bytes are cleared, since a back end may report more than it wrote. */
static bool fill(const struct relay *relay, struct lane *lane, const struct slot *slot)
{
	uint8_t *memory = memory_of(relay, slot);
	uint32_t done = head_size(slot->readable);

	memcpy(memory, slot->request.head, done);
	while (done < slot->readable) {
		const uint32_t size = (uint32_t)min_u64(slot->readable - done, LANE_TRANSFER);
		const uint8_t *data = lane_read(lane, &slot->request.chain, done, size);

		if (!data)
			return false;
		memcpy(memory + done, data, size);
		done += size;
	}
	memset(memory + writable_start(slot), 0, slot->writable);
	if (relay->type->id == VIRTIO_ID_BLOCK)
		memory[memory_size(slot) - 1] = VIRTIO_BLK_S_IOERR;
	return true;
}

/* Back ends for disks expect the header and the status in descriptors of their own. */
static void describe(struct relay *relay, const struct slot *slot)
{
	const bool is_disk = relay->type->id == VIRTIO_ID_BLOCK;
	const uint32_t header = is_disk ? BLOCK_HEADER_SIZE : 0, status = is_disk;
	const uint64_t start = rings_address(&relay->rings, memory_of(relay, slot));
	const struct vring_desc parts[] = {
		{ start, header, 0, 0 },
		{ start + header, slot->readable - header, 0, 0 },
		{ start + writable_start(slot), slot->writable - status, VRING_DESC_F_WRITE, 0 },
		{ start + memory_size(slot) - status, status, VRING_DESC_F_WRITE, 0 },
	};
	struct ring *ring = &relay->rings.ring[slot->request.chain.queue];
	const uint16_t head = (uint16_t)(slot->request.chain.id * relay->type->descriptors);
	uint16_t next = head;

	for (size_t index = 0; index < ARRAY_SIZE(parts); index++) {
		if (!parts[index].len)
			continue;
		if (next != head) {
			ring->vring.desc[next - 1].flags |= VRING_DESC_F_NEXT;
			ring->vring.desc[next - 1].next = next;
		}
		ring->vring.desc[next++] = parts[index];
	}
	ring_offer(ring, head);
}

static void offer_waiting(struct relay *relay, struct lane *lane, struct relayed_queue *queue)
{
	while (queue->waiting_count) {
		struct slot *slot = &queue->slots[queue->waiting[queue->first_waiting]];

		if (follows_a_write(relay, slot) ||
		    !arena_allocate(&queue->arena, (uint32_t)memory_size(slot), &slot->offset))
			return;
		if (!fill(relay, lane, slot)) {
			arena_free(&queue->arena, slot->offset, (uint32_t)memory_size(slot));
			return;
		}
		describe(relay, slot);
		slot->state = SLOT_OFFERED;
		relay->has_offered = true;
		queue->offered++;
		queue->first_waiting = (queue->first_waiting + 1) % MOST_RING_SIZE;
		queue->waiting_count--;
	}
}

static void admit(struct relay *relay, struct lane *lane, const struct bulkhead_virtio_chain *chain)
{
	struct relayed_queue *queue = &relay->queues[chain->queue];
	struct slot *slot = &queue->slots[chain->id];

	if (slot->state != SLOT_FREE || !read_request(&slot->request, lane, chain))
		return;
	if (!check(relay, slot)) {
		refuse(lane, relay->type, relay->terms, &slot->request);
		return;
	}
	slot->state = SLOT_WAITING;
	queue->waiting[(queue->first_waiting + queue->waiting_count++) % MOST_RING_SIZE] =
		chain->id;
	if (queue->waiting_count == 1)
		offer_waiting(relay, lane, queue);
	/* If it has to wait, the next take overwrites what was copied with it. */
	slot->request.chain.copied = 0;
}

static uint32_t queues_to_ask(const struct relay *relay)
{
	uint32_t queues = relay->unasked;

	for (unsigned int index = 0; index < relay->rings.count; index++) {
		const struct relayed_queue *queue = &relay->queues[index];

		if (queue->waiting_count || (relay->type->roles[index] == QUEUE_RECEIVE &&
					     queue->offered >= RECEIVE_BUFFERS_WANTED))
			queues &= (uint32_t)~BIT(index);
	}
	return queues;
}

bool relay_forward(struct relay *relay, struct lane *lane, bool notified)
{
	struct taken taken;
	uint32_t queues;

	for (unsigned int index = 0; index < relay->rings.count; index++)
		offer_waiting(relay, lane, &relay->queues[index]);

	if (notified)
		relay->unasked = all_queues(relay->type);
	queues = queues_to_ask(relay);
	taken = lane_take(lane, queues, LANE_CHAINS);
	relay->unasked = (relay->unasked & ~queues) | taken.more;
	for (unsigned int index = 0; index < taken.count; index++)
		admit(relay, lane, &taken.chains[index]);

	for (unsigned int index = 0; index < relay->rings.count; index++)
		ring_kick(&relay->rings.ring[index]);
	lane_flush(lane);
	return queues_to_ask(relay);
}

static void release(struct relay *relay, struct relayed_queue *queue, struct slot *slot)
{
	const uint64_t start = align_up(slot->offset, LARGEST_PAGE);
	const uint64_t end = (slot->offset + memory_size(slot)) / LARGEST_PAGE * LARGEST_PAGE;

	if (memory_size(slot) > MOST_KEPT)
		madvise(memory_of(relay, slot) - slot->offset + start, end - start, MADV_REMOVE);
	arena_free(&queue->arena, slot->offset, (uint32_t)memory_size(slot));
	slot->state = SLOT_FREE;
	queue->offered--;
}

/* Stores an answer in the guest's buffers, and completes the chain too if `finish` is set. */
static void copy_answer(struct lane *lane, const struct bulkhead_virtio_chain *chain,
			struct bytes answer, bool finish)
{
	uint32_t done = 0;

	do {
		const uint32_t size = (uint32_t)min_u64(answer.size - done, LANE_TRANSFER);
		const struct bytes piece = {
			memcpy(lane_reserve(lane, size), answer.data + done, size), size
		};

		if (finish && done + size == answer.size)
			lane_finish(lane, chain, done, piece, done + size);
		else
			lane_store(lane, chain, done, piece);
		done += size;
	} while (done < answer.size);
}

/* Over how many buffers the packet that starts in this one is spread. */
static unsigned int buffers_of_packet(const struct relay *relay, struct bytes first)
{
	struct virtio_net_hdr_v1 header;

	if (!merges_buffers(relay) || first.size < sizeof(header))
		return 1;
	memcpy(&header, first.data, sizeof(header));
	return header.num_buffers ? header.num_buffers : 1;
}

/* The guest must see all the buffers of a packet at once, so they get a call of their own. */
static void finish_merged(struct relayed_queue *queue, struct lane *lane, uint16_t index)
{
	lane_flush(lane);
	for (unsigned int part = 0; part < queue->merged_count; part++) {
		const struct bulkhead_virtio_chain chain = {
			.queue = index, .id = (uint16_t)queue->merged[part].id
		};

		lane_return(lane, &chain, queue->merged[part].len);
	}
	lane_flush(lane);
	queue->merged_count = 0;
}

static void complete(struct relay *relay, struct lane *lane, struct slot *slot, uint32_t reported)
{
	const struct bulkhead_virtio_chain *chain = &slot->request.chain;
	struct relayed_queue *queue = &relay->queues[chain->queue];
	struct bytes answer = { memory_of(relay, slot) + writable_start(slot), slot->writable };

	if (relay->type->answer_size)
		reported = relay->type->answer_size(answer);
	answer.size = min_u64(answer.size, reported);
	if (!queue->merged_count)
		queue->merged_total = buffers_of_packet(relay, answer);

	if (queue->merged_total == 1) {
		copy_answer(lane, chain, answer, true);
	} else if (queue->merged_total > MOST_MERGED) {
		/* The packet is dropped, and its buffers go back empty. */
		lane_return(lane, chain, 0);
		queue->merged_count = (queue->merged_count + 1) % queue->merged_total;
	} else {
		copy_answer(lane, chain, answer, false);
		queue->merged[queue->merged_count++] =
			(struct vring_used_elem){ chain->id, (uint32_t)answer.size };
		if (queue->merged_count == queue->merged_total)
			finish_merged(queue, lane, chain->queue);
	}
	release(relay, queue, slot);
}

static bool collect_from(struct relay *relay, struct lane *lane, unsigned int index,
			 struct error *error)
{
	const unsigned int descriptors = relay->type->descriptors;
	struct relayed_queue *queue = &relay->queues[index];
	struct ring *ring = &relay->rings.ring[index];
	unsigned int count = ring_used_count(ring);

	if (count > queue->offered)
		return fail(error, "its back end has returned %u requests of %u", count,
			    queue->offered);
	while (count--) {
		const struct vring_used_elem used = ring_pop_used(ring);

		if (used.id >= ring->vring.num || used.id % descriptors ||
		    queue->slots[used.id / descriptors].state != SLOT_OFFERED)
			return fail(error,
				    "its back end has returned a request that it did not have");
		complete(relay, lane, &queue->slots[used.id / descriptors], used.len);
	}
	return true;
}

bool relay_collect(struct relay *relay, struct lane *lane, struct error *error)
{
	for (unsigned int index = 0; index < relay->rings.count; index++) {
		if (!collect_from(relay, lane, index, error))
			return false;
	}
	return true;
}
