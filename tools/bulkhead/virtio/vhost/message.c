// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/vhost/message.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"

#define VERSION 0x1
#define VERSION_MASK 0x3
#define IS_REPLY 0x4
#define PATIENCE_SECONDS 20

struct header {
	uint32_t request, flags, size;
};

/* After a call on the socket has failed, waits until it is worth repeating. */
static bool await(const struct conversation *conversation, short event, uint64_t deadline)
{
	struct pollfd files[] = { { conversation->socket, event, 0 },
				  { conversation->stop, POLLIN, 0 } };
	const uint64_t now = now_ms();

	if (errno != EAGAIN && errno != EINTR)
		return fail(conversation->error, "its back end has closed the connection");
	if (now >= deadline || !poll(files, ARRAY_SIZE(files), (int)(deadline - now)))
		return fail(
			conversation->error,
			"its back end has not answered for %d s; it may be serving another client",
			PATIENCE_SECONDS);
	if (files[1].revents)
		return fail(conversation->error, "the daemon is ending");
	return true;
}

static uint64_t new_deadline(void)
{
	return now_ms() + PATIENCE_SECONDS * MS_PER_SECOND;
}

void message_send(struct conversation *conversation, enum user_request request, const void *payload,
		  size_t size, int file)
{
	const uint64_t deadline = new_deadline();
	struct header header = { request, VERSION, (uint32_t)size };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)payload, size } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(file))] = { 0 };

	if (file >= 0) {
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
		*CMSG_FIRSTHDR(&message) = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(file)),
							     .cmsg_level = SOL_SOCKET,
							     .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &file, sizeof(file));
	}
	/* Linux sends so short a message on a Unix socket whole, or not at all. */
	while (!conversation->failed &&
	       sendmsg(conversation->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		conversation->failed = !await(conversation, POLLOUT, deadline);
}

/* With no room for ancillary data, Linux closes any files that a back end sends along. */
static void receive(struct conversation *conversation, void *data, size_t size, uint64_t deadline)
{
	for (size_t done = 0; done < size && !conversation->failed;) {
		const ssize_t got = recv(conversation->socket, (uint8_t *)data + done, size - done,
					 MSG_DONTWAIT);

		if (!got)
			errno = ECONNRESET;
		if (got > 0)
			done += (size_t)got;
		else
			conversation->failed = !await(conversation, POLLIN, deadline);
	}
}

void message_receive(struct conversation *conversation, enum user_request request, void *payload,
		     size_t size)
{
	const uint64_t deadline = new_deadline();
	struct header header;

	receive(conversation, &header, sizeof(header), deadline);
	if (conversation->failed)
		return;
	if (header.request != request || (header.flags & VERSION_MASK) != VERSION ||
	    !(header.flags & IS_REPLY) || header.size != size) {
		fail(conversation->error,
		     "its back end has sent a wrong reply to vhost-user request %d; it may serve another type of device",
		     request);
		conversation->failed = true;
	}
	receive(conversation, payload, size, deadline);
}
