// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/vhost/kernel.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/vhost.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "virtio/net/packet.h"
#include "virtio/net/tap.h"

static bool refused(const struct back_end *back_end, const char *what, struct error *error)
{
	return fail(error, "vhost-%s refuses %s: %s",
		    back_end->type->id == VIRTIO_ID_NET ? "net" : "vsock", what, strerror(errno));
}

static bool become_owner(struct back_end *back_end, struct error *error)
{
	if (ioctl(back_end->file, VHOST_SET_OWNER) ||
	    ioctl(back_end->file, VHOST_GET_FEATURES, &back_end->features))
		return refused(back_end, "the daemon", error);
	return true;
}

static bool set_memory(int file, const struct rings *rings)
{
	union {
		struct vhost_memory table;
		uint8_t room[sizeof(struct vhost_memory) + sizeof(struct vhost_memory_region)];
	} memory = { .room = { 0 } };

	memory.table.nregions = 1;
	memory.table.regions[0] = (struct vhost_memory_region){
		.guest_phys_addr = SHARED_BASE,
		.memory_size = rings->size,
		.userspace_addr = (uintptr_t)rings->memory,
	};
	return !ioctl(file, VHOST_SET_MEM_TABLE, &memory);
}

static bool set_ring(int file, unsigned int index, const struct ring *ring)
{
	const struct vhost_vring_state size = { index, ring->vring.num }, base = { index, 0 };
	const struct vhost_vring_file kick = { index, ring->kick }, call = { index, ring->call };
	const struct vhost_vring_addr parts = {
		.index = index,
		.desc_user_addr = (uintptr_t)ring->vring.desc,
		.used_user_addr = (uintptr_t)ring->vring.used,
		.avail_user_addr = (uintptr_t)ring->vring.avail,
	};

	return !ioctl(file, VHOST_SET_VRING_NUM, &size) &&
	       !ioctl(file, VHOST_SET_VRING_BASE, &base) &&
	       !ioctl(file, VHOST_SET_VRING_ADDR, &parts) &&
	       !ioctl(file, VHOST_SET_VRING_CALL, &call) &&
	       !ioctl(file, VHOST_SET_VRING_KICK, &kick);
}

static bool set_up(struct back_end *back_end, uint64_t features, const struct rings *rings,
		   struct error *error)
{
	if (ioctl(back_end->file, VHOST_SET_FEATURES, &features))
		return refused(back_end, "the features", error);
	if (!set_memory(back_end->file, rings))
		return refused(back_end, "the memory", error);
	for (unsigned int index = 0; index < rings->count; index++) {
		if (!set_ring(back_end->file, index, &rings->ring[index]))
			return refused(back_end, "a ring", error);
	}
	return true;
}

static bool connect_net(struct back_end *back_end, struct error *error)
{
	const struct served_device *given = back_end->device->given;

	if (!tap_exists(given->file, error) || !tap_open(given->file, error))
		return false;
	/* Watching the tap itself would wake this thread for each packet. */
	back_end->errors = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (back_end->errors < 0)
		return fail(error, "cannot make an event file: %s", strerror(errno));
	back_end->file = given->vhost;
	if (!device_watch(back_end->device, back_end->errors, EVENT_RING_ERROR, error) ||
	    !become_owner(back_end, error))
		return false;
	/* The tap does these, and vhost-net passes its headers on unread. */
	back_end->features |= NET_OFFLOADS;
	return true;
}

static bool set_tap(struct back_end *back_end, int tap, struct error *error)
{
	for (unsigned int index = 0; index < NET_QUEUES; index++) {
		const struct vhost_vring_file source = { index, tap };
		const struct vhost_vring_file errors = { index, back_end->errors };

		if (ioctl(back_end->file, VHOST_SET_VRING_ERR, &errors) ||
		    ioctl(back_end->file, VHOST_NET_SET_BACKEND, &source))
			return refused(back_end, "the tap", error);
	}
	return true;
}

static bool start_net(struct back_end *back_end, uint64_t features, const struct rings *rings,
		      struct error *error)
{
	const struct device *device = back_end->device;

	return tap_begin(device->given->file, &device->session, error) &&
	       set_up(back_end, features & ~NET_OFFLOADS, rings, error) &&
	       set_tap(back_end, device->given->file, error);
}

static void disconnect_net(struct back_end *back_end)
{
	if (back_end->file < 0)
		return;
	ioctl(back_end->file, VHOST_RESET_OWNER);
	device_unwatch(back_end->device, back_end->errors);
	close(back_end->errors);
	back_end->file = -1;
}

static bool stop_net(struct back_end *back_end, struct error *error)
{
	disconnect_net(back_end);
	return connect_net(back_end, error);
}

const struct back_end_calls vhost_net_calls = { connect_net, start_net, stop_net, disconnect_net };

static bool connect_vsock(struct back_end *back_end, struct error *error)
{
	const struct device *device = back_end->device;
	const uint64_t cid = device->given->cid;

	back_end->file = device->daemon->hooks.connect(device->index);
	if (back_end->file < 0)
		return fail(error, "cannot open /dev/vhost-vsock: %s", strerror(errno));
	if (!become_owner(back_end, error))
		return false;
	if (ioctl(back_end->file, VHOST_VSOCK_SET_GUEST_CID, &cid)) {
		if (errno == EADDRINUSE)
			return fail(error, "another guest has the cid %" PRIu64 "; choose another",
				    cid);
		return refused(back_end, "the cid", error);
	}
	memcpy(back_end->config, &cid, sizeof(cid));
	return true;
}

static bool start_vsock(struct back_end *back_end, uint64_t features, const struct rings *rings,
			struct error *error)
{
	const int running = 1;

	if (!set_up(back_end, features, rings, error))
		return false;
	if (ioctl(back_end->file, VHOST_VSOCK_SET_RUNNING, &running))
		return refused(back_end, "to start", error);
	return true;
}

static void disconnect_vsock(struct back_end *back_end)
{
	if (back_end->file >= 0)
		close(back_end->file);
	back_end->file = -1;
}

/* Only closing the file resets the root's sockets, and drops what they had queued for the guest. */
static bool stop_vsock(struct back_end *back_end, struct error *error)
{
	disconnect_vsock(back_end);
	return connect_vsock(back_end, error);
}

const struct back_end_calls vhost_vsock_calls = { connect_vsock, start_vsock, stop_vsock,
						  disconnect_vsock };
