/* SPDX-License-Identifier: BSD-2-Clause */
/* A hostile guest of a virtio device, which also rewrites its rings while EL2 reads them. */
#include <fuzz/reach.h>

#define MOST_STEPS 60
#define MOST_HELD 64

/* The back end, which keeps to the rules. */
static struct bulkhead_virtio_chain held[MOST_HELD];
static size_t held_count;
static unsigned int meddling_odds;

static guest_t take_address(void)
{
	if (take(4))
		return RIG_BUFFERS + take(RIG_MORE_RAM - RIG_BUFFERS);
	return NEAR(GUEST_RAM, RIG_DESCRIPTORS(1), RIG_USED(0), RIG_TABLE, RIG_MORE_RAM,
		    RIG_READ_ONLY, RIG_SHARED, GUEST_SLOTS, CELL_RAM(4), RESERVED_BASE, 0);
}

static struct virtq_desc take_descriptor(void)
{
	guest_t address = take_address();
	u32 size = NEAR(0, 1, 16, 64, PAGE_SIZE, 97 * KIB);
	u16 flags = take(8);

	return (struct virtq_desc){ address, size, flags, NEAR(0, 1, 3, rig.queue_size) };
}

static void rewrite(guest_t address)
{
	struct virtq_desc descriptor = take_descriptor();

	meddle_in_ram(address & -sizeof(descriptor), &descriptor, sizeof(descriptor));
}

/* It changes what EL2 is about to load, or else what it has loaded last. */
static void meddle(guest_t loaded)
{
	static guest_t last;

	if (meddling_odds && input_left() && !take(meddling_odds))
		rewrite(loaded && take(2) ? loaded : last ?: RIG_TABLE);
	if (loaded)
		last = loaded;
	if (!meddling_odds)
		last = 0;
}

/* A chain that is right, or nearly so. Its buffers are all alike, to make long ones cheaply. */
static void post(void)
{
	unsigned int queue = take(RIG_QUEUES);
	bool indirect = take(2);
	u16 head = take(rig.queue_size), first = indirect ? 0 : head;
	u32 count = ONE_OF(1, 2, 3, rig.queue_size - first), readable = take(count + 1);
	guest_t address = take_address();
	u32 size = NEAR(1, 16, 512, PAGE_SIZE, 97 * KIB);

	for (u32 n = 0; n < count && first + n < 256; n++)
		driver_describe(indirect ? RIG_TABLE : RIG_DESCRIPTORS(queue), first + n,
				(struct virtq_desc){ address + n, size,
						     (n < readable ? 0 : F_WRITE) |
							     (n + 1 < count ? F_NEXT : 0),
						     first + n + 1 });
	if (indirect)
		driver_describe(RIG_DESCRIPTORS(queue), head,
				(struct virtq_desc){ RIG_TABLE, 16 * count, F_INDIRECT });
	driver_offer(queue, head);
}

static void notice_reset(void)
{
	struct bulkhead_virtio_info info = device_info(true);

	if (info.epoch != rig.epoch)
		held_count = 0;
	rig.epoch = info.epoch;
}

static void take_some(void)
{
	u64 room = ONE_OF(AREA_SIZE - AREA_DATA, 0, 100);
	struct verdict taken = checked_data_call(BULKHEAD_HC_VIRTIO_TAKE,
						 (u64[7]){ BULKHEAD_VIRTIO_HANDLE(rig.cell, 0),
							   rig.epoch, 0, MOST_HELD - held_count,
							   AREA_DATA, room, BIT(RIG_QUEUES) - 1 },
						 meddle);

	if (taken.refusal) {
		CHECK_REFUSED(taken, VIRTIO_STALE);
		notice_reset();
		return;
	}
	for (size_t n = 0; n < taken.value; n++) {
		struct bulkhead_virtio_chain chain = held[held_count++] = chain_taken(n);

		CHECK(chain.copied <= chain.readable &&
		      chain.data + chain.copied <= AREA_DATA + room);
	}
}

/* Whatever the guest has done, a right piece is done in the end, or its epoch is over. */
static void serve_one(void)
{
	size_t which = take(held_count);
	struct bulkhead_virtio_chain chain = held[which];
	u32 action = take(BULKHEAD_VIRTIO_FETCH + 1);
	u32 whole = action == BULKHEAD_VIRTIO_FETCH ? chain.readable : chain.writable;
	u32 start = take(2) ? 0 : take(whole + 1UL);
	struct bulkhead_virtio_piece piece = { chain.queue,
					       chain.id,
					       action,
					       start,
					       min(whole - start, AREA_SIZE - AREA_DATA),
					       AREA_DATA,
					       chain.writable };
	struct verdict verdict;

	area_write(0, &piece, sizeof(piece));
	for (u32 left = piece.size;; left = piece.size) {
		verdict = checked_data_call(
			BULKHEAD_HC_VIRTIO_COMPLETE,
			(u64[7]){ BULKHEAD_VIRTIO_HANDLE(rig.cell, 0), rig.epoch, 0, 1 }, meddle);
		if (verdict.refusal || verdict.value)
			break;
		memcpy(&piece, area_at(0), sizeof(piece));
		CHECK(piece.size < left);
	}
	CHECK(!verdict.refusal || verdict.refusal == BULKHEAD_REFUSED_VIRTIO_STALE);
	if (action == BULKHEAD_VIRTIO_FINISH)
		held[which] = held[--held_count];
}

static void move_queue(void)
{
	u32 offset = ONE_OF(MMIO_QUEUE_DESC, MMIO_QUEUE_DRIVER, MMIO_QUEUE_DEVICE);

	checked_register_write(MMIO_STATUS, 0);
	checked_register_write(MMIO_DRIVER_FEATURES, take(4) << 28);
	checked_register_write(MMIO_STATUS, STATUS_NEGOTIATED);
	checked_register_write(MMIO_QUEUE_NUM, NEAR(rig.queue_size, 1, 2));
	checked_register_write(MMIO_QUEUE_DESC, RIG_DESCRIPTORS(0));
	checked_register_write(MMIO_QUEUE_DRIVER, RIG_AVAILABLE(0));
	checked_register_write(MMIO_QUEUE_DEVICE, RIG_USED(0));
	checked_register_write(offset, take_address() & -ONE_OF(16, 4, 1));
	checked_register_write(MMIO_QUEUE_READY, 1);
	checked_register_write(MMIO_STATUS, STATUS_RUNNING);
	notice_reset();
}

static void access_registers(void)
{
	u32 offset = take(BULKHEAD_VIRTIO_SLOT_SIZE), size = ONE_OF(1, 2, 8);

	guest_read(rig.core, GUEST_SLOTS + (offset & -size), size);
	guest_write(rig.core, GUEST_SLOTS + (offset & -size), size, UINT64_MAX);
	register_read(offset & -4);
	offset = take(2) ? offset & -4 : ONE_OF(MMIO_QUEUE_SEL, MMIO_QUEUE_READY, MMIO_STATUS);
	checked_register_write(offset, NEAR(0, 1, STATUS_RUNNING, GUEST_RAM));
}

static void step(void)
{
	switch (take(16)) {
	case 0 ... 3:
		post();
		break;
	case 4:
		post();
		/* fall through */
	case 5 ... 6:
		meddling_odds = ONE_OF(0, 0, 4, 32);
		take_some();
		break;
	case 7 ... 9:
		if (held_count)
			serve_one();
		break;
	case 10:
		rewrite(GUEST_RAM + take(RIG_BUFFERS - GUEST_RAM));
		break;
	case 11:
		access_registers();
		break;
	case 12:
		move_queue();
		break;
	case 13:
		reach_attach();
		held_count = 0;
		break;
	default:
		if (device_info(false).status == STATUS_RUNNING && take(4))
			break;
		reach_restart_driver(take(4) ? ALL_TRANSPORT_FEATURES : 0);
		held_count = 0;
	}
}

static void run_guest(void)
{
	reach_start();
	held_count = meddling_odds = 0;
	meddle(0);
	for (unsigned int n = 0; n < MOST_STEPS && input_left(); n++)
		step();
	reach_end();
}

const struct fuzzer virtio_guest_fuzzer = { "virtio_guest", run_guest };
