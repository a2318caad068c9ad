/* SPDX-License-Identifier: BSD-2-Clause */
/* Checking a cell before the one that it replaces has gone. */
#include <unit/dma/pci_board.h>
#include <unit/test.h>

#define OWN_IRQ 100
#define LINK_RAM (5 * GIB)

static u64 before;

static struct descriptor usual_cell(void)
{
	struct descriptor described = cell_descriptor(1, BIT(1));

	ADD(&described, irqs, OWN_IRQ, 1);
	return described;
}

/* A running cell has the name of `cell`, and its CPU, memory and SPI. */
static void run_usual_cell(void)
{
	cell = usual_cell();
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
	cell = usual_cell();
	return verdict;
}

TEST(what_another_cell_owns_and_a_link_that_is_yet_to_come_are_no_obstacle)
{
	const struct bulkhead_link shape = { "later", LINK_RAM, PAGE_SIZE, PAGE_SIZE, 2 };

	run_usual_cell();
	CHECK_ACCEPTED(look_ahead());
	ADD(&cell, pci, GUEST_EXTRA, GUEST_EXTRA + BULKHEAD_ECAM_SIZE);
	ADD(&cell, link, shape, LINK_RAM, 1, 1, OWN_IRQ);
	FIRST(&cell, donation)->tables_size *= 2;
	FIRST(&cell, donation)->size *= 2;
	CHECK_ACCEPTED(look_ahead());
}

TEST(a_clash_with_another_cell_hides_no_lasting_fault)
{
	run_usual_cell();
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

static void run_borrower(void)
{
	begin(PCI_PLAIN);
	before = ownership();
}

TEST(a_function_that_another_cell_has_hides_no_lasting_fault)
{
	run_borrower();
	borrower(1, LENT, LENT_IRQ);
	CHECK_ACCEPTED(look_ahead());
	add_stream(borrower(1, LENT, LENT_IRQ), 1, 0);
	CHECK_REFUSED(look_ahead(), STREAM_ABSENT);
	borrower(1, LENT, FIRST_INTX);
	CHECK_REFUSED(look_ahead(), FUNCTION_IRQ);
	add_function(borrower(1, LENT, LENT_IRQ), PORT, 0, 0);
	CHECK_REFUSED(look_ahead(), FUNCTION_IS_BRIDGE);
}

TEST(the_tables_for_another_cells_function_and_stream_are_counted)
{
	struct verdict ahead;
	u64 id = begin(PCI_PLAIN);

	before = ownership();
	FIRST(borrower(1, LENT, LENT_IRQ), donation)->tables_size = PAGE_SIZE;
	ahead = look_ahead();
	CHECK_REFUSED(ahead, DONATION_TOO_SMALL);
	order(BULKHEAD_HC_CELL_DESTROY, id);
	FIRST(borrower(1, LENT, LENT_IRQ), donation)->tables_size = PAGE_SIZE;
	CHECK_CAUSE(try_create(&cell), DONATION_TOO_SMALL, PAGE_SIZE, ahead.detail);
}

/* Sizing would find that the BARs need more than this window. */
TEST(the_bars_of_another_cells_function_are_not_sized)
{
	run_borrower();
	FIRST(borrower(1, LENT, LENT_IRQ), pci_window)->size = 4 * MIB;
	CHECK_ACCEPTED(look_ahead());
	put(COMMAND, 2, MEMORY);
	borrower(1, LENT, LENT_IRQ);
	CHECK_ACCEPTED(look_ahead());
}
