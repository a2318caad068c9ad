/* SPDX-License-Identifier: BSD-2-Clause */
/* The MMIO transport's registers and the split ring, as OASIS virtio 1.2 has them. */
#ifndef INMATE_LIB_VIRTIO_MMIO_H
#define INMATE_LIB_VIRTIO_MMIO_H

#include <stdint.h>

#define MMIO_MAGIC 0x000
#define MMIO_VERSION 0x004
#define MMIO_DEVICE_ID 0x008
#define MMIO_DEVICE_FEATURES 0x010
#define MMIO_DEVICE_FEATURES_SEL 0x014
#define MMIO_DRIVER_FEATURES 0x020
#define MMIO_DRIVER_FEATURES_SEL 0x024
#define MMIO_QUEUE_SEL 0x030
#define MMIO_QUEUE_NUM_MAX 0x034
#define MMIO_QUEUE_NUM 0x038
#define MMIO_QUEUE_READY 0x044
#define MMIO_QUEUE_NOTIFY 0x050
#define MMIO_INTERRUPT_STATUS 0x060
#define MMIO_INTERRUPT_ACK 0x064
#define MMIO_STATUS 0x070
#define MMIO_QUEUE_DESC 0x080
#define MMIO_QUEUE_DRIVER 0x090
#define MMIO_QUEUE_DEVICE 0x0a0
#define MMIO_CONFIG_GENERATION 0x0fc
#define MMIO_CONFIG 0x100

#define MAGIC_VALUE 0x74726976
#define MODERN_VERSION 2
#define INTERRUPT_CONFIG_CHANGE 0x2
#define FEATURE_VERSION_1 (1ULL << 32)

#define STATUS_ACKNOWLEDGE 0x01
#define STATUS_DRIVER 0x02
#define STATUS_DRIVER_OK 0x04
#define STATUS_FEATURES_OK 0x08
#define STATUS_NEEDS_RESET 0x40
#define STATUS_FAILED 0x80

#define DESCRIPTOR_NEXT 0x1
#define DESCRIPTOR_WRITE 0x2
#define AVAILABLE_NO_INTERRUPT 0x1
#define USED_NO_NOTIFY 0x1

struct virtio_descriptor {
	uint64_t address;
	uint32_t size;
	uint16_t flags;
	uint16_t next;
};

/* Each ring is followed by one more 16-bit word, which only event indexes use. */
struct virtio_available {
	uint16_t flags;
	uint16_t index;
	uint16_t ring[];
};

struct virtio_used {
	uint16_t flags;
	uint16_t index;
	struct {
		uint32_t head;
		uint32_t written;
	} ring[];
};

#endif
