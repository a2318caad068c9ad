// SPDX-License-Identifier: BSD-2-Clause
/* Keeps a back end in step with the guest: through resets, and through either side's crashes. */
#include "virtio/vhost/front_end.h"

#include <errno.h>
#include <linux/virtio_vsock.h>

#include "base/clock.h"
#include "virtio/net/packet.h"
#include "virtio/net/tap.h"
#include "virtio/vhost/kernel.h"
#include "virtio/vhost/relay.h"
#include "virtio/vhost/user.h"

/* The pause between attempts to connect doubles from the one to the other. */
#define SHORTEST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 2000

struct front_end {
	struct device *device;
	const struct device_type *type;
	const struct back_end_calls *calls;
	struct back_end back_end;
	struct terms terms;
	struct relay *relay; /* while the back end is started */

	uint64_t connected_at, next_attempt;
	unsigned int pause;

	/* These last until the session ends. */
	bool needs_reset;
	bool owes_transport_reset;
};

static bool is_connected(const struct front_end *front)
{
	return front->back_end.file >= 0;
}

static unsigned int guests_queues(const struct device_type *type)
{
	return type->rings + (type->recovery == RECOVER_BY_TRANSPORT_RESET);
}

static bool connect_back_end(struct front_end *front, struct error *error)
{
	struct bulkhead_virtio_setup *setup = &front->terms.setup;
	const struct device_type *type = front->type;

	front->connected_at = now_ms();
	if (!front->calls->connect(&front->back_end, error))
		return false;

	*setup = (struct bulkhead_virtio_setup){
		.device_id = type->id,
		.features = front->back_end.features & type->features,
	};
	memcpy(setup->config, front->back_end.config, type->config_size);
	if (type->describe)
		type->describe(setup, front->device);
	return device_prepare(front->device, setup, guests_queues(type), error);
}

static void close_relay(struct front_end *front)
{
	if (front->relay)
		relay_close(front->relay);
	front->relay = NULL;
}

static void require_reset(struct front_end *front, int reason, const char *cause)
{
	struct device *device = front->device;

	front->needs_reset = true;
	device_recover(device);
	device_report(device, "%s; restart the cell, or rebind the guest's driver", cause);
	port_needs_reset(&device->port, device->session.epoch, (uint64_t)reason);
}

/* The back end no longer knows what the guest has told it in this session. */
static void note_lost_state(struct front_end *front)
{
	if (front->type->recovery == RECOVER_BY_TRANSPORT_RESET)
		front->owes_transport_reset = true;
	if (front->type->recovery == RECOVER_BY_DEVICE_RESET)
		require_reset(front, ECONNRESET,
			      "the guest's open files went with the old connection");
}

static void drop_back_end(struct front_end *front, struct lane *lane, const struct error *cause)
{
	struct device *device = front->device;
	const bool had_state =
		front->relay && front->relay->has_offered && lane->epoch == device->session.epoch;
	const uint64_t now = now_ms();

	if (is_connected(front) && now - front->connected_at > LONGEST_PAUSE_MS)
		front->pause = 0;
	front->pause = (unsigned int)min_u64(max_u64(2 * front->pause, SHORTEST_PAUSE_MS),
					     LONGEST_PAUSE_MS);
	front->next_attempt = now + front->pause;
	front->calls->disconnect(&front->back_end);
	device_report(device, "%s", cause->text);

	if (front->relay) {
		lane_flush(lane);
		close_relay(front);
		port_rewind(&device->port);
	}
	if (had_state)
		note_lost_state(front);
}

/*
 * A guest that resets a disk forgets its writes, but the back end may still be making them, and
 * need not wait for that when it is stopped. The next session's must come after them.
 */
static bool is_draining(const struct front_end *front)
{
	return front->type->id == VIRTIO_ID_BLOCK && front->relay &&
	       front->relay->queues[0].offered;
}

static void change_session(struct front_end *front, struct lane *lane)
{
	struct device *device = front->device;
	struct error error;

	lane_flush(lane);
	if (front->relay && !front->calls->stop(&front->back_end, &error))
		drop_back_end(front, lane, &error);
	close_relay(front);

	lane->epoch = device->session.epoch;
	front->terms.features = device->session.features;
	front->needs_reset = false;
	front->owes_transport_reset = false;
	if (is_connected(front))
		device_recover(device);
	if (device->session.inherited)
		note_lost_state(front);
}

static bool start_back_end(struct front_end *front, struct error *error)
{
	uint64_t features = front->terms.features & front->type->features;

	/* Not every driver accepts virtio 1. It changes only the size of a packet's header. */
	if (front->type->id != VIRTIO_ID_NET ||
	    net_header_size(front->terms.features) == NET_HEADER_SIZE)
		features |= BIT(VIRTIO_F_VERSION_1);
	if (features & ~front->back_end.features) {
		require_reset(front, EOPNOTSUPP, "the new one lacks features that the guest uses");
		return true;
	}
	front->relay = relay_open(front->device, front->type, &front->terms, error);
	return front->relay &&
	       front->calls->start(&front->back_end, features, &front->relay->rings, error);
}

/* Tells the guest that all its connections are gone, once it has posted a buffer for that. */
static void send_transport_reset(struct front_end *front, struct lane *lane)
{
	const struct virtio_vsock_event event = { VIRTIO_VSOCK_EVENT_TRANSPORT_RESET };
	const struct taken taken = lane_take(lane, (uint32_t)BIT(front->type->rings), 1);
	uint32_t size;
	uint8_t *room;

	if (!taken.count)
		return;
	size = (uint32_t)min_u64(taken.chains[0].writable, sizeof(event));
	room = memcpy(lane_reserve(lane, size), &event, size);
	lane_finish(lane, &taken.chains[0], 0, (struct bytes){ room, size }, size);
	lane_flush(lane);
	front->owes_transport_reset = false;
}

static void look_after_back_end(struct front_end *front, struct lane *lane, uint32_t events)
{
	struct error error;

	if (front->relay && !relay_collect(front->relay, lane, &error)) {
		drop_back_end(front, lane, &error);
	} else if (events & EVENT_HANGUP) {
		fail(&error, "its back end has closed the connection");
		drop_back_end(front, lane, &error);
	} else if (events & EVENT_RING_ERROR && !tap_exists(front->device->given->file, &error)) {
		drop_back_end(front, lane, &error);
	}

	if (is_connected(front) || now_ms() < front->next_attempt)
		return;
	if (!connect_back_end(front, &error))
		drop_back_end(front, lane, &error);
	else if (!front->needs_reset)
		device_recover(front->device);
}

/* Returns whether there is more to do at once. */
static bool serve_guest(struct front_end *front, struct lane *lane, uint32_t events)
{
	struct error error;

	if (front->owes_transport_reset)
		send_transport_reset(front, lane);
	if (is_connected(front) && !front->relay && !front->needs_reset &&
	    !start_back_end(front, &error))
		drop_back_end(front, lane, &error);

	/* A deleted tap never returns, so packets are dropped while vhost-net cannot have them. */
	if (front->needs_reset || (front->device->given->kind == SERVED_NET && !front->relay))
		return relay_refuse_all(lane, front->type, &front->terms);
	return front->relay &&
	       relay_forward(front->relay, lane, events & (EVENT_NOTIFIED | EVENT_CHANGED));
}

static int step_front_end(struct device *device, struct lane *lane, uint32_t events)
{
	struct front_end *front = device->state;
	uint64_t now;

	if (events & EVENT_CHANGED)
		device_refresh(device);
	look_after_back_end(front, lane, events);
	if (lane->epoch != device->session.epoch) {
		if (is_draining(front))
			return FOREVER;
		change_session(front, lane);
	}
	if (lane->epoch && serve_guest(front, lane, events))
		return 0;

	if (is_connected(front))
		return FOREVER;
	now = now_ms();
	return (int)(max_u64(front->next_attempt, now) - now);
}

static const struct back_end_calls *calls_for(const struct served_device *given)
{
	if (given->kind == SERVED_NET)
		return &vhost_net_calls;
	return given->kind == SERVED_VSOCK ? &vhost_vsock_calls : &vhost_user_calls;
}

static bool open_front_end(struct device *device, struct error *error)
{
	const struct device_type *type = device_type_of(device->given);
	struct front_end *front = device->state;

	*front = (struct front_end){
		.device = device,
		.type = type,
		.calls = calls_for(device->given),
		.back_end = { .device = device, .type = type, .file = -1 },
	};
	if (!type)
		return fail(error, "a device of type %u cannot be served by vhost-user",
			    device->given->device_id);
	device->queue_size =
		(uint16_t)min_u64(device->queue_size, MOST_RING_SIZE / type->descriptors);

	/* A later daemon leaves connecting to the device's thread, lest the others wait for it. */
	return device->prepared || connect_back_end(front, error);
}

static void close_front_end(struct device *device)
{
	struct front_end *front = device->state;

	front->calls->disconnect(&front->back_end);
	close_relay(front);
}

const struct service vhost_service = {
	.threads = 1,
	.state_size = sizeof(struct front_end),
	.open = open_front_end,
	.step = step_front_end,
	.close = close_front_end,
};
