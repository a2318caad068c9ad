// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/rng.h"

#include <linux/virtio_ids.h>
#include <sys/random.h>

/* The specification lets a device fill only part of a buffer. */
#define MOST_BYTES 4096

static bool open_rng(struct device *device, struct error *error)
{
	struct bulkhead_virtio_setup setup = { .device_id = VIRTIO_ID_RNG };

	return device_prepare(device, &setup, 1, error);
}

static void fill(struct lane *lane, const struct bulkhead_virtio_chain *chain)
{
	const uint32_t wanted = (uint32_t)min_u64(chain->writable, MOST_BYTES);
	uint8_t *room = lane_reserve(lane, wanted);
	const ssize_t got = getrandom(room, wanted, 0);
	const uint32_t size = got > 0 ? (uint32_t)got : 0;

	lane_finish(lane, chain, 0, (struct bytes){ room, size }, size);
}

static int step_rng(struct device *device, struct lane *lane, uint32_t events)
{
	struct taken taken;

	if (events & EVENT_CHANGED)
		device_refresh(device);
	lane->epoch = device->session.epoch;

	taken = lane_take(lane, BIT(0), LANE_CHAINS);
	for (unsigned int index = 0; index < taken.count; index++)
		fill(lane, &taken.chains[index]);
	lane_flush(lane);
	return taken.more ? 0 : FOREVER;
}

const struct service rng_service = {
	.threads = 1,
	.state_size = 1,
	.open = open_rng,
	.step = step_rng,
};
