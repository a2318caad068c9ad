// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/block/request.h"

/* One request to discard or to zero covers at most 1 GiB, so that a reset need not wait for long. */
#define MOST_RANGE_SECTORS (1024 * MIB / SECTOR_SIZE)
/* The header and the status each take a buffer of the chain. */
#define FRAMING_BUFFERS 2

static uint32_t limit_range(uint32_t sectors)
{
	return sectors && sectors < MOST_RANGE_SECTORS ? sectors : MOST_RANGE_SECTORS;
}

void block_set_limits(struct bulkhead_virtio_setup *setup, uint16_t queue_size)
{
	struct virtio_blk_config *config = (struct virtio_blk_config *)setup->config;

	setup->features |= BIT(VIRTIO_BLK_F_SEG_MAX);
	config->seg_max = queue_size > FRAMING_BUFFERS ? queue_size - FRAMING_BUFFERS : 1;
	config->num_queues = 1;
	config->max_discard_seg = 1;
	config->max_discard_sectors = limit_range(config->max_discard_sectors);
	config->max_write_zeroes_seg = 1;
	config->max_write_zeroes_sectors = limit_range(config->max_write_zeroes_sectors);
}

static uint8_t locate(struct block_request *request, const struct bulkhead_virtio_setup *setup,
		      uint64_t sector, uint64_t size)
{
	const struct virtio_blk_config *config = (const struct virtio_blk_config *)setup->config;
	const uint64_t capacity = min_u64(config->capacity, INT64_MAX / SECTOR_SIZE);

	if (size % SECTOR_SIZE || sector > capacity || size / SECTOR_SIZE > capacity - sector)
		return VIRTIO_BLK_S_IOERR;
	if (request->changes_disk && (setup->features & BIT(VIRTIO_BLK_F_RO)))
		return VIRTIO_BLK_S_IOERR;
	request->extent = (struct extent){ sector * SECTOR_SIZE, size };
	return VIRTIO_BLK_S_OK;
}

static uint8_t parse_range(struct block_request *request, const struct bulkhead_virtio_setup *setup,
			   const uint8_t *payload, uint32_t size)
{
	const bool zeroes = request->type == VIRTIO_BLK_T_WRITE_ZEROES;
	const uint32_t known_flags = zeroes ? VIRTIO_BLK_WRITE_ZEROES_FLAG_UNMAP : 0;
	struct virtio_blk_discard_write_zeroes range;

	if (size != sizeof(range))
		return size > sizeof(range) ? VIRTIO_BLK_S_UNSUPP : VIRTIO_BLK_S_IOERR;
	memcpy(&range, payload, sizeof(range));
	if (range.flags & ~known_flags)
		return VIRTIO_BLK_S_UNSUPP;
	if (range.num_sectors > MOST_RANGE_SECTORS)
		return VIRTIO_BLK_S_IOERR;

	request->changes_disk = true;
	request->may_unmap = range.flags;
	return locate(request, setup, range.sector, (uint64_t)range.num_sectors * SECTOR_SIZE);
}

uint8_t block_parse(struct block_request *request, const struct bulkhead_virtio_setup *setup,
		    const struct bulkhead_virtio_chain *chain, const uint8_t *head)
{
	struct virtio_blk_outhdr header;
	uint32_t given, wanted; /* bytes of data, without the header and the status */

	*request = (struct block_request){ 0 };
	if (chain->readable < sizeof(header) || !chain->writable)
		return VIRTIO_BLK_S_IOERR;
	memcpy(&header, head, sizeof(header));
	request->type = header.type;
	given = chain->readable - BLOCK_HEADER_SIZE;
	wanted = chain->writable - 1;

	switch (header.type) {
	case VIRTIO_BLK_T_IN:
		return given ? VIRTIO_BLK_S_IOERR : locate(request, setup, header.sector, wanted);
	case VIRTIO_BLK_T_OUT:
		request->changes_disk = true;
		return wanted ? VIRTIO_BLK_S_IOERR : locate(request, setup, header.sector, given);
	case VIRTIO_BLK_T_FLUSH:
		return given || wanted ? VIRTIO_BLK_S_IOERR : VIRTIO_BLK_S_OK;
	case VIRTIO_BLK_T_GET_ID:
		return given ? VIRTIO_BLK_S_IOERR : VIRTIO_BLK_S_OK;
	case VIRTIO_BLK_T_DISCARD:
	case VIRTIO_BLK_T_WRITE_ZEROES:
		return wanted ? VIRTIO_BLK_S_IOERR :
				parse_range(request, setup, head + sizeof(header), given);
	default:
		return VIRTIO_BLK_S_UNSUPP;
	}
}

void block_answer(struct lane *lane, const struct bulkhead_virtio_chain *chain, uint32_t stored,
		  uint8_t status)
{
	uint8_t *room;

	if (!chain->writable) {
		lane_return(lane, chain, 0);
		return;
	}
	room = lane_reserve(lane, 1);
	*room = status;
	/* The length counts bytes from the first on, so the status is in it only after all the data. */
	lane_finish(lane, chain, chain->writable - 1, (struct bytes){ room, 1 },
		    stored == chain->writable - 1 ? chain->writable : stored);
}
