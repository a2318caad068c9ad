/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Virtio devices, a feature of the hypervisor: the MMIO transport and split virtqueues of OASIS
 * virtio 1.2. EL2 answers the guest's registers, and walks its rings. It knows no type of device.
 * That is left to a back end in the root, which sees copies of the buffers that the guest posts,
 * and neither a guest address nor any other byte.
 *
 * The copies pass through the device's "area": pages of the root's, in any order, which the calls
 * address by offset. A back end goes like this, before the seal or after it:
 *
 *	PREPARE                 once the cell is created, and before it starts
 *	DETACH, then ATTACH     give the device its area
 *	INFO                    learn the epoch, the status, the features and the queues
 *	TAKE, COMPLETE          while the status has DRIVER_OK, until a fault of the guest's
 *	DETACH                  before the area's pages are freed
 *
 * BULKHEAD_EVENT_VIRTIO says when to call PENDING, and that says when to repeat INFO and TAKE.
 *
 * An epoch ends when the guest resets the device, or its cell stops. All chains in flight are then
 * forgotten, and calls for that epoch are refused, so that no late completion reaches the guest.
 * The guest never waits for the back end. With none attached its requests just stay in its rings.
 */
#ifndef BULKHEAD_VIRTIO_H
#define BULKHEAD_VIRTIO_H

#include <bulkhead/hypercall.h>

#define BULKHEAD_MAX_VIRTIO_DEVICES 16 /* of one cell */
#define BULKHEAD_VIRTIO_MAX_QUEUES 8 /* of one device */
#define BULKHEAD_VIRTIO_MAX_QUEUE_SIZE 1024
#define BULKHEAD_VIRTIO_MAX_AREA_SIZE 0x10000000
#define BULKHEAD_VIRTIO_CONFIG_SIZE 256

enum bulkhead_virtio_record_type {
	BULKHEAD_RECORD_VIRTIO = 45, /* cell; up to BULKHEAD_MAX_VIRTIO_DEVICES */
};

/*
 * A cell's devices are numbered in the order of their records. Their registers lie in a row, each
 * BULKHEAD_VIRTIO_SLOT_SIZE after the one before, from a page boundary. If the row starts where the
 * EMPTY_SLOTS do, it takes the place of the first of those.
 *
 * The device's node in the cell's tree must say `dma-coherent`: EL2 uses write-back cacheable
 * accesses, unless the CPU that last set up or notified the device had its MMU or data cache off.
 */
struct bulkhead_virtio_record {
	struct bulkhead_item item;
	uint64_t guest;
	uint32_t irq; /* level-triggered, and the device's alone; otherwise as a UART's */
	uint32_t device_id; /* as the specification numbers the types; not 0 */
	uint32_t queues; /* the most that a back end may offer; not 0 */
	/* Likewise, for the size of each: a power of two. No chain may have more buffers. */
	uint32_t queue_size;
	uint32_t area_size; /* the most that a back end may attach, in bytes: whole pages, not 0 */
	uint32_t reserved;
};

/*
 * EL2 keeps its own checked copy of each chain in flight. A queue has room for this many buffers
 * for each unit of the record's `queue_size`. TAKE leaves chains in the guest's ring while there is
 * no room for one of the greatest length.
 */
#define BULKHEAD_VIRTIO_BUFFERS_PER_ENTRY 6

/* How many more pages the tables of the cell's donation need, for one device. */
static inline uint32_t bulkhead_virtio_pages(const struct bulkhead_virtio_record *record)
{
	return 6 + (record->area_size + 0x1fffff) / 0x200000 +
	       record->queues * ((record->queue_size + 31) / 32);
}

/* The seal allows them all. The cell may be in any state but CREATING and DESTROYING. */
enum bulkhead_virtio_hypercall {
	/* (cell, buffer, size, device, enum bulkhead_virtio_operation). The size may not be 0. */
	BULKHEAD_HC_VIRTIO_CONTROL = 40,
	/*
	 * (cell, buffer, size, device, 1 from the back end or 0 from an onlooker): fills as much of a
	 * struct bulkhead_virtio_info as fits. The back end then calls TAKE for each ready queue.
	 */
	BULKHEAD_HC_VIRTIO_INFO = 41,

	/*
	 * The other three are the data path. They do not wait for management calls, and broadcast no
	 * TLB invalidation. Calls for different devices run in parallel. A TAKE or COMPLETE for a
	 * device that another CPU is in, the guest's or the root's, is refused as BUSY: try again.
	 */

	/*
	 * (cell) -> BULKHEAD_VIRTIO_NOTIFIED and _CHANGED bits, which it clears. It is never refused,
	 * and returns 0 for an ID that has no devices, or no cell.
	 *
	 * Setting a bit posts an event, and the back end sets the rate of those. After one
	 * notification, a queue's others are ignored until a TAKE has found it empty. After one change,
	 * others are not reported until the back end's INFO. INFO and ATTACH re-arm both notifications
	 * and reports of changes. With no area, nothing is reported.
	 */
	BULKHEAD_HC_VIRTIO_PENDING = 42,
	/*
	 * (handle, epoch, list, count, data, size, queues) -> chains taken, queues that have more.
	 *
	 * Takes up to `count` chains from `queues`, a bit for each, the lowest queue first. It writes
	 * a struct bulkhead_virtio_chain for each at `list`, and packs their readable bytes into the
	 * `size` bytes at `data`. Both are offsets in the area. `list` is a multiple of 8, and `data`
	 * of BULKHEAD_VIRTIO_ALIGN; the size is rounded down to one too.
	 * It stops early at the bound on work, and after a chain whose bytes it could not all copy.
	 *
	 * The guest need not notify a queue that is said to have more, so call again for those. For any
	 * other queue that was asked for, NOTIFIED will be set when there is something to take.
	 *
	 * A malformed ring is no refusal. The call returns the chains before it, and sets CHANGED.
	 */
	BULKHEAD_HC_VIRTIO_TAKE = 43,
	/*
	 * (handle, epoch, list, count) -> pieces done.
	 *
	 * Carries out `count` struct bulkhead_virtio_piece at `list`, which is aligned as above, in
	 * order. At the bound on work it stops, and leaves in the piece that it had reached what
	 * remains of that. Call again with the rest of the list: each call makes progress.
	 *
	 * The guest sees the completions of a list together, at its end, and gets at most one
	 * interrupt, unless another COMPLETE or a DETACH for the device comes between the calls.
	 * A bad piece ends the list: those before it count, and its index is in the refusal.
	 */
	BULKHEAD_HC_VIRTIO_COMPLETE = 44,
};

/* Names a device in TAKE and COMPLETE. */
#define BULKHEAD_VIRTIO_HANDLE(cell, device) ((cell)*BULKHEAD_MAX_VIRTIO_DEVICES + (device))

/* One of the device's queues may have chains to take. */
#define BULKHEAD_VIRTIO_NOTIFIED(device) (1U << (device))
/* Its epoch, its set of ready queues, or DRIVER_OK, FAILED or NEEDS_RESET in its status. */
#define BULKHEAD_VIRTIO_CHANGED(device) (0x10000U << (device))

#define BULKHEAD_VIRTIO_ALIGN 16

/*
 * The bound on the work of one TAKE or COMPLETE, and so on how long a guest's reset may wait. A
 * call has an allowance of so many bytes. Each byte that it copies counts, and so does each step,
 * at 512: a step is a chain, a piece, or a buffer that it looks at. Once the allowance is spent, the
 * call only ends the chain or piece that it is at, which is at most the record's `queue_size` steps.
 * A buffer outside the main RAM also takes a search of the cell's other private regions.
 */
#define BULKHEAD_VIRTIO_CALL_BYTES 0x18000
#define BULKHEAD_VIRTIO_CALL_STEPS (BULKHEAD_VIRTIO_CALL_BYTES / 512)
/* The allowance while the guest has its caches off, since each access then goes to DRAM. */
#define BULKHEAD_VIRTIO_UNCACHED_CALL_BYTES (BULKHEAD_VIRTIO_CALL_BYTES / 8)

/* A chain is two strings of bytes: its readable buffers end to end, and its writable ones. */
struct bulkhead_virtio_chain {
	uint16_t queue;
	uint16_t id; /* below the queue's size, and unique among its chains in flight */
	uint32_t flags;
	uint32_t readable; /* how many bytes */
	uint32_t writable; /* likewise; EL2 never reads them */
	uint32_t data; /* where in the area its readable bytes start; aligned */
	uint32_t copied; /* how many are there; a FETCH piece gets the rest */
};

/* It was in flight at a DETACH. Such chains come first, in their old order. */
#define BULKHEAD_VIRTIO_AGAIN 0x1

enum bulkhead_virtio_action {
	/* Copies from the area into the chain's writable bytes. The others stay as they were. */
	BULKHEAD_VIRTIO_STORE = 0,
	/* The same, and then gives the chain back to the guest. The size may be 0. */
	BULKHEAD_VIRTIO_FINISH = 1,
	/* Copies from the chain's readable bytes into the area. */
	BULKHEAD_VIRTIO_FETCH = 2,
};

/*
 * It may have any size. If the guest has stopped using its queue, which then stays off for the
 * epoch, a FETCH is refused as STALE, and the other actions do nothing.
 */
struct bulkhead_virtio_piece {
	uint16_t queue;
	uint16_t id;
	uint32_t action;
	uint32_t start; /* within the chain's writable or readable bytes */
	uint32_t size;
	uint32_t data; /* within the area */
	uint32_t written; /* FINISH: the length that the guest is told; at most `writable` */
};

enum bulkhead_virtio_operation {
	/*
	 * Buffer: struct bulkhead_virtio_setup. Until then the guest reads a device ID of 0, which
	 * means an empty slot. The setup lasts as long as the cell, whatever becomes of the back end.
	 *
	 * It may be repeated. A new `config` gets a new generation, and raises the configuration-change
	 * interrupt. The rest can change only before the seal, and while the device's status is 0.
	 */
	BULKHEAD_VIRTIO_PREPARE = 0,
	/*
	 * Buffer: the physical addresses of up to BULKHEAD_VIRTIO_ATTACH_PAGES pages, 64 bits each,
	 * which are added to the end of the area. They are RAM that the root may write, outside every
	 * reservation, and it maps them write-back cacheable.
	 */
	BULKHEAD_VIRTIO_ATTACH = 1,
	/*
	 * The buffer is ignored. EL2 forgets the area, as it does when the cell is destroyed. Chains
	 * in flight stay so, and TAKE hands each out again before it can be completed.
	 */
	BULKHEAD_VIRTIO_DETACH = 2,
	/*
	 * Buffer: struct bulkhead_virtio_failure. Sets NEEDS_RESET, with the fault BACK_END, if the
	 * status has DRIVER_OK. TAKE and COMPLETE go on, so that a back end can fail the requests of
	 * a driver that ignores the bit.
	 */
	BULKHEAD_VIRTIO_FAIL = 3,
};

#define BULKHEAD_VIRTIO_ATTACH_PAGES 64

/*
 * The feature bits that belong to a type of device. EL2 adds the three below, and offers no other.
 * As QEMU does, it serves a driver that leaves VERSION_1 out, so a back end must look at that bit.
 */
#define BULKHEAD_VIRTIO_DEVICE_FEATURES 0xfffc000000ffffffULL
#define BULKHEAD_VIRTIO_F_INDIRECT_DESC (1ULL << 28)
#define BULKHEAD_VIRTIO_F_EVENT_IDX (1ULL << 29)
#define BULKHEAD_VIRTIO_F_VERSION_1 (1ULL << 32)

struct bulkhead_virtio_setup {
	uint64_t features; /* within BULKHEAD_VIRTIO_DEVICE_FEATURES */
	uint32_t device_id; /* the record's */
	uint32_t reserved;
	/* QueueNumMax: a power of two, or 0 for no such queue. The record limits them. */
	uint16_t queue_sizes[BULKHEAD_VIRTIO_MAX_QUEUES];
	/* The guest's writes to it are ignored, so offer no feature that needs them. */
	uint8_t config[BULKHEAD_VIRTIO_CONFIG_SIZE];
};

struct bulkhead_virtio_failure {
	uint64_t epoch;
	uint64_t reason; /* the back end's own number, which becomes the fault's `value` */
};

/* Bits of the device's status. */
#define BULKHEAD_VIRTIO_DRIVER_OK 0x04
#define BULKHEAD_VIRTIO_FEATURES_OK 0x08
#define BULKHEAD_VIRTIO_NEEDS_RESET 0x40
#define BULKHEAD_VIRTIO_FAILED 0x80

/* Why a device has come to need a reset. The comments say what `value` is. */
enum bulkhead_virtio_fault_kind {
	BULKHEAD_VIRTIO_FAULT_NONE = 0,
	BULKHEAD_VIRTIO_FAULT_BACK_END = 1, /* its reason */
	/* The driver asked for what is not offered, or skipped FEATURES_OK as a legacy one does. */
	BULKHEAD_VIRTIO_FAULT_FEATURES = 2, /* those that it asked for */
	BULKHEAD_VIRTIO_FAULT_QUEUE_SIZE = 3, /* the size: no power of two, or too large */
	/* A part of the queue is misaligned, or is not in the cell's own RAM with the rights needed. */
	BULKHEAD_VIRTIO_FAULT_RING = 4, /* 0 for the descriptors, 1 available ring, 2 used ring */
	BULKHEAD_VIRTIO_FAULT_OVERRUN = 5, /* how many chains are available: more than fit */
	BULKHEAD_VIRTIO_FAULT_INDEX = 6, /* a descriptor's index that is beyond its table */
	BULKHEAD_VIRTIO_FAULT_IN_FLIGHT = 7, /* a head that is offered again before it was used */
	BULKHEAD_VIRTIO_FAULT_TOO_LONG = 8, /* the limit on buffers; the chain may be a loop */
	BULKHEAD_VIRTIO_FAULT_TOO_LARGE = 9, /* the chain has 4 GiB or more; 0 */
	/* A buffer is not in the cell's own RAM, with the rights needed. */
	BULKHEAD_VIRTIO_FAULT_BUFFER = 10, /* its size */
	BULKHEAD_VIRTIO_FAULT_ORDER = 11, /* a readable buffer follows a writable one; 0 */
	/* An indirect table is not negotiated, nested, followed by more, ill-sized, or not in RAM. */
	BULKHEAD_VIRTIO_FAULT_INDIRECT = 12, /* its size */
};

struct bulkhead_virtio_fault {
	uint32_t kind;
	uint32_t queue; /* for the kinds from QUEUE_SIZE on */
	uint64_t value;
};

/* The counts are since the cell was created. */
struct bulkhead_virtio_queue_info {
	uint32_t size; /* as the guest has set it, or 0 unless the queue is ready */
	uint16_t depth; /* chains that are taken and not finished */
	uint16_t max_depth;
	uint64_t requests; /* chains finished */
	uint64_t bytes_out; /* copied from the guest */
	uint64_t bytes_in; /* copied to it */
};

struct bulkhead_virtio_info {
	uint64_t epoch; /* never 0 */
	uint64_t features; /* as negotiated; 0 until FEATURES_OK */
	uint32_t status;
	uint32_t device_id; /* the record's */
	uint32_t prepared; /* 1 or 0 */
	uint32_t attached; /* bytes of area */
	uint32_t max_queues, max_queue_size, max_area_size; /* the record's */
	uint32_t faults; /* since the cell was created */
	struct bulkhead_virtio_fault fault; /* the latest; it outlives a reset */
	uint64_t interrupts; /* for used buffers, since the cell was created */
	struct bulkhead_virtio_queue_info queues[BULKHEAD_VIRTIO_MAX_QUEUES];
};

enum bulkhead_virtio_refusal_code {
	BULKHEAD_REFUSED_NO_SUCH_VIRTIO = 152, /* device, cell */
	BULKHEAD_REFUSED_BAD_VIRTIO_REQUEST = 153, /* operation, the buffer's size */
	BULKHEAD_REFUSED_VIRTIO_SETUP = 154, /* the offset of a field that is not allowed */
	BULKHEAD_REFUSED_VIRTIO_IN_USE = 155, /* its status: only `config` can change now */
	BULKHEAD_REFUSED_VIRTIO_AREA = 156, /* offset, size: misaligned, or beyond the area */
	/* The epoch is over, or the device is not running in it. Call INFO. */
	BULKHEAD_REFUSED_VIRTIO_STALE = 157, /* the present epoch, the status */
	/* Its chain is not handed out, or it reaches beyond the chain or the area. */
	BULKHEAD_REFUSED_VIRTIO_PIECE = 158, /* its index in the list */
};

#endif
