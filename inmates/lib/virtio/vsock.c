/* SPDX-License-Identifier: BSD-2-Clause */
/* The driver for virtio's socket device. Whatever arrives is Linux's word, and is checked. */
#include <stdlib.h>
#include <string.h>
#include <inmate/timer.h>
#include <inmate/vsock.h>

#define PACKETS 8 /* in each direction */
#define PAYLOAD_SIZE 4096
#define CONFIG_CID 0
#define TYPE_STREAM 1
#define EVENT_TRANSPORT_RESET 0
/* This cell's own connections come from ports that have these bits, and not the highest. */
#define OWN_PORTS 0x40000000

#define SHUTDOWN_RECEIVE 0x1
#define SHUTDOWN_SEND 0x2
#define SHUTDOWN_BOTH (SHUTDOWN_RECEIVE | SHUTDOWN_SEND)

enum {
	QUEUE_RECEIVE,
	QUEUE_TRANSMIT,
	QUEUE_EVENTS
};

enum operation {
	OP_REQUEST = 1,
	OP_RESPONSE = 2,
	OP_RESET = 3,
	OP_SHUTDOWN = 4,
	OP_DATA = 5,
	OP_CREDIT_UPDATE = 6,
	OP_CREDIT_REQUEST = 7,
};

struct header {
	uint64_t source_cid, destination_cid;
	uint32_t source_port, destination_port;
	uint32_t size;
	uint16_t type, operation;
	uint32_t flags;
	uint32_t room; /* the size of the sender's buffer */
	uint32_t read; /* how much its program has taken from that */
} __attribute__((packed, aligned(4)));

struct vsock_packet {
	struct vsock_packet *next_unused;
	struct header header;
	uint8_t payload[PAYLOAD_SIZE];
};

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* There must be an unused packet. */
static void transmit(struct vsock *vsock, const struct header *header, const void *payload)
{
	struct vsock_packet *packet = vsock->unused;
	const struct virtio_buffer buffer = { &packet->header, sizeof(*header) + header->size };

	vsock->unused = packet->next_unused;
	vsock->unsent++;
	packet->header = *header;
	packet->header.source_cid = vsock->cid;
	packet->header.type = TYPE_STREAM;
	if (payload)
		memcpy(packet->payload, payload, header->size);
	virtio_queue_add(&vsock->transmit, &buffer, 1, 0, packet);
	virtio_queue_notify(&vsock->transmit);
}

static void send_packet(struct vsock_socket *socket, enum operation operation, const void *payload,
			size_t size)
{
	const struct header header = {
		.destination_cid = socket->peer_cid,
		.source_port = socket->port,
		.destination_port = socket->peer_port,
		.size = size,
		.operation = operation,
		.flags = operation == OP_SHUTDOWN ? SHUTDOWN_BOTH : 0,
		.room = VSOCK_BUFFER_SIZE,
		.read = socket->read,
	};

	transmit(socket->vsock, &header, payload);
	socket->reported = socket->read;
	socket->sent += size;
}

static void answer_with_reset(struct vsock *vsock, const struct header *theirs)
{
	const struct header header = {
		.destination_cid = theirs->source_cid,
		.source_port = theirs->destination_port,
		.destination_port = theirs->source_port,
		.operation = OP_RESET,
	};

	if (theirs->operation != OP_RESET)
		transmit(vsock, &header, NULL);
}

/* What it has received can still be read. */
static void forget(struct vsock_socket *socket)
{
	struct vsock_socket **place = &socket->vsock->sockets;

	while (*place != socket)
		place = &(*place)->next;
	*place = socket->next;
	socket->state = VSOCK_CLOSED;
}

static struct vsock_socket *find_socket(struct vsock *vsock, const struct header *header)
{
	struct vsock_socket *listener = NULL;

	if (header->type != TYPE_STREAM || header->destination_cid != vsock->cid)
		return NULL;
	for (struct vsock_socket *socket = vsock->sockets; socket; socket = socket->next) {
		if (socket->port != header->destination_port)
			continue;
		if (socket->state == VSOCK_LISTENING)
			listener = socket;
		else if (socket->peer_cid == header->source_cid &&
			 socket->peer_port == header->source_port)
			return socket;
	}
	return header->operation == OP_REQUEST ? listener : NULL;
}

/* Fails if the peer has sent more than it had credit for. */
static bool store(struct vsock_socket *socket, const uint8_t *data, size_t size)
{
	const size_t at = socket->received % VSOCK_BUFFER_SIZE;
	const size_t first = least(size, VSOCK_BUFFER_SIZE - at);

	if (size > VSOCK_BUFFER_SIZE - (socket->received - socket->read))
		return false;
	memcpy(socket->buffer + at, data, first);
	memcpy(socket->buffer, data + first, size - first);
	socket->received += size;
	return true;
}

/* Returns false if that is the end of the connection. */
static bool deliver(struct vsock_socket *socket, const struct vsock_packet *packet)
{
	const struct header *header = &packet->header;

	socket->peer_room = header->room;
	socket->peer_read = header->read;
	if (socket->state == VSOCK_LISTENING) {
		socket->peer_cid = header->source_cid;
		socket->peer_port = header->source_port;
		socket->state = VSOCK_CONNECTED;
		send_packet(socket, OP_RESPONSE, NULL, 0);
		return true;
	}
	if (socket->state == VSOCK_CONNECTING) {
		socket->state = VSOCK_CONNECTED;
		return header->operation == OP_RESPONSE;
	}

	switch (header->operation) {
	case OP_DATA:
		return store(socket, packet->payload, header->size);
	case OP_CREDIT_REQUEST:
		socket->owed = OP_CREDIT_UPDATE;
		return true;
	case OP_SHUTDOWN:
		socket->peer_shutdown |= header->flags & SHUTDOWN_BOTH;
		return socket->peer_shutdown != SHUTDOWN_BOTH;
	default:
		return header->operation == OP_CREDIT_UPDATE;
	}
}

/* It sends at most one packet. */
static void handle(struct vsock *vsock, const struct vsock_packet *packet, uint32_t size)
{
	const struct header *header = &packet->header;
	struct vsock_socket *socket;

	if (size < sizeof(*header))
		return;
	socket = find_socket(vsock, header);
	if (socket && header->size <= size - sizeof(*header) && deliver(socket, packet))
		return;
	if (socket && socket->state != VSOCK_LISTENING)
		forget(socket);
	answer_with_reset(vsock, header);
}

static void offer(struct vsock *vsock, struct vsock_packet *packet)
{
	const struct virtio_buffer buffer = { &packet->header,
					      sizeof(packet->header) + PAYLOAD_SIZE };

	virtio_queue_add(&vsock->receive, &buffer, 0, 1, packet);
}

static void offer_event(struct vsock *vsock)
{
	const struct virtio_buffer buffer = { &vsock->event, sizeof(vsock->event) };

	virtio_queue_add(&vsock->events, &buffer, 0, 1, vsock);
	virtio_queue_notify(&vsock->events);
}

/* Linux's end of every connection is gone. */
static void on_transport_reset(struct vsock *vsock)
{
	struct vsock_socket *socket, *next;

	for (socket = vsock->sockets; socket; socket = next) {
		next = socket->next;
		if (socket->state != VSOCK_LISTENING)
			forget(socket);
	}
	vsock->cid = virtio_config(&vsock->device, CONFIG_CID, sizeof(vsock->cid));
}

static void make_unused(struct vsock *vsock, struct vsock_packet *packet)
{
	packet->next_unused = vsock->unused;
	vsock->unused = packet;
}

/* It takes a bounded number, and leaves a packet in the ring while there is none to answer with. */
static void take_packets(struct vsock *vsock)
{
	struct vsock_packet *packet;
	unsigned int taken = 0;
	uint32_t size;

	while (taken < PACKETS && vsock->unused &&
	       (packet = virtio_queue_collect(&vsock->receive, &size))) {
		handle(vsock, packet, size);
		offer(vsock, packet);
		vsock->has_news = true;
		taken++;
	}
	if (taken)
		virtio_queue_notify(&vsock->receive);
}

static void send_owed(struct vsock *vsock)
{
	for (struct vsock_socket *socket = vsock->sockets; socket; socket = socket->next) {
		if (socket->owed && vsock->unused) {
			send_packet(socket, socket->owed, NULL, 0);
			socket->owed = 0;
		}
	}
}

void vsock_poll(struct vsock *vsock)
{
	struct vsock_packet *packet;

	while ((packet = virtio_queue_collect(&vsock->transmit, NULL))) {
		make_unused(vsock, packet);
		vsock->unsent--;
		vsock->has_news = true;
	}
	if (virtio_queue_collect(&vsock->events, NULL)) {
		if (vsock->event == EVENT_TRANSPORT_RESET)
			on_transport_reset(vsock);
		offer_event(vsock);
		vsock->has_news = true;
	}
	take_packets(vsock);
	send_owed(vsock);
}

bool vsock_wait(struct vsock *vsock)
{
	const bool had_news = vsock->has_news;

	vsock->has_news = false;
	return had_news || virtio_wait(&vsock->device);
}

bool vsock_all_sent(struct vsock *vsock)
{
	vsock_poll(vsock);
	return !vsock->unsent;
}

bool vsock_open(struct vsock *vsock)
{
	struct virtio_device *device = &vsock->device;

	/* Linux may still know the ports of this cell's last run. */
	*vsock = (struct vsock){ .last_port = (uint32_t)timer_now() };
	if (!virtio_open(device, VIRTIO_VSOCK, 0, 0))
		return false;
	vsock->packets = calloc(2 * PACKETS, sizeof(*vsock->packets));
	if (!vsock->packets ||
	    !virtio_queue_init(&vsock->receive, device, QUEUE_RECEIVE, PACKETS) ||
	    !virtio_queue_init(&vsock->transmit, device, QUEUE_TRANSMIT, PACKETS) ||
	    !virtio_queue_init(&vsock->events, device, QUEUE_EVENTS, 2)) {
		vsock_release(vsock);
		return false;
	}

	vsock->cid = virtio_config(device, CONFIG_CID, sizeof(vsock->cid));
	for (unsigned int i = 0; i < vsock->receive.size; i++)
		offer(vsock, &vsock->packets[i]);
	for (unsigned int i = 0; i < vsock->transmit.size; i++)
		make_unused(vsock, &vsock->packets[PACKETS + i]);
	virtio_start(device);
	virtio_queue_notify(&vsock->receive);
	offer_event(vsock);
	return true;
}

void vsock_release(struct vsock *vsock)
{
	virtio_close(&vsock->device);
	while (vsock->sockets)
		forget(vsock->sockets);
	free(vsock->packets);
	vsock->packets = vsock->unused = NULL;
}

void vsock_listen(struct vsock *vsock, struct vsock_socket *socket, uint32_t port)
{
	memset(socket, 0, offsetof(struct vsock_socket, buffer));
	socket->state = VSOCK_LISTENING;
	socket->port = port;
	socket->vsock = vsock;
	socket->next = vsock->sockets;
	vsock->sockets = socket;
}

void vsock_connect(struct vsock *vsock, struct vsock_socket *socket, uint64_t cid, uint32_t port)
{
	vsock_listen(vsock, socket, OWN_PORTS | ++vsock->last_port % OWN_PORTS);
	socket->state = VSOCK_CONNECTING;
	socket->peer_cid = cid;
	socket->peer_port = port;
	socket->owed = OP_REQUEST;
	vsock_poll(vsock);
}

static size_t credit(const struct vsock_socket *socket)
{
	const uint32_t unread = socket->sent - socket->peer_read;

	return unread < socket->peer_room ? socket->peer_room - unread : 0;
}

long vsock_send(struct vsock_socket *socket, const void *data, size_t size)
{
	size_t done = 0;

	vsock_poll(socket->vsock);
	if (socket->state == VSOCK_CLOSED || (socket->peer_shutdown & SHUTDOWN_RECEIVE))
		return VIRTIO_NOT_CONNECTED;

	while (done < size && credit(socket) && socket->vsock->unused) {
		const size_t part = least(least(size - done, PAYLOAD_SIZE), credit(socket));

		send_packet(socket, OP_DATA, (const uint8_t *)data + done, part);
		done += part;
	}
	return done || !size ? (long)done : VIRTIO_AGAIN;
}

long vsock_receive(struct vsock_socket *socket, void *data, size_t size)
{
	const size_t at = socket->read % VSOCK_BUFFER_SIZE;
	size_t first;

	vsock_poll(socket->vsock);
	if (socket->received == socket->read) {
		if (socket->peer_shutdown & SHUTDOWN_SEND)
			return 0;
		return socket->state == VSOCK_CLOSED ? VIRTIO_NOT_CONNECTED : VIRTIO_AGAIN;
	}

	size = least(size, socket->received - socket->read);
	first = least(size, VSOCK_BUFFER_SIZE - at);
	memcpy(data, socket->buffer + at, first);
	memcpy((uint8_t *)data + first, socket->buffer, size - first);
	socket->read += size;

	if (socket->read - socket->reported >= VSOCK_BUFFER_SIZE / 2) {
		socket->owed = OP_CREDIT_UPDATE;
		send_owed(socket->vsock);
	}
	return size;
}

bool vsock_close(struct vsock_socket *socket)
{
	vsock_poll(socket->vsock);
	if (socket->state == VSOCK_CONNECTED) {
		if (!socket->vsock->unused)
			return false;
		send_packet(socket, OP_SHUTDOWN, NULL, 0);
	}
	if (socket->state != VSOCK_CLOSED)
		forget(socket);
	return true;
}
