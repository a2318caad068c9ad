/* SPDX-License-Identifier: BSD-2-Clause */
/* A virtio device's two users: a guest's driver, and a back end in the root. */
#pragma once

#include <harness/check.h>
#include <harness/system.h>

/* The specification's numbers, stated apart from the hypervisor's. */
enum {
	MMIO_MAGIC = 0x00,
	MMIO_VERSION = 0x04,
	MMIO_DEVICE_ID = 0x08,
	MMIO_DEVICE_FEATURES = 0x10,
	MMIO_DEVICE_FEATURES_SEL = 0x14,
	MMIO_DRIVER_FEATURES = 0x20,
	MMIO_DRIVER_FEATURES_SEL = 0x24,
	MMIO_QUEUE_SEL = 0x30,
	MMIO_QUEUE_NUM_MAX = 0x34,
	MMIO_QUEUE_NUM = 0x38,
	MMIO_QUEUE_READY = 0x44,
	MMIO_QUEUE_NOTIFY = 0x50,
	MMIO_INTERRUPT_STATUS = 0x60,
	MMIO_INTERRUPT_ACK = 0x64,
	MMIO_STATUS = 0x70,
	MMIO_QUEUE_DESC = 0x80,
	MMIO_QUEUE_DRIVER = 0x90,
	MMIO_QUEUE_DEVICE = 0xa0,
	MMIO_SHM_LEN = 0xb0,
	MMIO_GENERATION = 0xfc,
	MMIO_CONFIG = 0x100,
};

enum {
	F_NEXT = 1,
	F_WRITE = 2,
	F_INDIRECT = 4,
};

struct virtq_desc {
	u64 address;
	u32 size;
	u16 flags, next;
};

#define STATUS_FOUND 3 /* ACKNOWLEDGE and DRIVER */
#define STATUS_NEGOTIATED (STATUS_FOUND | BULKHEAD_VIRTIO_FEATURES_OK)
#define STATUS_RUNNING (STATUS_NEGOTIATED | BULKHEAD_VIRTIO_DRIVER_OK)
#define ALL_TRANSPORT_FEATURES                                           \
	(BULKHEAD_VIRTIO_F_VERSION_1 | BULKHEAD_VIRTIO_F_INDIRECT_DESC | \
	 BULKHEAD_VIRTIO_F_EVENT_IDX)

#define RIG_DEVICE_ID 2
#define RIG_FEATURE BIT(9)
#define RIG_QUEUES 2
#define RIG_IRQ 48 /* in a virtual cell */
#define RIG_SPARE_IRQ 100

/*
 * The guest has its main RAM, and right after it a page each of more RAM, read-only RAM, and shared
 * RAM. Its rings and an indirect table come first, for queues of up to 256.
 */
#define RIG_RAM_SIZE (128 * KIB)
#define RIG_MORE_RAM (GUEST_RAM + RIG_RAM_SIZE)
#define RIG_READ_ONLY (RIG_MORE_RAM + PAGE_SIZE)
#define RIG_SHARED (RIG_READ_ONLY + PAGE_SIZE)
#define RIG_PRIVATE_PAGES ((RIG_SHARED - GUEST_RAM) / PAGE_SIZE)
#define RIG_DESCRIPTORS(queue) (GUEST_RAM + 2 * PAGE_SIZE * (queue))
#define RIG_AVAILABLE(queue) (RIG_DESCRIPTORS(queue) + PAGE_SIZE)
#define RIG_USED(queue) (RIG_AVAILABLE(queue) + KIB)
#define RIG_TABLE RIG_DESCRIPTORS(RIG_QUEUES)
#define RIG_BUFFERS (RIG_TABLE + PAGE_SIZE)

/* The area's pages lie apart, and in falling order. It has a list, and then data. */
#define AREA_PAGES 32
#define AREA_SIZE (AREA_PAGES * PAGE_SIZE)
#define AREA_PAGE(n) (RAM_BASE + 512 * MIB - 2 * PAGE_SIZE * (n))
#define AREA_DATA (2 * PAGE_SIZE)

extern struct rig {
	u64 cell;
	unsigned int device; /* the one that the functions below use */
	struct core *core; /* the guest's */
	irq_t irq;
	u32 queue_size;
	bool caches_off; /* the guest's */
	physical_t pages[RIG_PRIVATE_PAGES]; /* as stage 2 maps them */
	u16 posted[RIG_QUEUES]; /* the guest's available index */
	u64 epoch; /* the back end's */
} rig;

/* Gives a cell, colored or not, the memory above and so many devices. */
void rig_describe(struct descriptor *cell, unsigned int devices, u32 queue_size);
/* Runs the cell, whose first CPU is that core. Nothing is prepared. */
void rig_run(struct descriptor *cell, struct core *core);
/* Prepares and attaches, brings the driver up with those features, and tells the back end. */
void rig_connect(u64 features);

/* The guest. */

u8 *ram_at(guest_t address);
void ram_write(guest_t address, const void *bytes, size_t size);
void ram_fill(guest_t address, u8 byte, size_t size);
u32 register_read(u32 offset);
void register_write(u32 offset, u32 value);
/* Resets the device first. Returns whether FEATURES_OK has stuck. */
bool driver_negotiate(u64 features);
void driver_add_queue(unsigned int queue, u32 size, const guest_t parts[3]);
void driver_start(u64 features);
void driver_describe(guest_t table, u16 index, struct virtq_desc descriptor);
void driver_offer(unsigned int queue, u16 head);
/* Links descriptors from `head` on, and offers them. */
void driver_post(unsigned int queue, u16 head, const struct virtq_desc *buffers, size_t count);
#define POST(queue, head, ...)                                         \
	driver_post(queue, head, (struct virtq_desc[]){ __VA_ARGS__ }, \
		    ARRAY_SIZE(((struct virtq_desc[]){ __VA_ARGS__ })))
u16 *driver_used_index(unsigned int queue);
/* The head and the length in the n-th element. */
u32 *driver_used(unsigned int queue, u16 n);

/* The back end. */

u8 *area_at(u64 offset);
void area_write(u64 offset, const void *bytes, size_t size);
struct bulkhead_virtio_setup usual_setup(void);
struct verdict back_end_control(u64 operation, const void *bytes, size_t size);
void back_end_attach(void);
void back_end_detach(void);
struct bulkhead_virtio_info device_info(bool as_back_end);
/* Makes a call with up to seven arguments. */
struct verdict call_widely(u32 number, const u64 arguments[7]);
u64 back_end_pending(void);
/* Takes from all queues, to the start of the area. */
struct verdict back_end_take(u64 count, u64 room);
struct bulkhead_virtio_chain chain_taken(size_t n);
/* Calls until the list is done or refused. The value is how many calls that took. */
struct verdict back_end_complete(const struct bulkhead_virtio_piece *pieces, size_t count);
#define COMPLETE(...)                                                      \
	back_end_complete((struct bulkhead_virtio_piece[]){ __VA_ARGS__ }, \
			  ARRAY_SIZE(((struct bulkhead_virtio_piece[]){ __VA_ARGS__ })))
#define FINISH(queue, id, size)                                             \
	{                                                                   \
		queue, id, BULKHEAD_VIRTIO_FINISH, 0, size, AREA_DATA, size \
	}
