/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One thread's part of a device's area, through which it takes chains and completes them.
 * Completions are gathered in a list, so that many cost one call and one interrupt.
 */
#pragma once

#include "virtio/port.h"

#define LANE_CHAINS 64
#define LANE_PIECES 128
/* The most bytes that `lane_read` and `lane_reserve` give at once. */
#define LANE_TRANSFER ((uint32_t)(132 * KIB))

struct lane_memory {
	struct bulkhead_virtio_chain chains[LANE_CHAINS];
	struct bulkhead_virtio_piece pieces[LANE_PIECES];
	_Alignas(4096) uint8_t taken[BULKHEAD_VIRTIO_CALL_BYTES];
	uint8_t transfer[LANE_TRANSFER];
};

struct lane {
	struct port *port;
	struct lane_memory *memory;
	/* What is gathered for an epoch that has ended is dropped. */
	uint64_t epoch;
	unsigned int pieces;
	uint32_t reserved;
};

struct taken {
	/* They and their copied bytes last until the lane's next take. */
	const struct bulkhead_virtio_chain *chains;
	unsigned int count;
	uint32_t more; /* a bit for each queue that must be asked again */
};

void lane_init(struct lane *lane, struct port *port, unsigned int index);

/* Flushes first. It takes nothing if the lane's epoch has ended. */
struct taken lane_take(struct lane *lane, uint32_t queues, unsigned int count);

/*
 * Returns some of a chain's readable bytes, or NULL if its epoch has ended. They last until the
 * next read or reservation. The guest can change what was not copied at the take, so check only
 * bytes that you then use without reading them again.
 */
const uint8_t *lane_read(struct lane *lane, const struct bulkhead_virtio_chain *chain,
			 uint32_t start, uint32_t size);

/* Returns room for bytes on their way to the guest. It holds old data: fill all that you send. */
uint8_t *lane_reserve(struct lane *lane, uint32_t size);
/* Keeps only the first bytes of the latest reservation. */
void lane_shorten(struct lane *lane, const uint8_t *reservation, uint32_t size);

/* Sends bytes of the latest reservation to the chain's writable bytes, from `start` on. */
void lane_store(struct lane *lane, const struct bulkhead_virtio_chain *chain, uint32_t start,
		struct bytes data);
/* The same, and completes the chain. The guest is told that `written` bytes are valid. */
void lane_finish(struct lane *lane, const struct bulkhead_virtio_chain *chain, uint32_t start,
		 struct bytes data, uint32_t written);
/* Completes a chain with nothing more to store. */
void lane_return(struct lane *lane, const struct bulkhead_virtio_chain *chain, uint32_t written);

/* Carries out what has been gathered. Returns false if the epoch has ended. */
bool lane_flush(struct lane *lane);
