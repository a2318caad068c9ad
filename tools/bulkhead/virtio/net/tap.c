// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/net/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "virtio/net/packet.h"

/* Well above a tap's usual queue of 1,000. It ends the dropping while packets keep coming. */
#define MOST_DROPPED 65536

bool tap_open(int tap, struct error *error)
{
	if (fcntl(tap, F_SETFL, O_NONBLOCK))
		return fail(error, "cannot set its tap up: %s", strerror(errno));
	return true;
}

bool tap_exists(int tap, struct error *error)
{
	const struct timespec no_wait = { 0 };
	struct pollfd state = { .fd = tap };

	if (ppoll(&state, 1, &no_wait, NULL) > 0 && state.revents & POLLERR)
		return fail(error, "its tap has been deleted");
	return true;
}

/* The tap refuses an offload without those that it builds on. */
static unsigned long offloads_for(uint64_t features)
{
	unsigned long segmentation = 0;

	if (!(features & BIT(VIRTIO_NET_F_GUEST_CSUM)))
		return 0;
	if (features & BIT(VIRTIO_NET_F_GUEST_TSO4))
		segmentation |= TUN_F_TSO4;
	if (features & BIT(VIRTIO_NET_F_GUEST_TSO6))
		segmentation |= TUN_F_TSO6;
	if (segmentation && (features & BIT(VIRTIO_NET_F_GUEST_ECN)))
		segmentation |= TUN_F_TSO_ECN;
	return TUN_F_CSUM | segmentation;
}

static void drop_queued(int tap)
{
	uint8_t start[NET_HEADER_SIZE + ETH_HLEN];

	for (unsigned int count = 0; count < MOST_DROPPED; count++) {
		if (read(tap, start, sizeof(start)) <= 0)
			return;
	}
}

bool tap_begin(int tap, const struct session *session, struct error *error)
{
	const int header_size = (int)net_header_size(session->features);

	if (!tap_exists(tap, error))
		return false;
	if (ioctl(tap, TUNSETVNETHDRSZ, &header_size) ||
	    ioctl(tap, TUNSETOFFLOAD, offloads_for(session->features)))
		return fail(error, "cannot set its tap's offloads: %s", strerror(errno));
	if (!session->inherited)
		drop_queued(tap);
	return true;
}
