/* SPDX-License-Identifier: BSD-2-Clause */
/* The rules for a block request, whether the daemon carries it out or a vhost-user back end. */
#pragma once

#include <linux/virtio_blk.h>

#include "virtio/lane.h"

#define SECTOR_SIZE 512
#define BLOCK_HEADER_SIZE ((uint32_t)sizeof(struct virtio_blk_outhdr))
/* All that is parsed: the header, and one range to discard or to zero. */
#define BLOCK_HEAD_SIZE (BLOCK_HEADER_SIZE + sizeof(struct virtio_blk_discard_write_zeroes))

/* Bytes of the disk. */
struct extent {
	uint64_t offset, size;
};

struct block_request {
	uint32_t type;
	struct extent extent;
	bool changes_disk;
	bool may_unmap;
};

static inline bool extents_overlap(struct extent one, struct extent other)
{
	return one.size && other.size && one.offset < other.offset + other.size &&
	       other.offset < one.offset + one.size;
}

/* Sets the limits of a configuration that follow from these rules. */
void block_set_limits(struct bulkhead_virtio_setup *setup, uint16_t queue_size);

/*
 * Checks a request against the disk that `setup` describes, and returns VIRTIO_BLK_S_OK or the
 * status to fail it with. `head` has the chain's first readable bytes, up to BLOCK_HEAD_SIZE.
 */
uint8_t block_parse(struct block_request *request, const struct bulkhead_virtio_setup *setup,
		    const struct bulkhead_virtio_chain *chain, const uint8_t *head);

/* Completes a request with a status alone, after `stored` bytes of its data. */
void block_answer(struct lane *lane, const struct bulkhead_virtio_chain *chain, uint32_t stored,
		  uint8_t status);
