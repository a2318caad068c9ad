/* SPDX-License-Identifier: BSD-2-Clause */
/* What EL2 keeps of a cell's failures, and who may read it. */
#include <model/registers.h>
#include <unit/test.h>

#define FRAME_POINTER 29
#define PAGE(n) (GUEST_RAM + (n)*PAGE_SIZE)
#define MARK 0x6b72616d00000000
#define ROOMY (CELL_STORE_SIZE + 2 * BULKHEAD_EVIDENCE_SIZE)

/* Three levels of 4 KiB tables for the upper half, in pages 1 to 3 of the cell's RAM. */
#define KERNEL 0xffffff8000000000
#define TCR_UPPER_39_BITS (TCR_EL1_EPD0 | (u64)TCR_T0SZ(39) << 16 | 2UL << 30)
#define TABLE_OR_PAGE 3

static struct descriptor cell;
static u64 id;

static void describe(u64 cores, u64 store_size)
{
	cell = cell_descriptor(1, cores);
	FIRST(&cell, donation)->size += store_size - CELL_STORE_SIZE;
	ADD(&cell, restart, BULKHEAD_UNLIMITED_RESTARTS);
	enable(BIT(0));
}

static void run_restarting_cell(void)
{
	describe(BIT(1), ROOMY);
	id = run(&cell);
}

static physical_t physical(guest_t address)
{
	return CELL_RAM(1) + (address - GUEST_RAM);
}

static void poke(guest_t address, u64 value)
{
	memory_write(physical(address), &value, sizeof(value));
}

static void set_stack(struct core *core, u64 sp, u64 frame)
{
	*register_named(core, "sp_el1") = sp;
	core->x[FRAME_POINTER] = frame;
}

static void fail(struct core *core, u64 status)
{
	guest_hvc(core, BULKHEAD_HYPERCALL_BASE + BULKHEAD_HC_FAIL, status, 0, 0);
	CHECK_EQUAL(cell_info(id).state, BULKHEAD_CELL_RUNNING);
}

static void fail_with_mark(u64 mark)
{
	set_stack(CORE(1), PAGE(8), 0);
	poke(PAGE(8), MARK + mark);
	fail(CORE(1), mark);
}

static struct bulkhead_failures list(u32 saved)
{
	driver.core->x[4] = saved;
	CHECK_ACCEPTED(call((int)BULKHEAD_HC_EVIDENCE_LIST, id, driver.buffer,
			    sizeof(struct bulkhead_failures)));
	return *(struct bulkhead_failures *)memory_at(driver.buffer);
}

/* Its number is 0 if it is not kept. */
static struct bulkhead_failure kept(u32 number)
{
	struct bulkhead_failures failures = list(0);

	for (size_t slot = 0; slot < BULKHEAD_EVIDENCE_SLOTS; slot++)
		if (failures.kept[slot].number == number)
			return failures.kept[slot];
	return (struct bulkhead_failure){ 0 };
}

static struct verdict try_read(u32 number, u64 offset, u64 size)
{
	driver.core->x[4] = BULKHEAD_EVIDENCE_POSITION(number, offset);
	return call((int)BULKHEAD_HC_EVIDENCE_READ, id, driver.buffer, size);
}

static struct bulkhead_evidence head(u32 number)
{
	CHECK_ACCEPTED(try_read(number, 0, PAGE_SIZE));
	return *(struct bulkhead_evidence *)memory_at(driver.buffer);
}

/* The word at a virtual address, or 0 if its page is not kept. */
static u64 word_at(u32 number, u64 address)
{
	struct bulkhead_evidence evidence = head(number);

	for (size_t n = 0; n < evidence.page_count; n++) {
		if (address - evidence.pages[n].address >= PAGE_SIZE)
			continue;
		CHECK_ACCEPTED(try_read(number, (1 + n) * PAGE_SIZE + address % PAGE_SIZE, 8));
		return *(u64 *)memory_at(driver.buffer);
	}
	return 0;
}

static void turn_mmu_on(void)
{
	poke(PAGE(1), PAGE(2) | TABLE_OR_PAGE);
	poke(PAGE(2), PAGE(3) | TABLE_OR_PAGE);
	*register_named(CORE(1), "ttbr1_el1") = PAGE(1);
	CORE(1)->registers[R_tcr_el1] = TCR_UPPER_39_BITS;
	CORE(1)->registers[R_sctlr_el1] |= SCTLR_M;
}

static void map_kernel_page(unsigned int n, guest_t page)
{
	poke(PAGE(3) + 8 * n, page | TABLE_OR_PAGE);
}

TEST(registers_stack_and_fault_outlive_a_restart_that_the_root_has_no_part_in)
{
	run_restarting_cell();
	CHECK(!list(0).kept[0].number && !list(0).kept[1].number);
	CORE(1)->x[20] = 0x2020;
	fail_with_mark(7);
	CHECK_EQUAL(*(u64 *)memory_at(physical(PAGE(8))), 0);
	CHECK(kept(1).run == 1 && kept(1).entry == GUEST_RAM && kept(1).fault.address == 7);
	CHECK(head(1).cpu_count == 1 && head(1).cpus[0].registers.x[20] == 0x2020);
	CHECK_EQUAL(word_at(1, PAGE(8)), MARK + 7);

	CHECK_REFUSED(try_read(1, kept(1).size - 4, 8), NO_EVIDENCE);
	CHECK_REFUSED(try_read(1, UINT32_MAX, 8), NO_EVIDENCE);
	CHECK_REFUSED(try_read(0, 0, 8), NO_EVIDENCE);
	CHECK_REFUSED(try_read(2, 0, 8), NO_EVIDENCE);
}

TEST(a_cell_that_stays_failed_has_evidence_too_taken_at_the_point_of_coherency)
{
	describe(BIT(1), ROOMY);
	drop_record(&cell, FIRST(&cell, restart));
	id = run(&cell);
	set_stack(CORE(1), PAGE(8), 0);
	poke(PAGE(8), MARK);
	CHECK(!guest_abort(CORE(1), DEVICE_BASE, FSC_TRANSLATION));
	CHECK_EQUAL(word_at(1, PAGE(8)), MARK);
	CHECK_EQUAL(*(u64 *)memory_uncached_at(physical(PAGE(8))), MARK);
}

TEST(the_first_unsaved_failure_and_the_last_are_kept_and_the_rest_are_counted)
{
	run_restarting_cell();
	for (u64 n = 1; n <= 5; n++)
		fail_with_mark(n);
	CHECK(word_at(1, PAGE(8)) == MARK + 1 && word_at(5, PAGE(8)) == MARK + 5);
	CHECK_EQUAL(list(0).lost, 3);

	list(1);
	CHECK(kept(1).saved && word_at(1, PAGE(8)) == MARK + 1);
	fail_with_mark(6);
	fail_with_mark(7);
	CHECK(word_at(5, PAGE(8)) == MARK + 5 && word_at(7, PAGE(8)) == MARK + 7);
	CHECK_EQUAL(list(0).lost, 4);

	order(BULKHEAD_HC_CELL_RESTART, id);
	CHECK(kept(5).number && kept(7).number && list(0).lost == 4);
}

TEST(stacks_are_followed_through_stage_1_and_along_the_frame_records)
{
	run_restarting_cell();
	turn_mmu_on();
	map_kernel_page(100, PAGE(9));
	map_kernel_page(20, PAGE(5));
	map_kernel_page(300, PAGE(12));
	poke(PAGE(9) + 0x100, KERNEL + 20 * PAGE_SIZE + 0x800);
	poke(PAGE(5) + 0x808, MARK);
	set_stack(CORE(1), KERNEL + 100 * PAGE_SIZE, KERNEL + 100 * PAGE_SIZE + 0x100);
	fail(CORE(1), 1);
	CHECK_EQUAL(head(1).page_count, 2);
	CHECK_EQUAL(head(1).pages[1].guest, PAGE(5));
	CHECK_EQUAL(word_at(1, KERNEL + 20 * PAGE_SIZE + 0x808), MARK);
}

TEST(tables_and_frames_that_lead_elsewhere_or_in_a_circle_yield_only_private_ram)
{
	describe(BIT(1), ROOMY);
	ADD(&cell, region, GUEST_EXTRA, CELL_RAM(2), PAGE_SIZE,
	    READ_WRITE | BULKHEAD_REGION_SHARED);
	ADD(&cell, region, GUEST_EXTRA + PAGE_SIZE, DEVICE_BASE, PAGE_SIZE,
	    READ_WRITE | BULKHEAD_REGION_DEVICE);
	id = run(&cell);
	turn_mmu_on();
	map_kernel_page(0, GUEST_EXTRA);
	map_kernel_page(1, GUEST_EXTRA + PAGE_SIZE);
	map_kernel_page(2, RESERVED_BASE);
	map_kernel_page(3, PAGE(9));
	poke(PAGE(9), KERNEL + 3 * PAGE_SIZE);
	set_stack(CORE(1), KERNEL, KERNEL + 3 * PAGE_SIZE);
	fail(CORE(1), 1);
	CHECK(head(1).page_count == 1 && head(1).pages[0].guest == PAGE(9));

	turn_mmu_on();
	poke(PAGE(1), (GUEST_EXTRA + PAGE_SIZE) | TABLE_OR_PAGE);
	set_stack(CORE(1), KERNEL, KERNEL);
	fail(CORE(1), 1);
	CHECK(head(2).cpu_count == 1 && head(2).page_count == 0);
}

TEST(a_chain_of_frames_longer_than_the_room_stops_at_the_end_of_its_slot)
{
	run_restarting_cell();
	fail_with_mark(1);
	fail_with_mark(2);
	list(1);
	turn_mmu_on();
	for (unsigned int n = 0; n < 200; n++) {
		map_kernel_page(n, PAGE(9));
		poke(PAGE(9) + 16 * n, KERNEL + (n + 1) * (PAGE_SIZE + 16));
	}
	set_stack(CORE(1), KERNEL, KERNEL);
	fail(CORE(1), 3);
	CHECK_EQUAL(kept(3).size, BULKHEAD_EVIDENCE_SIZE);
	CHECK_EQUAL(word_at(2, PAGE(8)), MARK + 2);
}

TEST(the_cpu_that_failed_comes_first_and_one_of_an_earlier_run_is_left_out)
{
	describe(BIT(1) | BIT(2), ROOMY);
	id = run(&cell);
	CHECK_EQUAL(cpu_on(CORE(1), 1), PSCI_SUCCESS);
	fail(CORE(2), 1);
	CHECK(head(1).cpu_count == 2 && head(1).cpus[0].number == 1 && head(1).cpus[1].number == 0);
	fail(CORE(1), 2);
	CHECK(head(2).cpu_count == 1 && head(2).cpus[0].number == 0);
}

TEST(a_full_image_store_keeps_the_fault_alone_and_its_image_whole)
{
	describe(BIT(1), PAGE_SIZE);
	id = run(&cell);
	fail_with_mark(7);
	CHECK(kept(1).fault.address == 7 && !kept(1).size);
	CHECK(!memcmp(memory_at(physical(GUEST_RAM + 1)), "ode", 3));
}

TEST(a_load_drops_the_evidence_and_a_new_cell_has_none)
{
	run_restarting_cell();
	fail_with_mark(1);
	order(BULKHEAD_HC_CELL_SHUTDOWN, id);
	load(id);
	CHECK(!kept(1).number && list(0).lost == 1);
	CHECK_REFUSED(try_read(1, 0, 8), NO_EVIDENCE);

	order(BULKHEAD_HC_CELL_START, id);
	fail_with_mark(2);
	order(BULKHEAD_HC_CELL_DESTROY, id);
	id = run(&cell);
	CHECK(!kept(2).number && !list(0).lost);
}

TEST(a_sealed_root_sees_the_fault_but_neither_registers_nor_stack)
{
	run_restarting_cell();
	fail_with_mark(1);
	CHECK_ACCEPTED(call((int)BULKHEAD_HC_SEAL, 0, 0, 0));
	fail_with_mark(2);
	for (u32 number = 1; number <= 2; number++) {
		CHECK(kept(number).fault.address == number && !kept(number).size);
		CHECK_REFUSED(try_read(number, 0, 8), SEALED);
	}
}

TEST(a_sealed_root_reads_the_evidence_of_a_cell_that_allows_it)
{
	describe(BIT(1), ROOMY);
	ADD(&cell, options, BULKHEAD_OPTION_SEALED_EVIDENCE);
	id = run(&cell);
	CHECK_ACCEPTED(call((int)BULKHEAD_HC_SEAL, 0, 0, 0));
	fail_with_mark(1);
	CHECK_EQUAL(word_at(1, PAGE(8)), MARK + 1);
}

TEST(the_times_of_failures_count_from_the_roots_last_start)
{
	struct bulkhead_cell_info seen;

	run_restarting_cell();
	fail_with_mark(1);
	pass_ms(1);
	fail_with_mark(2);
	seen = cell_info(id);
	CHECK(seen.failed_at[1] && seen.failed_at[1] < seen.failed_at[0]);
	CHECK(seen.failed_at[0] <= seen.started_at);
	order(BULKHEAD_HC_CELL_RESTART, id);
	CHECK(!cell_info(id).failed_at[0] && !cell_info(id).failed_at[1]);
}
