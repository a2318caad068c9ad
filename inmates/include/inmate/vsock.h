/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stream sockets to programs in Linux, which use AF_VSOCK. Only vsock_wait() waits: where a call
 * says "not yet", repeat it after that, or in the next period. Each also does what vsock_poll() does.
 */
#ifndef INMATE_VSOCK_H
#define INMATE_VSOCK_H

#include <inmate/virtio.h>

INMATE_BEGIN_C

#define VSOCK_ROOT_CID 2
#define VSOCK_BUFFER_SIZE 0x4000 /* what a socket can have received and not yet read */

enum vsock_state {
	VSOCK_CLOSED = 0,
	VSOCK_LISTENING,
	VSOCK_CONNECTING,
	VSOCK_CONNECTED,
};

struct vsock {
	struct virtio_device device;
	uint64_t cid; /* this cell's */

	/* Private. */
	struct virtio_queue receive, transmit, events;
	struct vsock_packet *packets, *unused;
	unsigned int unsent;
	bool has_news;
	uint32_t event, last_port;
	struct vsock_socket *sockets;
};

/* From vsock_connect() or vsock_listen() until it is closed, by either side, it must not move. */
struct vsock_socket {
	enum vsock_state state;
	uint32_t port, peer_port;
	uint64_t peer_cid;

	/* Private. The counts are of bytes, and wrap. */
	struct vsock *vsock;
	struct vsock_socket *next;
	uint32_t owed; /* the operation that is yet to be sent, or 0 */
	uint32_t peer_shutdown;
	uint32_t received, read, reported;
	uint32_t sent, peer_read, peer_room;
	uint8_t buffer[VSOCK_BUFFER_SIZE];
};

/* Returns false if the cell has no such device, or the heap lacks 70 KiB. */
bool vsock_open(struct vsock *vsock);
/* Resets the device, and closes every socket. */
void vsock_release(struct vsock *vsock);

/* Takes in what has arrived, and so brings each socket's state up to date. */
void vsock_poll(struct vsock *vsock);

/*
 * Waits unless something has arrived, or has been sent, since its last call. It is as
 * virtio_wait() otherwise, which would miss what another call has taken in.
 */
bool vsock_wait(struct vsock *vsock);

/* Whether Linux has taken all that was sent. What it has not is lost when the cell stops. */
bool vsock_all_sent(struct vsock *vsock);

/* These two take a socket that is not in use. A refused connection ends as VSOCK_CLOSED. */
void vsock_connect(struct vsock *vsock, struct vsock_socket *socket, uint64_t cid, uint32_t port);
/* The socket itself becomes the first connection to the port. Several may listen on one. */
void vsock_listen(struct vsock *vsock, struct vsock_socket *socket, uint32_t port);

/* Returns how many bytes it took, VIRTIO_AGAIN or VIRTIO_NOT_CONNECTED. */
long vsock_send(struct vsock_socket *socket, const void *data, size_t size);

/*
 * Returns how many bytes it gave, or VIRTIO_AGAIN. After the last it returns 0 if the peer has ended
 * its stream, and VIRTIO_NOT_CONNECTED if the connection broke.
 */
long vsock_receive(struct vsock_socket *socket, void *data, size_t size);

/* The peer still gets what was sent. Returns false if there is no room yet to tell it. */
bool vsock_close(struct vsock_socket *socket);

INMATE_END_C

#endif
