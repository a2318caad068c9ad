/* SPDX-License-Identifier: BSD-2-Clause */
/* The times of a console's lines, and the marks of a cell's runs. */
#include <bulkhead/supervision.h>
#include <lib/record_ring.h>
#include <unit/test.h>

#define UARTDR GUEST_UART
#define NOWHERE 0x70000000

static u64 id;

static void begin(u32 restarts)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));

	if (restarts)
		ADD(&cell, restart, restarts);
	enable(BIT(0));
	id = run(&cell);
}

static void print(const char *text)
{
	for (; *text; text++)
		guest_write(CORE(1), UARTDR, 4, *text);
}

static void crash(u64 address)
{
	guest_write(CORE(1), address, 4, 0);
	machine_settle();
}

/* Returns the time afterwards. */
static u64 let_time_pass(void)
{
	return machine.clock += 1000000;
}

/* What it reads is in the driver's buffer. */
static struct verdict read_from(u32 number, u64 cell, u64 index)
{
	driver.core->x[4] = index;
	return call(number, cell, driver.buffer, PAGE_SIZE);
}

static void check_mark(size_t n, u32 kind, u32 run_number, u64 position)
{
	const struct bulkhead_run_mark *marks = memory_at(driver.buffer);

	CHECK_EQUAL(marks[n].kind, kind);
	CHECK_EQUAL(marks[n].run, run_number);
	CHECK_EQUAL(marks[n].position, position);
	CHECK(n == 0 || marks[n].time > marks[n - 1].time);
}

TEST(a_line_has_the_time_of_its_first_byte)
{
	const struct bulkhead_stamp *stamps;
	u64 first, second, third;

	begin(0);
	first = let_time_pass();
	print("on");
	second = let_time_pass();
	print("e\n");
	third = let_time_pass();
	print("two\n");
	CHECK_EQUAL(read_from(BULKHEAD_HC_CONSOLE_STAMPS, id, 0).value, 2);
	stamps = memory_at(driver.buffer);
	CHECK(stamps[0].position == 0 && stamps[0].time >= first && stamps[0].time < second);
	CHECK(stamps[1].position == 4 && stamps[1].time >= third);
}

TEST(the_rest_of_a_prompt_that_has_been_read_has_its_own_time)
{
	const struct bulkhead_stamp *stamp;
	u64 later;

	begin(0);
	print("login: ");
	CHECK_EQUAL(read_from(BULKHEAD_HC_CONSOLE_STAMPS, id, 0).value, 1);
	later = let_time_pass();
	print("root\n");
	CHECK_EQUAL(read_from(BULKHEAD_HC_CONSOLE_STAMPS, id, 1).value, 1);
	stamp = memory_at(driver.buffer);
	CHECK(stamp->position == 7 && stamp->time >= later);
}

TEST(lines_in_a_burst_share_stamps)
{
	u64 start, gap;

	begin(0);
	gap = CORE(1)->registers[R_cntfrq_el0] * BULKHEAD_STAMP_GAP_US / 1000000;
	start = machine.clock;
	for (unsigned int line = 0; line < 200; line++)
		print("\n");
	CHECK(gap && machine.clock - start < 100 * gap);
	CHECK(read_from(BULKHEAD_HC_CONSOLE_STAMPS, id, 0).value <=
	      1 + (machine.clock - start) / gap);
}

TEST(three_crashes_are_marked_in_order_although_nobody_looks_until_after_the_seal)
{
	const struct bulkhead_run_mark *marks;

	begin(3);
	CHECK_ACCEPTED(call((int)BULKHEAD_HC_SEAL, 0, 0, 0));
	for (unsigned int n = 0; n < 3; n++) {
		print("last words");
		crash(NOWHERE + 8 * n);
	}
	CHECK_EQUAL(read_from(BULKHEAD_HC_CONSOLE_STAMPS, id, 0).detail, 0);
	CHECK_EQUAL(read_from(BULKHEAD_HC_CONSOLE_MARKS, id, 0).value, 7);
	marks = memory_at(driver.buffer);
	for (unsigned int n = 0; n < 3; n++) {
		check_mark(2 * n, BULKHEAD_MARK_STARTED, n + 1, 10 * n);
		check_mark(2 * n + 1, BULKHEAD_MARK_FAILED, n + 1, 10 * n + 10);
		CHECK_EQUAL(marks[2 * n + 1].fault.address, NOWHERE + 8 * n);
	}
	check_mark(6, BULKHEAD_MARK_STARTED, 4, 30);
}

TEST(each_run_has_one_mark_of_how_it_ended)
{
	static const u32 endings[] = { BULKHEAD_MARK_RESTARTED, BULKHEAD_MARK_RESET,
				       BULKHEAD_MARK_POWERED_OFF, BULKHEAD_MARK_SHUT_DOWN };

	begin(0);
	order(BULKHEAD_HC_CELL_RESTART, id);
	guest_hvc(CORE(1), PSCI_32(PSCI_SYSTEM_RESET), 0, 0, 0);
	guest_hvc(CORE(1), PSCI_32(PSCI_SYSTEM_OFF), 0, 0, 0);
	machine_settle();
	order(BULKHEAD_HC_CELL_RESTART, id);
	order(BULKHEAD_HC_CELL_SHUTDOWN, id);
	CHECK_EQUAL(read_from(BULKHEAD_HC_CONSOLE_MARKS, id, 0).value, 2 * ARRAY_SIZE(endings));
	for (unsigned int n = 0; n < ARRAY_SIZE(endings); n++) {
		check_mark(2 * n, BULKHEAD_MARK_STARTED, n + 1, 0);
		check_mark(2 * n + 1, endings[n], n + 1, 0);
	}
}

TEST(a_flood_displaces_old_stamps_but_no_mark)
{
	begin(0);
	for (unsigned int line = 0; line < BULKHEAD_KEPT_STAMPS + 5; line++) {
		let_time_pass();
		print("\n");
	}
	CHECK_EQUAL(read_from(BULKHEAD_HC_CONSOLE_STAMPS, id, 0).detail, 5);
	CHECK_EQUAL(read_from(BULKHEAD_HC_CONSOLE_MARKS, id, 0).value, 1);
	check_mark(0, BULKHEAD_MARK_STARTED, 1, 0);
}

TEST(a_reader_learns_how_many_marks_a_crash_loop_has_displaced)
{
	struct verdict verdict;

	begin(BULKHEAD_UNLIMITED_RESTARTS);
	for (unsigned int n = 0; n < BULKHEAD_KEPT_MARKS; n++)
		crash(NOWHERE);
	verdict = read_from(BULKHEAD_HC_CONSOLE_MARKS, id, 0);
	CHECK_EQUAL(verdict.value, BULKHEAD_KEPT_MARKS);
	CHECK_EQUAL(verdict.detail, BULKHEAD_KEPT_MARKS + 1);
	check_mark(BULKHEAD_KEPT_MARKS - 1, BULKHEAD_MARK_STARTED, BULKHEAD_KEPT_MARKS + 1, 0);
}

TEST(last_words_can_be_read_between_the_end_of_the_run_and_the_scrubbing)
{
	bool refused = false;

	begin(0);
	print("goodbye");
	CHECK_ACCEPTED(call(BULKHEAD_HC_CELL_DESTROY, id, 0, 0));
	while (read_from(BULKHEAD_HC_CONSOLE_MARKS, id, 0).value < 2) {
		call(BULKHEAD_HC_CELL_ADVANCE, id, 0, 0);
		machine_settle();
	}
	check_mark(1, BULKHEAD_MARK_DESTROYED, 1, 7);
	CHECK_EQUAL(read_from(BULKHEAD_HC_CONSOLE_READ, id, 0).value, 7);
	CHECK(!memcmp(memory_at(driver.buffer), "goodbye", 7));

	while (call(BULKHEAD_HC_CELL_ADVANCE, id, 0, 0).value != BULKHEAD_JOB_DONE) {
		machine_settle();
		refused |= read_from(BULKHEAD_HC_CONSOLE_READ, id, 0).refusal ==
			   BULKHEAD_REFUSED_WRONG_STATE;
	}
	CHECK(refused);
}

TEST(each_line_of_the_hypervisors_log_has_its_time)
{
	const struct bulkhead_stamp *stamp;
	u64 lines, size, before;

	begin(0);
	lines = read_from(BULKHEAD_HC_CONSOLE_STAMPS, BULKHEAD_ROOT_ID, UINT64_MAX).detail;
	size = read_from(BULKHEAD_HC_CONSOLE_READ, BULKHEAD_ROOT_ID, UINT64_MAX).detail;
	before = let_time_pass();
	crash(NOWHERE);
	CHECK_EQUAL(read_from(BULKHEAD_HC_CONSOLE_STAMPS, BULKHEAD_ROOT_ID, lines).value, 1);
	stamp = memory_at(driver.buffer);
	CHECK(stamp->position == size && stamp->time >= before);
	CHECK_REFUSED(read_from(BULKHEAD_HC_CONSOLE_MARKS, BULKHEAD_ROOT_ID, 0), NO_SUCH_CELL);
}

static u64 slots[7][3];
static struct record_ring ring = RECORD_RING(slots);

static void put_some(u64 count)
{
	while (count--)
		record_ring_put(&ring, (u64[]){ ring.written, ~ring.written, ring.written });
}

/* The writer overtakes a reader that has copied the records and not yet looked at the count again. */
static void overtake(const struct event *event)
{
	if (same(event->operand, "ishld") && !random_below(3))
		put_some(random_below(ARRAY_SIZE(slots)));
}

TEST(a_reader_gets_the_right_records_or_learns_how_many_it_missed)
{
	u64 index = 0, read = 0, missed = 0;

	machine.observer = overtake;
	for (unsigned int step = 0; step < 5000; step++) {
		u64 records[2 * ARRAY_SIZE(slots)][3], asked = index;
		size_t count;

		put_some(random_below(5));
		count = record_ring_read(&ring, &index, (u8 *)records,
					 random_below(sizeof(records)));
		CHECK(index == asked ||
		      (index > asked && ring.written - asked >= ARRAY_SIZE(slots)));
		for (size_t i = 0; i < count; i++)
			CHECK(records[i][0] == index + i && records[i][1] == ~(index + i));
		missed += index - asked;
		index += count;
		read += count;
	}
	CHECK(read && missed);
}
