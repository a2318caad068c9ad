// SPDX-License-Identifier: BSD-2-Clause
#include "driver/uevents.h"

#include <errno.h>
#include <limits.h>
#include <linux/netlink.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

#define KERNEL_GROUP 1

int uevents_open(struct error *error)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	fail(error, "cannot listen for uevents: %s; allow netlink sockets", strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

/* Takes all that are queued. Each begins with ACTION@PATH, and the rest is not needed. */
static bool any_is_ours(int socket)
{
	char head[256];
	bool ours = false;
	ssize_t length;

	while ((length = recv(socket, head, sizeof(head) - 1, 0)) >= 0) {
		head[length] = '\0';
		ours |= strstr(head, "/bulkhead") != NULL;
	}
	/* After an overflow, one of ours may be lost. */
	return ours || errno == ENOBUFS;
}

void uevents_wait(int socket, uint64_t timeout_ms)
{
	struct pollfd file = { .fd = socket, .events = POLLIN };
	uint64_t deadline = now_ms() + min_u64(timeout_ms, INT_MAX), now;

	while (!any_is_ours(socket) && (now = now_ms()) < deadline)
		poll(&file, 1, (int)(deadline - now));
}
