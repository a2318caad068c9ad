// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/lane.h"

#include <assert.h>

void lane_init(struct lane *lane, struct port *port, unsigned int index)
{
	*lane = (struct lane){ .port = port, .memory = (struct lane_memory *)port->area + index };
}

static uint32_t offset_in_area(const struct lane *lane, const void *address)
{
	return (uint32_t)((const uint8_t *)address - lane->port->area);
}

/* Carries out the pieces that have been gathered, and then takes from `queues`, if any. */
static bool transfer(struct lane *lane, uint32_t queues, unsigned int count, struct taken *taken)
{
	struct bulkhead_virtio_transfer call = {
		.epoch = lane->epoch,
		.pieces = offset_in_area(lane, lane->memory->pieces),
		.piece_count = lane->pieces,
		.queues = queues,
		.chains = offset_in_area(lane, lane->memory->chains),
		.chain_count = count,
		.data = offset_in_area(lane, lane->memory->taken),
		.data_size = sizeof(lane->memory->taken),
	};

	lane->pieces = 0;
	if (!lane->epoch || ((call.piece_count || queues) && !port_transfer(lane->port, &call)))
		return false;
	*taken = (struct taken){ lane->memory->chains, call.taken, call.more };
	return true;
}

struct taken lane_take(struct lane *lane, uint32_t queues, unsigned int count)
{
	struct taken taken = { 0 };

	transfer(lane, queues, count, &taken);
	return taken;
}

bool lane_flush(struct lane *lane)
{
	struct taken none;

	return transfer(lane, 0, 0, &none);
}

uint8_t *lane_reserve(struct lane *lane, uint32_t size)
{
	uint8_t *room;

	assert(size <= LANE_TRANSFER);
	if (size > LANE_TRANSFER - lane->reserved)
		lane_flush(lane);
	if (!lane->pieces)
		lane->reserved = 0;

	room = lane->memory->transfer + lane->reserved;
	lane_shorten(lane, room, size);
	return room;
}

void lane_shorten(struct lane *lane, const uint8_t *reservation, uint32_t size)
{
	lane->reserved = (uint32_t)(reservation - lane->memory->transfer) +
			 (uint32_t)align_up(size, BULKHEAD_VIRTIO_ALIGN);
}

static void gather(struct lane *lane, enum bulkhead_virtio_action action,
		   const struct bulkhead_virtio_chain *chain, uint32_t start, struct bytes data,
		   uint32_t written)
{
	if (lane->pieces == LANE_PIECES)
		lane_flush(lane);
	lane->memory->pieces[lane->pieces++] = (struct bulkhead_virtio_piece){
		.queue = chain->queue,
		.id = chain->id,
		.action = action,
		.start = start,
		.size = (uint32_t)data.size,
		.data = data.size ? offset_in_area(lane, data.data) : 0,
		.written = written,
	};
}

const uint8_t *lane_read(struct lane *lane, const struct bulkhead_virtio_chain *chain,
			 uint32_t start, uint32_t size)
{
	const uint32_t at_hand = start < chain->copied ? chain->copied - start : 0;
	const uint8_t *copied = lane->port->area + chain->data + (at_hand ? start : 0);
	uint8_t *room;

	if (size <= at_hand)
		return copied;

	room = lane_reserve(lane, size);
	memcpy(room, copied, at_hand);
	gather(lane, BULKHEAD_VIRTIO_FETCH, chain, start + at_hand,
	       (struct bytes){ room + at_hand, size - at_hand }, 0);
	return lane_flush(lane) ? room : NULL;
}

void lane_store(struct lane *lane, const struct bulkhead_virtio_chain *chain, uint32_t start,
		struct bytes data)
{
	gather(lane, BULKHEAD_VIRTIO_STORE, chain, start, data, 0);
}

void lane_finish(struct lane *lane, const struct bulkhead_virtio_chain *chain, uint32_t start,
		 struct bytes data, uint32_t written)
{
	gather(lane, BULKHEAD_VIRTIO_FINISH, chain, start, data, written);
}

void lane_return(struct lane *lane, const struct bulkhead_virtio_chain *chain, uint32_t written)
{
	lane_finish(lane, chain, 0, (struct bytes){ 0 }, written);
}
