// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/vhost/types.h"

#include <errno.h>
#include <linux/fuse.h>
#include <linux/virtio_fs.h>
#include <linux/virtio_vsock.h>

#include "virtio/net/packet.h"

/* Linux refuses a packet with more, and never completes it. */
#define VSOCK_MOST_PAYLOAD (64 * KIB)

static void describe_block(struct bulkhead_virtio_setup *setup, const struct device *device)
{
	block_set_limits(setup, device->queue_size);
}

static bool accepts_block(struct request *request, const struct terms *terms)
{
	struct block_request parsed;

	if (block_parse(&parsed, &terms->setup, &request->chain, request->head) != VIRTIO_BLK_S_OK)
		return false;
	if (parsed.changes_disk)
		request->changes = parsed.extent;
	return true;
}

static void refuse_block(struct lane *lane, const struct request *request,
			 const struct terms *terms)
{
	struct block_request parsed;
	const uint8_t status = block_parse(&parsed, &terms->setup, &request->chain, request->head);

	block_answer(lane, &request->chain, 0,
		     status == VIRTIO_BLK_S_OK ? VIRTIO_BLK_S_IOERR : status);
}

/* The status is the last byte, whatever length is reported. */
static uint32_t block_answer_size(struct bytes writable)
{
	return (uint32_t)writable.size;
}

static void describe_net(struct bulkhead_virtio_setup *setup, const struct device *device)
{
	net_set_address(setup, device->given);
}

static bool accepts_packet(struct request *request, const struct terms *terms)
{
	return net_may_transmit(terms->features, request->head, request->chain.readable);
}

static bool accepts_vsock(struct request *request, const struct terms *terms)
{
	struct virtio_vsock_hdr header;

	memcpy(&header, request->head, sizeof(header));
	return sizeof(header) + header.len <= request->chain.readable &&
	       request->chain.readable <= sizeof(header) + VSOCK_MOST_PAYLOAD;
}

static void describe_fs(struct bulkhead_virtio_setup *setup, const struct device *device)
{
	struct virtio_fs_config config = { .num_request_queues = 1 };

	memcpy(config.tag, device->given->tag, strnlen(device->given->tag, sizeof(config.tag)));
	memcpy(setup->config, &config, sizeof(config));
}

static bool accepts_fs(struct request *request, const struct terms *terms)
{
	struct fuse_in_header header;

	memcpy(&header, request->head, sizeof(header));
	return header.len >= sizeof(header) && header.len <= request->chain.readable;
}

/* Linux ignores DEVICE_NEEDS_RESET, and could not even shut down if these went unanswered. */
static void refuse_fs(struct lane *lane, const struct request *request, const struct terms *terms)
{
	struct fuse_out_header answer = { .len = sizeof(answer), .error = -EIO };
	const uint32_t size = request->chain.writable >= sizeof(answer) ? sizeof(answer) : 0;
	uint8_t *room = lane_reserve(lane, size);

	memcpy(&answer.unique, request->head + offsetof(struct fuse_in_header, unique),
	       sizeof(answer.unique));
	memcpy(room, &answer, size);
	lane_finish(lane, &request->chain, 0, (struct bytes){ room, size }, size);
}

/* Linux has long gone by the answer's own length alone, so a back end may get the other wrong. */
static uint32_t fs_answer_size(struct bytes writable)
{
	struct fuse_out_header answer = { 0 };

	memcpy(&answer, writable.data, min_u64(writable.size, sizeof(answer)));
	return answer.len;
}

static const struct device_type types[] = {
	{
		.id = VIRTIO_ID_BLOCK,
		.rings = 1,
		.roles = { QUEUE_REQUESTS },
		.descriptors = 4,
		.buffer_bytes = 64 * MIB,
		.features = BIT(VIRTIO_BLK_F_GEOMETRY) | BIT(VIRTIO_BLK_F_RO) |
			    BIT(VIRTIO_BLK_F_BLK_SIZE) | BIT(VIRTIO_BLK_F_FLUSH) |
			    BIT(VIRTIO_BLK_F_TOPOLOGY) | BIT(VIRTIO_BLK_F_DISCARD) |
			    BIT(VIRTIO_BLK_F_WRITE_ZEROES),
		.config_size = offsetof(struct virtio_blk_config, unused1) + 3,
		.describe = describe_block,
		.accepts = accepts_block,
		.refuse = refuse_block,
		.answer_size = block_answer_size,
	},
	{
		.id = VIRTIO_ID_NET,
		.rings = NET_QUEUES,
		.roles = { QUEUE_RECEIVE, QUEUE_TRANSMIT },
		.descriptors = 1,
		.buffer_bytes = 4 * MIB,
		.header_size = NET_HEADER_SIZE,
		.features = NET_FEATURES,
		.describe = describe_net,
		.accepts = accepts_packet,
	},
	{
		.id = VIRTIO_ID_RNG,
		.rings = 1,
		.roles = { QUEUE_RECEIVE },
		.descriptors = 1,
		.buffer_bytes = 256 * KIB,
	},
	{
		.id = VIRTIO_ID_VSOCK,
		.rings = 2,
		.roles = { QUEUE_RECEIVE, QUEUE_TRANSMIT },
		.descriptors = 1,
		.buffer_bytes = 4 * MIB,
		.header_size = sizeof(struct virtio_vsock_hdr),
		.features = BIT(VIRTIO_VSOCK_F_SEQPACKET),
		.config_size = sizeof(struct virtio_vsock_config),
		.recovery = RECOVER_BY_TRANSPORT_RESET,
		.accepts = accepts_vsock,
	},
	{
		.id = VIRTIO_ID_FS,
		.rings = 2,
		.roles = { QUEUE_REQUESTS, QUEUE_REQUESTS },
		.descriptors = 2,
		.buffer_bytes = 16 * MIB,
		.recovery = RECOVER_BY_DEVICE_RESET,
		.describe = describe_fs,
		.accepts = accepts_fs,
		.refuse = refuse_fs,
		.answer_size = fs_answer_size,
	},
};

const struct device_type *device_type_of(const struct served_device *given)
{
	uint32_t id = given->device_id;

	if (given->kind == SERVED_NET)
		id = VIRTIO_ID_NET;
	if (given->kind == SERVED_VSOCK)
		id = VIRTIO_ID_VSOCK;
	for (size_t index = 0; index < ARRAY_SIZE(types); index++) {
		if (types[index].id == id)
			return &types[index];
	}
	return NULL;
}
