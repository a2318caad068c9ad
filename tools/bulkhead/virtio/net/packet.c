// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/net/packet.h"

#define CHECKSUM_SIZE 2

void net_set_address(struct bulkhead_virtio_setup *setup, const struct served_device *given)
{
	setup->features |= BIT(VIRTIO_NET_F_MAC);
	memcpy(setup->config + offsetof(struct virtio_net_config, mac), given->mac, ETH_ALEN);
}

static bool may_segment(uint64_t features, const struct virtio_net_hdr *header)
{
	if (!(header->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM) || !header->gso_size)
		return false;
	if ((header->gso_type & VIRTIO_NET_HDR_GSO_ECN) && !(features & BIT(VIRTIO_NET_F_HOST_ECN)))
		return false;

	switch (header->gso_type & ~VIRTIO_NET_HDR_GSO_ECN) {
	case VIRTIO_NET_HDR_GSO_TCPV4:
		return features & BIT(VIRTIO_NET_F_HOST_TSO4);
	case VIRTIO_NET_HDR_GSO_TCPV6:
		return features & BIT(VIRTIO_NET_F_HOST_TSO6);
	default:
		return false;
	}
}

bool net_may_transmit(uint64_t features, const uint8_t *bytes, uint32_t size)
{
	const uint32_t header_size = net_header_size(features);
	struct virtio_net_hdr header;
	uint32_t frame_size;

	if (size < header_size + ETH_HLEN || size > NET_PACKET_SIZE)
		return false;
	memcpy(&header, bytes, sizeof(header));
	frame_size = size - header_size;

	if (header.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM) {
		if (!(features & BIT(VIRTIO_NET_F_CSUM)) ||
		    (uint32_t)header.csum_start + header.csum_offset + CHECKSUM_SIZE > frame_size)
			return false;
	}
	if (header.hdr_len > frame_size)
		return false;
	return header.gso_type == VIRTIO_NET_HDR_GSO_NONE || may_segment(features, &header);
}
