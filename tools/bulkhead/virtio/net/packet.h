/* SPDX-License-Identifier: BSD-2-Clause */
/* The rules for a network card and its packets, whoever moves them. */
#pragma once

#include <linux/virtio_net.h>

#include "virtio/port.h"
#include "virtio/served.h"

enum net_queue {
	NET_RECEIVE,
	NET_TRANSMIT,
	NET_QUEUES,
};

#define NET_HEADER_SIZE ((uint32_t)sizeof(struct virtio_net_hdr_v1))
/* The header, Ethernet's with two VLAN tags, and the longest IPv6 packet. */
#define NET_PACKET_SIZE (NET_HEADER_SIZE + ETH_HLEN + 8 + 40 + 65535)
/* The most buffers that one packet may be spread over. Linux's smallest make 44. */
#define NET_MOST_MERGED 64

/* Checksums and TCP segmentation, both ways. UDP fragmentation is obsolete, and is not offered. */
#define NET_OFFLOADS                                                                          \
	(BIT(VIRTIO_NET_F_CSUM) | BIT(VIRTIO_NET_F_HOST_TSO4) | BIT(VIRTIO_NET_F_HOST_TSO6) | \
	 BIT(VIRTIO_NET_F_HOST_ECN) | BIT(VIRTIO_NET_F_GUEST_CSUM) |                          \
	 BIT(VIRTIO_NET_F_GUEST_TSO4) | BIT(VIRTIO_NET_F_GUEST_TSO6) |                        \
	 BIT(VIRTIO_NET_F_GUEST_ECN))
#define NET_FEATURES (NET_OFFLOADS | BIT(VIRTIO_NET_F_MRG_RXBUF))

/* A driver that accepts neither virtio 1 nor merged buffers leaves out the count of buffers. */
static inline uint32_t net_header_size(uint64_t features)
{
	const uint64_t counting = BIT(VIRTIO_F_VERSION_1) | BIT(VIRTIO_NET_F_MRG_RXBUF);

	return features & counting ? NET_HEADER_SIZE : sizeof(struct virtio_net_hdr);
}

void net_set_address(struct bulkhead_virtio_setup *setup, const struct served_device *given);

/* Whether a packet of `size` bytes, with its header, asks only for offloads that were negotiated. */
bool net_may_transmit(uint64_t features, const uint8_t *header, uint32_t size);
