// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/vhost/user.h"

#include <errno.h>
#include <linux/vhost_types.h>
#include <unistd.h>

#include "virtio/vhost/message.h"

#define F_PROTOCOL_FEATURES BIT(30)
#define PROTOCOL_F_CONFIG BIT(9)
#define PROTOCOL_F_RESET_DEVICE BIT(13)
#define NO_FILE (-1)

struct memory_table {
	uint32_t regions, padding;
	uint64_t guest_address, size, user_address, file_offset;
};

struct config_space {
	uint32_t offset, size, flags;
	uint8_t bytes[BULKHEAD_VIRTIO_CONFIG_SIZE];
};

static struct conversation talk_to(const struct back_end *back_end, struct error *error)
{
	return (struct conversation){ back_end->file, back_end->device->daemon->stop, error,
				      false };
}

static uint64_t get_number(struct conversation *talk, enum user_request request)
{
	uint64_t number = 0;

	message_send(talk, request, NULL, 0, NO_FILE);
	message_receive(talk, request, &number, sizeof(number));
	return number;
}

static void set_number(struct conversation *talk, enum user_request request, uint64_t number,
		       int file)
{
	message_send(talk, request, &number, sizeof(number), file);
}

static void set_state(struct conversation *talk, enum user_request request, unsigned int ring,
		      unsigned int number)
{
	const struct vhost_vring_state state = { ring, number };

	message_send(talk, request, &state, sizeof(state), NO_FILE);
}

static void get_config(struct conversation *talk, struct back_end *back_end)
{
	const uint32_t size = back_end->type->config_size;
	const size_t message_size = offsetof(struct config_space, bytes) + size;
	struct config_space space = { .size = size };

	message_send(talk, USER_GET_CONFIG, &space, message_size, NO_FILE);
	message_receive(talk, USER_GET_CONFIG, &space, message_size);
	memcpy(back_end->config, space.bytes, size);
}

static bool negotiate(struct back_end *back_end, struct error *error)
{
	const uint64_t needed = back_end->type->config_size ? PROTOCOL_F_CONFIG : 0;
	struct conversation talk = talk_to(back_end, error);

	back_end->features = get_number(&talk, USER_GET_FEATURES);
	back_end->protocol_features = 0;
	if (back_end->features & F_PROTOCOL_FEATURES) {
		back_end->protocol_features = get_number(&talk, USER_GET_PROTOCOL_FEATURES) &
					      (needed | PROTOCOL_F_RESET_DEVICE);
		set_number(&talk, USER_SET_PROTOCOL_FEATURES, back_end->protocol_features, NO_FILE);
	}
	message_send(&talk, USER_SET_OWNER, NULL, 0, NO_FILE);
	if (talk.failed)
		return false;

	if (!(back_end->features & BIT(VIRTIO_F_VERSION_1)))
		return fail(error, "its back end is older than virtio 1.0");
	if (needed & ~back_end->protocol_features)
		return fail(
			error,
			"its back end gives no configuration; it may serve another type of device");
	if (needed)
		get_config(&talk, back_end);
	return !talk.failed;
}

static bool connect_user(struct back_end *back_end, struct error *error)
{
	struct device *device = back_end->device;

	back_end->file = device->daemon->hooks.connect(device->index);
	if (back_end->file < 0)
		return fail(error, "cannot connect to its back end: %s", strerror(errno));
	return device_watch(device, back_end->file, EVENT_HANGUP, error) &&
	       negotiate(back_end, error);
}

static void start_ring(struct conversation *talk, const struct rings *rings, unsigned int index)
{
	const struct ring *ring = &rings->ring[index];
	const struct vhost_vring_addr parts = {
		.index = index,
		.desc_user_addr = rings_address(rings, ring->vring.desc),
		.used_user_addr = rings_address(rings, ring->vring.used),
		.avail_user_addr = rings_address(rings, ring->vring.avail),
	};

	set_state(talk, USER_SET_VRING_NUM, index, ring->vring.num);
	set_state(talk, USER_SET_VRING_BASE, index, 0);
	message_send(talk, USER_SET_VRING_ADDR, &parts, sizeof(parts), NO_FILE);
	set_number(talk, USER_SET_VRING_CALL, index, ring->call);
	set_number(talk, USER_SET_VRING_KICK, index, ring->kick);
}

static bool start_user(struct back_end *back_end, uint64_t features, const struct rings *rings,
		       struct error *error)
{
	const uint64_t protocol = back_end->features & F_PROTOCOL_FEATURES;
	struct conversation talk = talk_to(back_end, error);
	/*
	 * A "user address" only names a place in the table. Giving the same at every start suits a
	 * back end that looks its old rings up in the new table, and shows none of the daemon's own.
	 */
	const struct memory_table table = {
		.regions = 1,
		.guest_address = SHARED_BASE,
		.size = rings->size,
		.user_address = SHARED_BASE,
	};

	set_number(&talk, USER_SET_FEATURES, features | protocol, NO_FILE);
	message_send(&talk, USER_SET_MEM_TABLE, &table, sizeof(table), rings->file);
	for (unsigned int index = 0; index < rings->count; index++)
		start_ring(&talk, rings, index);
	for (unsigned int index = 0; protocol && index < rings->count; index++)
		set_state(&talk, USER_SET_VRING_ENABLE, index, true);
	/* Its reply shows that the back end has dealt with all of that, before the first kick. */
	get_number(&talk, USER_GET_FEATURES);
	return !talk.failed;
}

/* The connection stays, since some back ends exit when their front end leaves. */
static bool stop_user(struct back_end *back_end, struct error *error)
{
	struct conversation talk = talk_to(back_end, error);
	struct vhost_vring_state base;

	for (unsigned int index = 0; index < back_end->type->rings; index++) {
		if (back_end->features & F_PROTOCOL_FEATURES)
			set_state(&talk, USER_SET_VRING_ENABLE, index, false);
		set_state(&talk, USER_GET_VRING_BASE, index, 0);
		message_receive(&talk, USER_GET_VRING_BASE, &base, sizeof(base));
	}
	if (back_end->protocol_features & PROTOCOL_F_RESET_DEVICE)
		message_send(&talk, USER_RESET_DEVICE, NULL, 0, NO_FILE);
	return !talk.failed;
}

static void disconnect_user(struct back_end *back_end)
{
	if (back_end->file < 0)
		return;
	device_unwatch(back_end->device, back_end->file);
	close(back_end->file);
	back_end->file = -1;
}

const struct back_end_calls vhost_user_calls = { connect_user, start_user, stop_user,
						 disconnect_user };
