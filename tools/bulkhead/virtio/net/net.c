// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/net/net.h"

#include <errno.h>
#include <unistd.h>

#include "virtio/net/packet.h"
#include "virtio/net/tap.h"

#define PACKETS_PER_STEP 64
#define MOST_BUFFERS (RECEIVE_BUFFERS_WANTED + LANE_CHAINS)

struct card {
	uint32_t unasked; /* the queues that may have chains */
	bool tap_has_packets;

	/* The guest's empty buffers, oldest first. */
	struct bulkhead_virtio_chain buffers[MOST_BUFFERS];
	unsigned int first, count;

	/* A packet that was read from the tap, and waits for more buffers. */
	uint8_t held[NET_PACKET_SIZE];
	uint32_t held_size;
};

static bool open_net(struct device *device, struct error *error)
{
	struct bulkhead_virtio_setup setup = { .device_id = VIRTIO_ID_NET,
					       .features = NET_FEATURES };

	net_set_address(&setup, device->given);
	return tap_open(device->given->file, error) &&
	       device_watch(device, device->given->file, EVENT_BACK_END, error) &&
	       device_prepare(device, &setup, NET_QUEUES, error);
}

static void begin_session(struct device *device, struct lane *lane)
{
	struct card *card = device->state;
	struct error error;

	lane->epoch = device->session.epoch;
	card->unasked = BIT(NET_RECEIVE) | BIT(NET_TRANSMIT);
	card->tap_has_packets = true;
	card->count = 0;
	card->held_size = 0;
	if (!lane->epoch)
		return;
	if (tap_begin(device->given->file, &device->session, &error))
		device_recover(device);
	else
		device_report(device, "%s", error.text);
}

/* As on a wire, a packet that is bad or that the tap does not take is lost without a word. */
static void transmit(struct device *device, struct lane *lane,
		     const struct bulkhead_virtio_chain *chain)
{
	const uint32_t size = chain->readable;
	const uint8_t *packet = size <= NET_PACKET_SIZE ? lane_read(lane, chain, 0, size) : NULL;

	if (packet && net_may_transmit(device->session.features, packet, size) &&
	    write(device->given->file, packet, size) < 0 && errno == EBADFD)
		device_report(device, "its tap has been deleted");
	lane_return(lane, chain, 0);
}

static struct bulkhead_virtio_chain *buffer_at(struct card *card, unsigned int position)
{
	return &card->buffers[(card->first + position) % MOST_BUFFERS];
}

static uint32_t queues_to_ask(const struct card *card)
{
	const uint32_t receive = card->count < RECEIVE_BUFFERS_WANTED ? BIT(NET_RECEIVE) : 0;

	return card->unasked & (receive | BIT(NET_TRANSMIT));
}

static void take_chains(struct device *device, struct lane *lane)
{
	struct card *card = device->state;
	const uint32_t queues = queues_to_ask(card);
	const struct taken taken = lane_take(lane, queues, LANE_CHAINS);

	card->unasked = (card->unasked & ~queues) | taken.more;
	for (unsigned int index = 0; index < taken.count; index++) {
		const struct bulkhead_virtio_chain *chain = &taken.chains[index];

		if (chain->queue == NET_TRANSMIT)
			transmit(device, lane, chain);
		else if (chain->writable < NET_HEADER_SIZE)
			lane_return(lane, chain, 0);
		else
			*buffer_at(card, card->count++) = *chain;
	}
}

/* Returns how many of the buffers at hand a packet would fill, or 0 if `most` are too few. */
static unsigned int buffers_for(struct card *card, uint32_t size, unsigned int most)
{
	uint64_t room = 0;

	for (unsigned int count = 0; count < most && count < card->count; count++) {
		room += buffer_at(card, count)->writable;
		if (room >= size)
			return count + 1;
	}
	return 0;
}

/*
 * The guest must see all the buffers of a packet at once. A call that copies much may stop halfway,
 * so the data goes first, and the completions in a call of their own.
 */
static void spread(struct card *card, struct lane *lane, struct bytes packet, unsigned int count)
{
	uint32_t sizes[NET_MOST_MERGED];
	size_t done = 0;

	for (unsigned int index = 0; index < count; index++) {
		const struct bulkhead_virtio_chain *buffer = buffer_at(card, index);

		sizes[index] = (uint32_t)min_u64(buffer->writable, packet.size - done);
		lane_store(lane, buffer, 0, (struct bytes){ packet.data + done, sizes[index] });
		done += sizes[index];
	}
	lane_flush(lane);
	for (unsigned int index = 0; index < count; index++)
		lane_return(lane, buffer_at(card, index), sizes[index]);
	lane_flush(lane);
}

/* Returns false if the packet has to wait for more buffers. One that can never fit is dropped. */
static bool deliver(struct device *device, struct lane *lane, uint8_t *packet, uint32_t size)
{
	const bool merges = device->session.features & BIT(VIRTIO_NET_F_MRG_RXBUF);
	const unsigned int most = merges ? NET_MOST_MERGED : 1;
	struct card *card = device->state;
	const uint16_t count = (uint16_t)buffers_for(card, size, most);

	if (!count)
		return card->count >= most;

	if (net_header_size(device->session.features) == NET_HEADER_SIZE)
		memcpy(packet + offsetof(struct virtio_net_hdr_v1, num_buffers), &count,
		       sizeof(count));
	if (count == 1)
		lane_finish(lane, buffer_at(card, 0), 0, (struct bytes){ packet, size }, size);
	else
		spread(card, lane, (struct bytes){ packet, size }, count);
	card->first = (card->first + count) % MOST_BUFFERS;
	card->count -= count;
	return true;
}

/* Returns the size of the next packet, or 0 if there is none. */
static uint32_t next_packet(struct device *device, uint8_t *packet)
{
	struct card *card = device->state;
	ssize_t size;

	if (card->held_size) {
		memcpy(packet, card->held, card->held_size);
		return card->held_size;
	}
	size = read(device->given->file, packet, NET_PACKET_SIZE);
	if (size < 0 && errno == EBADFD)
		device_report(device, "its tap has been deleted");
	/* Any other error is about one packet, and more may follow it. */
	if (!size || (size < 0 && (errno == EAGAIN || errno == EBADFD)))
		card->tap_has_packets = false;
	return size >= (ssize_t)NET_HEADER_SIZE && size <= (ssize_t)NET_PACKET_SIZE ?
		       (uint32_t)size :
		       0;
}

/* Returns whether there may be more to do at once. */
static bool receive(struct device *device, struct lane *lane)
{
	struct card *card = device->state;

	for (unsigned int count = 0; count < PACKETS_PER_STEP; count++) {
		uint8_t *packet;
		uint32_t size;

		if (!card->count || !(card->held_size || card->tap_has_packets))
			return false;
		packet = lane_reserve(lane, NET_PACKET_SIZE);
		size = next_packet(device, packet);
		lane_shorten(lane, packet, size);

		card->held_size = 0;
		if (size && !deliver(device, lane, packet, size)) {
			memcpy(card->held, packet, size);
			card->held_size = size;
			return false;
		}
	}
	return true;
}

static int step_net(struct device *device, struct lane *lane, uint32_t events)
{
	struct card *card = device->state;
	bool more;

	if (events & EVENT_CHANGED)
		device_refresh(device);
	if (lane->epoch != device->session.epoch)
		begin_session(device, lane);
	if (events & (EVENT_NOTIFIED | EVENT_CHANGED))
		card->unasked = BIT(NET_RECEIVE) | BIT(NET_TRANSMIT);
	if (events & EVENT_BACK_END)
		card->tap_has_packets = true;

	take_chains(device, lane);
	more = receive(device, lane);
	lane_flush(lane);
	return more || queues_to_ask(card) ? 0 : FOREVER;
}

const struct service net_service = {
	.threads = 1,
	.state_size = sizeof(struct card),
	.open = open_net,
	.step = step_net,
};
