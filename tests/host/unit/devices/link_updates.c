/* SPDX-License-Identifier: BSD-2-Clause */
/* Links that are added and removed while cells and other links run. */
#include <bulkhead/ivshmem.h>
#include <cell/cell.h>
#include <harness/audit.h>
#include <harness/world.h>
#include <unit/test.h>

/* Link n has these. It crosses the end of a block, and the root is its peer 0. */
#define RAM_OF(n) (5 * GIB + (n)*2 * MIB - PAGE_SIZE)
#define SIZE (4 * PAGE_SIZE)
#define ROOTS_IRQ(n) (100 + (n))
#define CELLS_IRQ 120
#define PCI_COMMAND 0x04
#define COMMAND_MEMORY BIT(1)
#define ROOT_WINDOW (ROOT_ECAM + BULKHEAD_ECAM_SIZE)

static struct descriptor wanted;

static struct bulkhead_link shape(unsigned int n)
{
	return (struct bulkhead_link){ "extra", RAM_OF(n), PAGE_SIZE, PAGE_SIZE, 2 };
}

static void want(unsigned int n)
{
	ADD(&wanted, link, shape(n), RAM_OF(n), 0, n, ROOTS_IRQ(n));
}

/* The root runs on cores 0 and 3, and has no link. */
static void begin(void)
{
	enable(BIT(0) | BIT(3));
	irq_start(CORE(0), true);
	wanted = system_descriptor();
}

/* Cell 1, on core 1. */
static struct descriptor peer_of(unsigned int n)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));

	FIRST(&cell, donation)->size += FIRST(&cell, donation)->tables_size;
	FIRST(&cell, donation)->tables_size *= 2;
	ADD(&cell, irqs, CELLS_IRQ, 1);
	ADD(&cell, pci, GUEST_ECAM, GUEST_WINDOW, GUEST_WINDOW);
	ADD(&cell, link, shape(n), GUEST_LINK, 1, n, CELLS_IRQ);
	return cell;
}

static void open_end(struct core *core, guest_t ecam, guest_t window, unsigned int n, irq_t irq)
{
	irq_set_up(core, irq, 0x80);
	guest_write(core, ecam + (n << 15) + PCI_COMMAND, 2, COMMAND_MEMORY);
	guest_write(core, window + n * PAGE_SIZE + IVSHMEM_INTERRUPT_CONTROL, 4,
		    IVSHMEM_INTERRUPT_ENABLE);
}

static u64 run_peer(unsigned int n)
{
	struct descriptor cell = peer_of(n);
	u64 id = run(&cell);

	irq_start(CORE(1), false);
	open_end(CORE(1), GUEST_ECAM, GUEST_WINDOW, n, CELLS_IRQ);
	open_end(CORE(0), ROOT_ECAM, ROOT_WINDOW, n, ROOTS_IRQ(n));
	return id;
}

static void check_rings_both_ways(unsigned int n)
{
	guest_write(CORE(0), ROOT_WINDOW + n * PAGE_SIZE + IVSHMEM_DOORBELL, 4,
		    1 << IVSHMEM_DOORBELL_PEER_SHIFT);
	CHECK_EQUAL(irq_take(CORE(1)), CELLS_IRQ);
	guest_write(CORE(1), GUEST_WINDOW + n * PAGE_SIZE + IVSHMEM_DOORBELL, 4, 0);
	CHECK_EQUAL(irq_take(CORE(0)), ROOTS_IRQ(n));
}

static bool is_done_after_a_step(void)
{
	struct verdict verdict = call(BULKHEAD_HC_LINKS_ADVANCE, 0, 0, 0);

	CHECK_ACCEPTED(verdict);
	machine_settle();
	audit();
	return verdict.value == BULKHEAD_JOB_DONE;
}

static bool root_has_function(unsigned int slot)
{
	return guest_read(CORE(0), ROOT_ECAM + (slot << 15), 4) ==
	       (IVSHMEM_DEVICE << 16 | IVSHMEM_VENDOR);
}

TEST_BOTH_GICS(a_system_without_links_gains_one_that_is_zeroed_and_rings)
{
	begin();
	CHECK(!bus_has_device_at(&root.bus, to_ipa(ROOT_ECAM)));
	memory_fill(range(RAM_OF(1), SIZE), 0x55);
	/* Another of the root's CPUs has the block in its TLB. */
	CHECK(translate(CORE(3), RAM_OF(1)).entry);
	want(1);
	update(&wanted);
	audit();
	CHECK(is_filled(range(RAM_OF(1), SIZE), 0));
	for (u64 page = 0; page < PAGES(SIZE); page++)
		CHECK_EQUAL(translate(CORE(3), RAM_OF(1) + page * PAGE_SIZE).entry &
				    (S2_READ | S2_WRITE | S2_XN),
			    S2_READ | S2_XN | (page == 1 || page == 2 ? S2_WRITE : 0));
	CHECK(root_has_function(1));
	run_peer(1);
	check_rings_both_ways(1);
}

TEST_BOTH_GICS(a_link_that_stays_works_at_every_step_of_an_update)
{
	begin();
	want(1);
	want(2);
	update(&wanted);
	run_peer(2);
	memory_fill(range(RAM_OF(2) + PAGE_SIZE, SIZE - PAGE_SIZE), 0x77);
	wanted = system_descriptor();
	want(3);
	want(2);
	CHECK_ACCEPTED(try_update(&wanted));
	while (!is_done_after_a_step())
		check_rings_both_ways(2);
	check_rings_both_ways(2);
	CHECK(is_filled(range(RAM_OF(2) + PAGE_SIZE, SIZE - PAGE_SIZE), 0x77));
	CHECK(!root_has_function(1) && root_has_function(2) && root_has_function(3));
}

TEST(the_root_reaches_a_private_links_memory_only_once_it_is_zeroed)
{
	const struct range memory = range(RAM_OF(1), SIZE);

	for_each_fresh(replaced, 2) {
		begin();
		ADD(&wanted, link, shape(1), .id = BULKHEAD_NOT_A_PEER);
		update(&wanted);
		memory_fill(memory, 0x77);
		wanted = system_descriptor();
		if (replaced)
			want(1);
		CHECK_ACCEPTED(try_update(&wanted));
		do {
			bool secret = !is_filled(memory, 0);

			for (u64 at = memory.base; secret && at < range_end(memory);
			     at += PAGE_SIZE) {
				CHECK(!translate(CORE(0), at).entry);
				CHECK_REFUSED(call(BULKHEAD_HC_INFO, at, 8, 0), BAD_BUFFER);
			}
		} while (!is_done_after_a_step());
		CHECK(is_filled(memory, 0) && translate(CORE(0), memory.base).entry);
	}
}

TEST(removing_links_gives_back_every_page_table_and_interrupt)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));
	struct descriptor plain = system_descriptor();
	u64 before;

	ADD(&plain, cache, COLORS);
	power_on(BIT(0));
	CHECK_ACCEPTED(try_enable(&plain));
	before = ownership();
	for (unsigned int round = 0; round < 3; round++) {
		wanted = plain;
		for (unsigned int n = 0; n < BULKHEAD_MAX_LINKS; n += 1 + round)
			if (n < 12 || round)
				want(n);
		ADD(&wanted, link_colors, RAM_OF(0), 0x0101);
		ADD(&wanted, state_table, RAM_OF(6), 4 * PAGE_SIZE);
		update(&wanted);
		audit();
	}
	update(&plain);
	audit();
	CHECK_EQUAL(ownership(), before);
	FIRST(&cell, region)->physical = RAM_OF(0);
	ADD(&cell, irqs, ROOTS_IRQ(0), 1);
	run(&cell);
}

static struct verdict preview(u64 leaving)
{
	seal(&wanted);
	memory_write(driver.buffer, &wanted, wanted.header.size);
	return call(BULKHEAD_HC_LINKS_CHECK, driver.buffer, wanted.header.size, leaving);
}

/* Both calls refuse alike, and change nothing. */
static struct verdict offer(void)
{
	u64 before = ownership();
	struct verdict previewed = preview(0), verdict = try_update(&wanted);

	check_verdict(previewed, verdict, __FILE__, __LINE__);
	CHECK_EQUAL(ownership(), before);
	audit();
	return verdict;
}

TEST(a_link_with_a_peer_cell_can_neither_go_nor_change)
{
	struct descriptor running;
	u64 id;

	begin();
	want(1);
	update(&wanted);
	running = wanted;
	id = run_peer(1);
	order(BULKHEAD_HC_CELL_SHUTDOWN, id);
	for (unsigned int change = 0; change < 4; change++) {
		wanted = running;
		if (change == 0)
			drop_record(&wanted, FIRST(&wanted, link));
		else if (change == 1)
			FIRST(&wanted, link)->link.output_size *= 2;
		else if (change == 2)
			FIRST(&wanted, link)->slot++;
		else
			ADD(&wanted, state_table, RAM_OF(1), 2 * PAGE_SIZE);
		CHECK_CLASH(offer(), LINK_HAS_PEER, RAM_OF(1), 0, id);
		CHECK_REFUSED(preview(~BULKHEAD_CELL_BIT(id)), LINK_HAS_PEER);
		CHECK_ACCEPTED(preview(BULKHEAD_CELL_BIT(id)));
	}
	order(BULKHEAD_HC_CELL_DESTROY, id);
	update(&wanted);
	audit();
}

TEST(a_link_of_a_cell_that_lost_its_cpu_stays_for_good)
{
	u64 id;

	begin();
	want(1);
	update(&wanted);
	id = run_peer(1);
	CORE(1)->frozen = true;
	order(BULKHEAD_HC_CELL_DESTROY, id);
	wanted = system_descriptor();
	CHECK_CAUSE(try_update(&wanted), CPU_LOST, 1, 0);
	CHECK_CAUSE(preview(UINT64_MAX), CPU_LOST, 1, 0);
}

TEST(a_new_link_gets_nothing_that_has_an_owner)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));
	struct bulkhead_link_record *link;
	u64 id;

	begin();
	ADD(&cell, irqs, CELLS_IRQ, 1);
	id = run(&cell);
	run_on(2, BIT(2));
	irq_set_up(CORE(0), ROOTS_IRQ(2), 0x80);
	want(1);
	link = FIRST(&wanted, link);

	link->irq = ROOTS_IRQ(2);
	CHECK_CAUSE(offer(), IRQ_IN_USE, ROOTS_IRQ(2), 0);
	link->irq = CELLS_IRQ;
	CHECK_CLASH(offer(), IRQ_TAKEN, CELLS_IRQ, 0, id);
	link->guest = link->link.physical = CELL_RAM(1) + CELL_RAM_SIZE - PAGE_SIZE;
	CHECK_CLASH(offer(), MEMORY_TAKEN, link->guest, PAGE_SIZE, id);
	CHECK_ACCEPTED(preview(BULKHEAD_CELL_BIT(id)));
	/* A cell that leaves hides none that stays. */
	link->link.common_size = 4 * MIB;
	CHECK_EQUAL(preview(BULKHEAD_CELL_BIT(id)).owner, id + 1);
	link->guest = link->link.physical = RESERVED_BASE;
	CHECK_EQUAL(preview(UINT64_MAX).owner, BULKHEAD_OWNER_HYPERVISOR);
	link->guest = link->link.physical = RAM_BASE;
	CHECK_REFUSED(offer(), MEMORY_UNRESERVED);

	wanted = system_descriptor();
	want(1);
	want(1);
	CHECK_CLASH(offer(), MEMORY_TAKEN, RAM_OF(1), SIZE, BULKHEAD_OWNER_LINK);
}

TEST(a_new_link_gets_no_spi_of_firmwares)
{
	machine.board.secure[ROOTS_IRQ(1) / BANK_SIZE] = irq_bit(ROOTS_IRQ(1));
	begin();
	want(1);
	CHECK_CLASH(offer(), IRQ_TAKEN, ROOTS_IRQ(1), 0, BULKHEAD_OWNER_NONE);
}

TEST(a_root_without_room_for_its_bridge_or_tables_gains_no_link)
{
	for_each_fresh(lack, 2) {
		wanted = system_descriptor();
		if (lack == 0)
			ADD(&wanted, watchdog, ROOT_WINDOW, 50000);
		power_on(BIT(0));
		CHECK_ACCEPTED(try_enable(&wanted));
		while (lack == 1 && el2_pool.free > 8)
			pool_alloc(&el2_pool, 1, 1);
		want(1);
		CHECK_REFUSED(try_update(&wanted), NO_MEMORY);
	}
}

TEST(an_update_excludes_creation_the_seal_and_disable_and_the_seal_excludes_it)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));

	begin();
	want(1);
	CHECK_ACCEPTED(try_update(&wanted));
	do {
		CHECK_REFUSED(try_create(&cell), OUT_OF_ORDER);
		CHECK_REFUSED(try_update(&wanted), OUT_OF_ORDER);
		CHECK_REFUSED(call((u32)BULKHEAD_HC_SEAL, 0, 0, 0), OUT_OF_ORDER);
		CHECK_REFUSED(call(BULKHEAD_HC_DISABLE, 0, 0, 0), OUT_OF_ORDER);
	} while (!is_done_after_a_step());
	CHECK_ACCEPTED(call((u32)BULKHEAD_HC_SEAL, 0, 0, 0));
	wanted = system_descriptor();
	CHECK_REFUSED(try_update(&wanted), SEALED);
	CHECK(root_has_function(1));
}

TEST_BOTH_GICS(a_link_is_not_freed_under_a_root_cpu_that_may_be_ringing_it)
{
	u64 free;

	begin();
	want(1);
	update(&wanted);
	free = el2_pool.free;
	CORE(3)->frozen = true;
	wanted = system_descriptor();
	CHECK_ACCEPTED(try_update(&wanted));
	for (unsigned int n = 0; n < 50; n++)
		CHECK(!is_done_after_a_step());
	CHECK(!root_has_function(1) && el2_pool.free == free);
	CORE(3)->frozen = false;
	finish_update();
	CHECK(el2_pool.free > free);
}

/* The model ends the test if EL2 writes a state through a mapping that has gone. */
TEST_BOTH_GICS(a_root_cpu_may_use_a_link_at_any_moment_of_its_removal)
{
	for_each_fresh(round, 12) {
		u32 state = 0;

		begin();
		want(1);
		update(&wanted);
		open_end(CORE(0), ROOT_ECAM, ROOT_WINDOW, 1, ROOTS_IRQ(1));
		wanted = system_descriptor();
		CHECK_ACCEPTED(try_update(&wanted));
		machine.jitter = acts_overlap = true;
		do {
			if (CORE(3)->state == CORE_AT_EL1)
				guest_write(CORE(3), ROOT_WINDOW + PAGE_SIZE + IVSHMEM_STATE, 4,
					    ++state);
		} while (call(BULKHEAD_HC_LINKS_ADVANCE, 0, 0, 0).value != BULKHEAD_JOB_DONE);
		machine.jitter = acts_overlap = false;
		machine_settle();
		audit();
		CHECK(state && is_filled(range(RAM_OF(1), SIZE), 0));
	}
}

TEST(no_call_of_an_update_does_work_in_proportion_to_a_links_size)
{
	const u64 least_calls = 2 * 8 * MIB / (256 * KIB);
	struct descriptor plain = system_descriptor();

	begin();
	want(1);
	FIRST(&wanted, link)->link.output_size = 8 * MIB;
	CHECK(update(&wanted) >= least_calls);
	CHECK(update(&plain) >= least_calls);
}
