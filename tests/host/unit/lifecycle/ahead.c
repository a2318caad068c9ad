/* SPDX-License-Identifier: BSD-2-Clause */
/* Checking a cell before the one that it replaces has gone. */
#include <unit/test.h>

#define OWN_IRQ 100
#define LINK_RAM (5 * GIB)

static struct descriptor cell;
static u64 before;

static struct descriptor describe(void)
{
	struct descriptor described = cell_descriptor(1, BIT(1));

	ADD(&described, irqs, OWN_IRQ, 1);
	return described;
}

/* A running cell has the name of `cell`, and its CPU, memory and SPI. */
static void begin(void)
{
	cell = describe();
	enable(BIT(0));
	run(&cell);
	irq_set_up(CORE(1), OWN_IRQ, 0x80);
	before = ownership();
}

/* Leaves the usual descriptor for the next case. */
static struct verdict look_ahead(void)
{
	struct verdict verdict;

	seal(&cell);
	CHECK_REFUSED(call_with(BULKHEAD_HC_CELL_CHECK, &cell, cell.header.size), NAME_TAKEN);
	verdict = call(BULKHEAD_HC_CELL_CHECK, driver.buffer, cell.header.size, true);
	CHECK_EQUAL(ownership(), before);
	cell = describe();
	return verdict;
}

TEST(what_another_cell_owns_and_a_link_that_is_yet_to_come_are_no_obstacle)
{
	const struct bulkhead_link shape = { "later", LINK_RAM, PAGE_SIZE, PAGE_SIZE, 2 };

	begin();
	CHECK_ACCEPTED(look_ahead());
	ADD(&cell, pci, GUEST_EXTRA, GUEST_EXTRA + BULKHEAD_ECAM_SIZE);
	ADD(&cell, link, shape, LINK_RAM, 1, 1, OWN_IRQ);
	FIRST(&cell, donation)->tables_size *= 2;
	FIRST(&cell, donation)->size *= 2;
	CHECK_ACCEPTED(look_ahead());
}

TEST(a_clash_with_another_cell_hides_no_lasting_fault)
{
	begin();
	FIRST(&cell, cell_gic)->version = 4;
	CHECK_REFUSED(look_ahead(), GIC_VERSION);
	ADD(&cell, cpu, 0, USUAL_CORES);
	CHECK_REFUSED(look_ahead(), CPU_ABSENT);
	ADD(&cell, region, GUEST_EXTRA, RESERVED_BASE, PAGE_SIZE, READ_WRITE);
	CHECK_EQUAL(look_ahead().owner, BULKHEAD_OWNER_HYPERVISOR);
	FIRST(&cell, uart)->irq = OWN_IRQ;
	CHECK_REFUSED(look_ahead(), EMULATED_IRQ);
	FIRST(&cell, donation)->tables_size = PAGE_SIZE;
	CHECK_REFUSED(look_ahead(), DONATION_TOO_SMALL);
}
