/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Copies a guest's chains into the daemon's own rings, and the back end's answers to the guest.
 * A relay serves one session on one connection. Its memory is new each time, so a back end that
 * writes late harms nobody.
 */
#pragma once

#include "virtio/vhost/arena.h"
#include "virtio/vhost/types.h"

/* The buffers of one packet must be completed in one call. */
#define MOST_MERGED LANE_PIECES

enum slot_state {
	SLOT_FREE,
	SLOT_WAITING, /* for memory, or for an older write to the same bytes */
	SLOT_OFFERED,
};

/* There is one for each ID that a chain can have. */
struct slot {
	enum slot_state state;
	struct request request;
	uint32_t readable, writable; /* what the back end is given of the chain's bytes */
	uint32_t offset; /* of its memory, in the arena */
};

struct relayed_queue {
	struct arena arena;
	struct slot slots[MOST_RING_SIZE];
	uint16_t waiting[MOST_RING_SIZE]; /* IDs, in the guest's order */
	unsigned int first_waiting, waiting_count;
	unsigned int offered;
	/* The rest of a packet that is spread over several receive buffers. */
	struct vring_used_elem merged[MOST_MERGED];
	unsigned int merged_count, merged_total;
};

struct relay {
	struct device *device;
	const struct device_type *type;
	const struct terms *terms;
	struct rings rings;
	uint32_t unasked; /* the guest's queues that may have chains */
	bool has_offered;
	struct relayed_queue queues[MOST_RINGS];
};

/* Returns NULL on failure. */
struct relay *relay_open(struct device *device, const struct device_type *type,
			 const struct terms *terms, struct error *error);
void relay_close(struct relay *relay);

/* Passes on a batch of the guest's chains. Returns whether more can be taken at once. */
bool relay_forward(struct relay *relay, struct lane *lane, bool notified);
/* Gathers completions for what the back end has used. It fails if that has broken the rules. */
bool relay_collect(struct relay *relay, struct lane *lane, struct error *error);

/* Fails a batch of the guest's chains, for want of a back end. Returns whether there are more. */
bool relay_refuse_all(struct lane *lane, const struct device_type *type, const struct terms *terms);
