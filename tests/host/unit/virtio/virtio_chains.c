/* SPDX-License-Identifier: BSD-2-Clause */
/* What TAKE and COMPLETE copy, what they leave alone, and what they refuse. */
#include <unit/virtio/cell.h>

#define SECRET 0x5e
#define REQUEST 0x11
#define ANSWER 0x22
#define STORE BULKHEAD_VIRTIO_STORE
#define FETCH BULKHEAD_VIRTIO_FETCH

static size_t count_in_area(u8 byte)
{
	size_t count = 0;

	for (u64 offset = 0; offset < AREA_SIZE; offset++)
		count += *area_at(offset) == byte;
	return count;
}

static size_t count_in_ram(guest_t address, size_t size, u8 byte)
{
	size_t count = 0;

	while (size--)
		count += *ram_at(address++) == byte;
	return count;
}

static void fill_data(u8 byte)
{
	for (u64 offset = AREA_DATA; offset < AREA_SIZE; offset += PAGE_SIZE)
		memset(area_at(offset), byte, PAGE_SIZE);
}

static void post_table(u16 head, const struct virtq_desc *buffers, size_t count)
{
	for (size_t n = 0; n < count; n++)
		driver_describe(RIG_TABLE, n,
				(struct virtq_desc){
					buffers[n].address, buffers[n].size,
					buffers[n].flags | (n + 1 < count ? F_NEXT : 0), n + 1 });
	POST(0, head, { RIG_TABLE, count * sizeof(*buffers), F_INDIRECT });
}

static void refuse_secret_reads(struct range memory, bool write)
{
	const u8 *bytes = (rig.caches_off ? memory_uncached_at : memory_at)(memory.base);

	CHECK(write || !memchr(bytes, SECRET, memory.size));
}

TEST(secrets_beside_between_and_inside_writable_buffers_reach_nobody)
{
	/* They share cache lines, cross pages, and the third crosses into another region. */
	const struct virtq_desc buffers[] = {
		{ RIG_BUFFERS + 3, 13 },
		{ RIG_BUFFERS + PAGE_SIZE - 7, 5001 },
		{ RIG_MORE_RAM - 9, 30 },
		{ RIG_BUFFERS + 17, 0 },
		{ RIG_BUFFERS + 16, 41, F_WRITE },
		{ RIG_BUFFERS + 4 * PAGE_SIZE - 1, 9000, F_WRITE },
		{ RIG_BUFFERS + 2, 1, F_WRITE },
	};
	const size_t readable = 13 + 5001 + 30, writable = 41 + 9000 + 1;
	const size_t planted = RIG_SHARED - RIG_BUFFERS;

	for_each_fresh(round, 4 * CELL_KINDS) {
		struct bulkhead_virtio_chain chain;

		run_cell(round / 4, QUEUE_SIZE);
		rig.caches_off = round & 1;
		rig_connect(ALL_TRANSPORT_FEATURES);
		ram_fill(RIG_BUFFERS, SECRET, planted);
		for (size_t n = 0; !buffers[n].flags; n++)
			ram_fill(buffers[n].address, REQUEST, buffers[n].size);
		if (round & 2)
			post_table(5, buffers, ARRAY_SIZE(buffers));
		else
			driver_post(0, 5, buffers, ARRAY_SIZE(buffers));

		machine.copy_observer = refuse_secret_reads;
		TAKE(1);
		chain = chain_taken(0);
		CHECK(chain.id == 5 && chain.readable == readable && chain.writable == writable);
		CHECK(chain.data == AREA_DATA && chain.copied == readable);
		CHECK_EQUAL(count_in_area(REQUEST), readable);
		/* No way of asking gets more. */
		CHECK_REFUSED(COMPLETE({ 0, 5, FETCH, 0, readable + 1, AREA_DATA }), VIRTIO_PIECE);
		CHECK_REFUSED(COMPLETE({ 0, 5, FETCH, readable, 1, AREA_DATA }), VIRTIO_PIECE);
		CHECK_REFUSED(COMPLETE({ 0, 5, FETCH, -1U, 2, AREA_DATA }), VIRTIO_PIECE);
		CHECK_ACCEPTED(COMPLETE({ 0, 5, FETCH, 0, readable, 8 * PAGE_SIZE }));
		back_end_detach();
		back_end_attach();
		TAKE(1);
		CHECK_EQUAL(count_in_area(SECRET), 0);
		device_info(false);
		CHECK(!memchr(memory_at(driver.buffer), SECRET, PAGE_SIZE));

		/* What the back end does not supply stays as it was, whatever length it claims. */
		fill_data(ANSWER);
		CHECK_ACCEPTED(COMPLETE(
			{ 0, 5, STORE, 40, 3, AREA_DATA },
			{ 0, 5, BULKHEAD_VIRTIO_FINISH, writable - 1, 1, AREA_DATA, writable }));
		CHECK_EQUAL(count_in_ram(RIG_BUFFERS, planted, SECRET), planted - readable - 4);
		CHECK_EQUAL(*ram_at(RIG_BUFFERS + 56), ANSWER);
		CHECK_EQUAL(count_in_ram(buffers[5].address, 2, ANSWER), 2);
		CHECK_EQUAL(*ram_at(RIG_BUFFERS + 2), ANSWER);
		CHECK(*driver_used_index(0) == 1 && driver_used(0, 0)[0] == 5);
		CHECK_EQUAL(driver_used(0, 0)[1], writable);
		CHECK_EQUAL(count_in_area(SECRET), 0);
	}
}

static u64 bytes_in_call;

static void check_instruction(const struct event *event)
{
	if (same(event->instruction, "tlbi")) {
		CHECK(same(event->operand, "alle2"));
		bytes_in_call = 0;
	} else if (same(event->instruction, "copy")) {
		bytes_in_call += event->value;
		CHECK(bytes_in_call <= BULKHEAD_VIRTIO_CALL_BYTES);
	}
}

TEST(a_mebibyte_moves_in_bounded_pieces_with_no_broadcast)
{
	struct virtq_desc buffers[256];
	u64 done;

	connect_cell(COLORED_CELL, 256);
	for (size_t n = 0; n < 20; n++)
		ram_fill(RIG_BUFFERS + n * PAGE_SIZE, n + 1, PAGE_SIZE);
	for (size_t n = 0; n < ARRAY_SIZE(buffers); n++)
		buffers[n] = (struct virtq_desc){ RIG_BUFFERS + n * 7 % 20 * PAGE_SIZE, PAGE_SIZE };
	post_table(0, buffers, ARRAY_SIZE(buffers));
	POST(0, 1, { RIG_BUFFERS + 1, 100 * KIB, F_WRITE });
	machine.observer = check_instruction;
	CHECK_EQUAL(back_end_take(2, ROOM).detail, BIT(0));
	CHECK_EQUAL(chain_taken(0).readable, MIB);
	for (done = chain_taken(0).copied; done < MIB; done += min(ROOM, MIB - done)) {
		u32 size = min(ROOM, MIB - done);
		struct verdict calls = COMPLETE({ 0, 0, FETCH, done, size, AREA_DATA });

		CHECK(!calls.refusal && calls.value <= 3);
		for (u64 at = 0; at < size; at += PAGE_SIZE / 2)
			CHECK_EQUAL(*area_at(AREA_DATA + at), (done + at) / PAGE_SIZE * 7 % 20 + 1);
	}

	TAKE(1);
	fill_data(ANSWER);
	CHECK_EQUAL(COMPLETE(FINISH(0, 0, 0), FINISH(0, 1, 100 * KIB)).value, 2);
	CHECK_EQUAL(count_in_ram(RIG_BUFFERS, 101 * KIB, ANSWER), 100 * KIB);
	machine.observer = NULL;
	CHECK_EQUAL(device_info(false).queues[0].bytes_out, MIB);
	CHECK_EQUAL(device_info(false).queues[0].bytes_in, 100 * KIB);
}

TEST(a_call_copies_less_for_a_guest_whose_caches_are_off)
{
	for_each_fresh(caches_off, 2) {
		run_cell(PLAIN_CELL, QUEUE_SIZE);
		rig.caches_off = caches_off;
		rig_connect(ALL_TRANSPORT_FEATURES);
		POST(0, 0, { RIG_BUFFERS, 64 * KIB });
		TAKE(1);
		if (caches_off)
			CHECK(chain_taken(0).copied <= BULKHEAD_VIRTIO_UNCACHED_CALL_BYTES);
		else
			CHECK_EQUAL(chain_taken(0).copied, 64 * KIB);
	}
}

TEST(requests_keep_their_bytes_as_the_indexes_wrap)
{
	const u32 batch = 64, rounds = 0x10000 / batch + 2;
	struct bulkhead_virtio_piece pieces[64];
	struct bulkhead_virtio_queue_info counts;

	connect_cell(PLAIN_CELL, 128);
	for (u32 round = 0; round < rounds; round++) {
		for (u32 n = 0; n < batch; n++) {
			POST(1, n, { RIG_BUFFERS + n, n == round % batch });
			/* In the opposite order. */
			pieces[batch - 1 - n] = (struct bulkhead_virtio_piece)FINISH(1, n, 0);
		}
		*ram_at(RIG_BUFFERS + round % batch) = round;
		TAKE(batch);
		CHECK_EQUAL(*area_at(chain_taken(round % batch).data), (u8)round);
		CHECK_ACCEPTED(back_end_complete(pieces, batch));
		CHECK_EQUAL(*driver_used_index(1), rig.posted[1]);
		CHECK_EQUAL(driver_used(1, round * batch)[0], batch - 1);
	}
	counts = device_info(false).queues[1];
	CHECK(counts.requests == rounds * batch && !counts.depth && counts.max_depth == batch);
}

TEST(a_take_says_which_queues_have_more)
{
	struct verdict taken;

	connect_cell(PLAIN_CELL, QUEUE_SIZE);
	POST(0, 0, { RIG_BUFFERS, 17 });
	POST(1, 0, { RIG_BUFFERS, 40 });
	POST(1, 1, { RIG_BUFFERS, 1 });
	taken = back_end_take(0, ROOM);
	CHECK(taken.value == 0 && taken.detail == 3);
	/* The second chain does not fit, and ends the call. */
	taken = back_end_take(3, 63);
	CHECK(taken.value == 2 && taken.detail == 2);
	CHECK(chain_taken(1).queue == 1 && chain_taken(1).data == AREA_DATA + 32);
	CHECK_EQUAL(chain_taken(1).copied, 16);
	taken = back_end_take(1, ROOM);
	CHECK(taken.value == 1 && taken.detail == 0);
}

TEST(chains_wait_in_the_ring_while_there_is_no_room_for_their_copies)
{
	struct virtq_desc buffers[QUEUE_SIZE];

	connect_cell(PLAIN_CELL, QUEUE_SIZE);
	for (size_t n = 0; n < QUEUE_SIZE; n++)
		buffers[n] = (struct virtq_desc){ RIG_BUFFERS, 1, F_WRITE };
	for (u16 head = 0; head <= BULKHEAD_VIRTIO_BUFFERS_PER_ENTRY; head++)
		post_table(head, buffers, QUEUE_SIZE);
	TAKE(BULKHEAD_VIRTIO_BUFFERS_PER_ENTRY);
	CHECK_EQUAL(back_end_take(1, ROOM).detail, 0);
	CHECK_ACCEPTED(COMPLETE(FINISH(0, 2, 1)));
	CHECK_EQUAL(back_end_pending(), BULKHEAD_VIRTIO_NOTIFIED(0));
	TAKE(1);
	CHECK_ACCEPTED(COMPLETE(FINISH(0, BULKHEAD_VIRTIO_BUFFERS_PER_ENTRY, QUEUE_SIZE)));
}

TEST(a_descriptor_that_is_rewritten_after_the_take_changes_nothing)
{
	connect_cell(PLAIN_CELL, QUEUE_SIZE);
	POST(0, 0, { RIG_BUFFERS, 8, F_WRITE });
	TAKE(1);
	driver_describe(RIG_DESCRIPTORS(0), 0, (struct virtq_desc){ RIG_BUFFERS + 8, 64, F_WRITE });
	fill_data(ANSWER);
	CHECK_REFUSED(COMPLETE(FINISH(0, 0, 9)), VIRTIO_PIECE);
	CHECK_ACCEPTED(COMPLETE(FINISH(0, 0, 8)));
	CHECK(count_in_ram(RIG_BUFFERS, 8, ANSWER) == 8 && *ram_at(RIG_BUFFERS + 8) == 0);
}

/* The guest has offered one good chain, and then something wrong. */
static void expect_fault(u32 kind, u64 value)
{
	struct bulkhead_virtio_info info;
	struct verdict taken = back_end_take(8, ROOM);

	CHECK(!taken.refusal && !taken.detail);
	CHECK_EQUAL(taken.value, kind != BULKHEAD_VIRTIO_FAULT_OVERRUN);
	CHECK_EQUAL(back_end_pending(), BULKHEAD_VIRTIO_CHANGED(0));
	info = device_info(true);
	CHECK_EQUAL(info.fault.kind, kind);
	CHECK_EQUAL(info.fault.value, value);
	CHECK(register_read(MMIO_STATUS) & BULKHEAD_VIRTIO_NEEDS_RESET);
	CHECK_EQUAL(register_read(MMIO_INTERRUPT_STATUS), 2);
	CHECK_REFUSED(back_end_take(8, ROOM), VIRTIO_STALE);

	rig.epoch++;
	driver_start(ALL_TRANSPORT_FEATURES);
	back_end_pending();
	CHECK_EQUAL(device_info(true).fault.kind, kind);
	POST(0, 15, { RIG_READ_ONLY, 4 });
}

#define EXPECT(kind, value, ...) \
	POST(0, 0, __VA_ARGS__); \
	expect_fault(BULKHEAD_VIRTIO_FAULT_##kind, value)

TEST(a_malformed_ring_needs_a_reset_and_says_why)
{
	connect_cell(PLAIN_CELL, QUEUE_SIZE);
	POST(0, 15, { RIG_READ_ONLY, 4 });
	EXPECT(BUFFER, 2, { GUEST_RAM - 1, 2 });
	EXPECT(BUFFER, 5, { RIG_SHARED - 4, 5 });
	EXPECT(BUFFER, 5, { RIG_READ_ONLY - 4, 5, F_WRITE });
	EXPECT(BUFFER, 4, { GUEST_UART, 4 });
	EXPECT(BUFFER, UINT32_MAX, { -1UL, UINT32_MAX });
	EXPECT(ORDER, 0, { RIG_BUFFERS, 1, F_WRITE }, { RIG_BUFFERS, 1 });
	EXPECT(INDEX, QUEUE_SIZE, { RIG_BUFFERS, 1, F_NEXT, QUEUE_SIZE });
	EXPECT(TOO_LONG, QUEUE_SIZE, { RIG_BUFFERS, 1, F_NEXT, 0 });
	EXPECT(TOO_LONG, QUEUE_SIZE, { RIG_BUFFERS, 0, F_NEXT, 0 });
	EXPECT(TOO_LONG, QUEUE_SIZE, { RIG_TABLE, 16 * (QUEUE_SIZE + 1), F_INDIRECT });
	EXPECT(INDIRECT, 0, { RIG_TABLE, 0, F_INDIRECT });
	EXPECT(INDIRECT, 24, { RIG_TABLE, 24, F_INDIRECT });
	EXPECT(INDIRECT, 16, { RIG_TABLE + 4, 16, F_INDIRECT });
	EXPECT(INDIRECT, 16, { RIG_SHARED, 16, F_INDIRECT });
	EXPECT(INDIRECT, 16, { RIG_TABLE, 16, F_INDIRECT | F_NEXT });
	EXPECT(INDIRECT, 16, { RIG_DESCRIPTORS(0), 16, F_INDIRECT });
	driver_describe(RIG_TABLE, 0, (struct virtq_desc){ RIG_BUFFERS, 1, F_NEXT, 1 });
	EXPECT(INDEX, 1, { RIG_TABLE, 16, F_INDIRECT });
	driver_offer(0, QUEUE_SIZE);
	expect_fault(BULKHEAD_VIRTIO_FAULT_INDEX, QUEUE_SIZE);
	driver_offer(0, 15);
	expect_fault(BULKHEAD_VIRTIO_FAULT_IN_FLIGHT, 15);
	*(u16 *)ram_at(RIG_AVAILABLE(0) + 2) = QUEUE_SIZE + 1;
	expect_fault(BULKHEAD_VIRTIO_FAULT_OVERRUN, QUEUE_SIZE + 1);

	driver_start(BULKHEAD_VIRTIO_F_VERSION_1);
	back_end_pending();
	rig.epoch = device_info(true).epoch;
	POST(0, 15, { RIG_READ_ONLY, 4 });
	EXPECT(INDIRECT, 16, { RIG_TABLE, 16, F_INDIRECT });
}

TEST(a_bad_list_is_refused_and_what_came_before_it_counts)
{
	const u64 handle = BULKHEAD_VIRTIO_HANDLE(1, 0);
	const struct bulkhead_virtio_piece bad[] = {
		FINISH(0, 3, 0),
		FINISH(0, QUEUE_SIZE, 0),
		FINISH(RIG_QUEUES, 0, 0),
		FINISH(BULKHEAD_VIRTIO_MAX_QUEUES, 0, 0),
		{ 0, 0, FETCH + 1 },
		{ 0, 0, STORE, 1, 8, AREA_DATA },
		{ 0, 0, STORE, 0, 8, AREA_SIZE - 7 },
		{ 0, 0, BULKHEAD_VIRTIO_FINISH, 0, 0, 0, 9 },
		FINISH(0, 1, 0), /* twice */
	};

	connect_cell(PLAIN_CELL, QUEUE_SIZE);
	POST(0, 0, { RIG_BUFFERS, 8, F_WRITE });
	TAKE(1);
	for (size_t n = 0; n < ARRAY_SIZE(bad); n++) {
		POST(0, 1, { RIG_BUFFERS, 8 });
		TAKE(1);
		CHECK_CAUSE(COMPLETE(FINISH(0, 1, 0), bad[n]), VIRTIO_PIECE, 1, 0);
		CHECK_EQUAL(*driver_used_index(0), n + 1);
	}
#define REFUSED_TAKE(code, ...) \
	CHECK_REFUSED(call_widely(BULKHEAD_HC_VIRTIO_TAKE, (u64[7]){ __VA_ARGS__ }), code)
	REFUSED_TAKE(NO_SUCH_VIRTIO, handle + 2, rig.epoch);
	REFUSED_TAKE(NO_SUCH_VIRTIO, -1UL, rig.epoch);
	REFUSED_TAKE(VIRTIO_STALE, handle, rig.epoch - 1);
	REFUSED_TAKE(VIRTIO_AREA, handle, rig.epoch, 4, 1);
	REFUSED_TAKE(VIRTIO_AREA, handle, rig.epoch, AREA_SIZE - 16, 1);
	REFUSED_TAKE(VIRTIO_AREA, handle, rig.epoch, 0, BIT(61));
	REFUSED_TAKE(VIRTIO_AREA, handle, rig.epoch, 0, 1, AREA_DATA, ROOM + 1);
	REFUSED_TAKE(VIRTIO_AREA, handle, rig.epoch, 0, 1, -16UL, 32);
}
