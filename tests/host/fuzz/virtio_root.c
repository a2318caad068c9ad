/* SPDX-License-Identifier: BSD-2-Clause */
/* A hostile, sealed root as a virtio device's back end. The guest has secrets around its buffers. */
#include <fuzz/reach.h>

#define MOST_STEPS 60
#define MOST_PIECES 4
#define SECRET 0xa7 /* no other byte that EL2 hands over comes eight times in a row */
#define REQUEST 0x11
/* A chain's readable bytes lie here, and its writable ones after them, between secrets. */
#define READABLE(head) (RIG_BUFFERS + 64 + 128 * (head))
#define WRITABLE (RIG_BUFFERS + 2 * PAGE_SIZE + 3)
#define HEADS 2

static bool in_flight[RIG_QUEUES][HEADS], meddles;
static u16 reaped[RIG_QUEUES];

/* Each chain that the guest has posted comes back at most once. */
static void reap(void)
{
	for (unsigned int queue = 0; queue < RIG_QUEUES; queue++) {
		for (; reaped[queue] != *driver_used_index(queue); reaped[queue]++) {
			const u32 *element = driver_used(queue, reaped[queue]);
			u32 head = element[0] / 2;

			CHECK(element[0] % 2 == 0 && head < HEADS && in_flight[queue][head]);
			CHECK(element[1] <= 97 * KIB);
			in_flight[queue][head] = false;
		}
	}
}

static void post(void)
{
	unsigned int queue = take(RIG_QUEUES), head = take(HEADS);

	if (in_flight[queue][head])
		return;
	in_flight[queue][head] = true;
	POST(queue, 2 * head, { READABLE(head), 40 },
	     { WRITABLE, ONE_OF(1, 100, 97 * KIB), F_WRITE });
	checked_register_write(MMIO_QUEUE_NOTIFY, queue);
}

static void restart_guest(void)
{
	reach_restart_driver(ALL_TRANSPORT_FEATURES);
	memset(in_flight, 0, sizeof(in_flight));
	memset(reaped, 0, sizeof(reaped));
}

static struct bulkhead_virtio_piece take_piece(void)
{
	struct bulkhead_virtio_piece piece;

	piece.queue = NEAR(0, 1);
	piece.id = NEAR(0, 2);
	piece.action = take(4);
	piece.start = NEAR(0, 0, 39, 99, UINT32_MAX);
	piece.size = NEAR(0, 1, 40, 100, 97 * KIB);
	piece.data = NEAR(AREA_DATA, AREA_DATA, 0, AREA_SIZE - 40, UINT32_MAX);
	piece.written = NEAR(0, 1);
	return piece;
}

/* Another of the root's CPUs changes the list. */
static void meddle(guest_t loaded)
{
	struct bulkhead_virtio_piece piece;

	if (!meddles || !input_left() || take(4))
		return;
	piece = take_piece();
	area_write(take(MOST_PIECES) * sizeof(piece), &piece, sizeof(piece));
}

static void data_call(u32 number)
{
	u64 arguments[7] = { BULKHEAD_VIRTIO_HANDLE(rig.cell, 0),
			     rig.epoch,
			     0,
			     1 + take(MOST_PIECES),
			     AREA_DATA,
			     AREA_SIZE - AREA_DATA,
			     UINT64_MAX };

	for (size_t n = 0; number == BULKHEAD_HC_VIRTIO_COMPLETE && n < arguments[3]; n++) {
		struct bulkhead_virtio_piece piece = take_piece();

		area_write(n * sizeof(piece), &piece, sizeof(piece));
	}
	if (take(4) == 3) {
		u64 *argument = &arguments[take(ARRAY_SIZE(arguments))];

		*argument = NEAR(*argument, 0, AREA_SIZE, AREA_SIZE / 24, BIT(32), UINT64_MAX);
	}
	meddles = take(4) == 3;
	checked_data_call(number, arguments, meddle);
}

static void attach_anyhow(void)
{
	u64 page = NEAR(AREA_PAGE(0), rig.pages[5], CELL_RAM(4), CELL_DONATION(4), RESERVED_BASE,
			LINK_RAM, RAM_BASE, DEVICE_BASE, CONTIGUOUS, ITS_TABLES);

	if (take(2))
		checked_control(BULKHEAD_VIRTIO_DETACH, "", 1);
	checked_control(BULKHEAD_VIRTIO_ATTACH, &page, sizeof(page));
}

static void control_anyhow(void)
{
	union {
		struct bulkhead_virtio_setup setup;
		struct bulkhead_virtio_failure failure;
		u8 bytes[512];
	} request = { .bytes = { 0 } };
	u64 operation = NEAR(BULKHEAD_VIRTIO_PREPARE, BULKHEAD_VIRTIO_FAIL);
	size_t size = NEAR(sizeof(request.setup), sizeof(request.failure));

	if (operation == BULKHEAD_VIRTIO_FAIL)
		request.failure.epoch = rig.epoch;
	else
		request.setup = usual_setup();
	request.bytes[take(sizeof(request.setup))] ^= take(256);
	checked_control(operation, &request, size % sizeof(request));
}

static void check_no_secret(const u8 *page)
{
	const u64 secrets = SECRET * 0x0101010101010101UL;

	REQUIRE(!memmem(page, PAGE_SIZE, &secrets, sizeof(secrets)), "a secret has got out");
}

static void step(void)
{
	switch (take(16)) {
	case 0 ... 2:
		post();
		/* fall through */
	case 3 ... 4:
		data_call(BULKHEAD_HC_VIRTIO_TAKE);
		break;
	case 5 ... 10:
		data_call(BULKHEAD_HC_VIRTIO_COMPLETE);
		break;
	case 11:
		attach_anyhow();
		break;
	case 12:
		reach_attach();
		break;
	case 13:
		control_anyhow();
		break;
	case 14:
		call_widely(ONE_OF(BULKHEAD_HC_VIRTIO_INFO, BULKHEAD_HC_VIRTIO_PENDING),
			    (u64[7]){ NEAR(rig.cell, NEIGHBOUR), driver.buffer, PAGE_SIZE,
				      NEAR(0, 1), 1 });
		break;
	default:
		restart_guest();
	}
	reap();
	check_no_secret(memory_at(driver.buffer));
	for (size_t n = 0; n < AREA_PAGES; n++)
		check_no_secret(area_at(n * PAGE_SIZE));
}

static void run_root(void)
{
	reach_start();
	restart_guest();
	ram_fill(RIG_TABLE, SECRET, RIG_SHARED - RIG_TABLE);
	for (unsigned int head = 0; head < HEADS; head++)
		ram_fill(READABLE(head), REQUEST, 40);
	CHECK_ACCEPTED(call((int)BULKHEAD_HC_SEAL, 0, 0, 0));
	for (unsigned int n = 0; n < MOST_STEPS && input_left(); n++)
		step();

	/* The device is still what it was at the seal. */
	CHECK_EQUAL(register_read(MMIO_DEVICE_ID), RIG_DEVICE_ID);
	CHECK_EQUAL(register_read(MMIO_QUEUE_NUM_MAX), rig.queue_size);
	CHECK_EQUAL(register_read(MMIO_DEVICE_FEATURES), (u32)ALL_TRANSPORT_FEATURES | RIG_FEATURE);
	reach_end();
}

const struct fuzzer virtio_root_fuzzer = { "virtio_root", run_root };
