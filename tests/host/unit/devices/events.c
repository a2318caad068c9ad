/* SPDX-License-Identifier: BSD-2-Clause */
/* The ring of events to the root, and its interrupt. */
#include <lib/log.h>
#include <unit/test.h>
#include <vcpu/binding.h>
#include <vdev/events.h>

#define SGI 12

#define CHECK_NEXT(kind, cell)                                    \
	do {                                                      \
		struct verdict event_ = take(SGI);                \
                                                                  \
		CHECK_ACCEPTED(event_);                           \
		CHECK_EQUAL(event_.value, BULKHEAD_EVENT_##kind); \
		CHECK_EQUAL(event_.detail, cell);                 \
	} while (0)

static struct verdict take(u64 sgi)
{
	return call((enum bulkhead_hypercall)BULKHEAD_HC_EVENT_TAKE, sgi, 0, 0);
}

/* Takes all events, and so asks for the interrupt on that core. */
static void listen_on(struct core *core)
{
	driver.core = core;
	irq_start(core, true);
	irq_set_priority(core, SGI, 0x80);
	irq_write_bit(core, GICD_ISENABLER, SGI);
	while (take(SGI).value != BULKHEAD_EVENT_NONE)
		continue;
}

static unsigned int interrupts_on(struct core *core)
{
	unsigned int count = 0;
	irq_t irq;

	machine_settle();
	for (; (irq = irq_take(core)) != INTID_SPURIOUS; count++)
		CHECK_EQUAL(irq, SGI);
	return count;
}

static void power_off(struct core *core)
{
	guest_hvc(core, PSCI_32(PSCI_SYSTEM_OFF), 0, 0, 0);
}

static void read_console(u64 cell)
{
	CHECK_ACCEPTED(call(BULKHEAD_HC_CONSOLE_READ, cell, driver.buffer, PAGE_SIZE));
}

static void print(struct core *core, unsigned int count)
{
	while (count--)
		guest_write(core, GUEST_UART, 4, 'x');
}

TEST_BOTH_GICS(a_cell_that_stops_interrupts_the_root_once)
{
	for_each_fresh(direct, 2) {
		struct descriptor cell = (direct ? direct_descriptor : cell_descriptor)(1, BIT(1));
		u64 id;

		enable(BIT(0));
		id = run(&cell);
		listen_on(CORE(0));
		CHECK_EQUAL(interrupts_on(CORE(0)), 0);
		power_off(CORE(1));
		CHECK_EQUAL(interrupts_on(CORE(0)), 1);
		CHECK_NEXT(STATE, id);
		CHECK_NEXT(NONE, 0);
		CHECK_EQUAL(cell_info(id).state, BULKHEAD_CELL_POWERED_OFF);
	}
}

TEST(a_fault_is_announced_while_its_cell_still_waits_for_a_cpu)
{
	u64 id;

	enable(BIT(0));
	id = run_on(1, BIT(1) | BIT(2));
	guest_hvc(CORE(1), PSCI_64(PSCI_CPU_ON), 1, GUEST_RAM, 0);
	listen_on(CORE(0));
	CORE(2)->frozen = true;
	guest_read(CORE(1), 0, 4);
	CHECK_EQUAL(cell_info(id).state, BULKHEAD_CELL_STOPPING);
	CHECK_NEXT(STATE, id);
}

TEST(a_cell_that_restarts_for_ever_costs_a_deaf_root_one_interrupt_and_displaces_nothing)
{
	u64 looping, other;

	enable(BIT(0));
	looping = run_on(1, BIT(1));
	other = run_on(2, BIT(2));
	listen_on(CORE(0));
	for (unsigned int n = 0; n < 20; n++) {
		guest_hvc(CORE(1), PSCI_32(PSCI_SYSTEM_RESET), 0, 0, 0);
		CHECK_EQUAL(interrupts_on(CORE(0)), n == 0);
		if (n == 10)
			power_off(CORE(2));
	}
	CHECK_EQUAL(cell_info(looping).starts, 21);
	CHECK_NEXT(STATE, looping);
	CHECK_NEXT(STATE, other);
	CHECK_NEXT(NONE, 0);
}

TEST(a_muted_kind_waits_in_the_ring_and_another_still_interrupts)
{
	u64 id;

	enable(BIT(0));
	id = run_on(1, BIT(1));
	read_console(id);
	listen_on(CORE(0));
	CHECK_ACCEPTED(call((enum bulkhead_hypercall)BULKHEAD_HC_EVENT_TAKE, SGI,
			    BIT(BULKHEAD_EVENT_CONSOLE), 0));
	print(CORE(1), 10);
	CHECK_EQUAL(interrupts_on(CORE(0)), 0);
	power_off(CORE(1));
	CHECK_EQUAL(interrupts_on(CORE(0)), 1);
	CHECK_NEXT(CONSOLE, id);
	CHECK_NEXT(STATE, id);
}

TEST(the_ring_holds_an_event_of_every_kind_for_every_cell)
{
	enable(BIT(0));
	for (unsigned int round = 0; round < 3; round++) {
		for (unsigned int n = 0; n < 2 * BULKHEAD_MAX_CELLS; n++)
			for (unsigned int kind = 1; kind < BULKHEAD_EVENT_KINDS; kind++)
				event_post(kind, n % BULKHEAD_MAX_CELLS);
		for (unsigned int cell = 0; cell < BULKHEAD_MAX_CELLS; cell++) {
			for (unsigned int kind = 1; kind < BULKHEAD_EVENT_KINDS; kind++) {
				struct verdict event = take(0);

				CHECK_EQUAL(event.value, kind);
				CHECK_EQUAL(event.detail, cell);
			}
		}
		CHECK_EQUAL(take(0).value, BULKHEAD_EVENT_NONE);
	}
}

TEST(a_console_posts_one_event_for_each_read)
{
	u64 id;

	enable(BIT(0));
	id = run_on(1, BIT(1));
	listen_on(CORE(0));
	print(CORE(1), 10);
	CHECK_NEXT(NONE, 0);

	read_console(id);
	CHECK_NEXT(NONE, 0);
	print(CORE(1), 10);
	CHECK_EQUAL(interrupts_on(CORE(0)), 1);
	CHECK_NEXT(CONSOLE, id);
	print(CORE(1), 10);
	CHECK_NEXT(NONE, 0);
}

TEST(the_log_posts_one_event_for_each_read)
{
	enable(BIT(0));
	log_line("unread");
	CHECK_EQUAL(take(0).value, BULKHEAD_EVENT_NONE);
	read_console(BULKHEAD_ROOT_ID);
	log_line("awaited");
	CHECK_EQUAL(take(0).value, BULKHEAD_EVENT_CONSOLE);
	log_line("unread");
	CHECK_EQUAL(take(0).value, BULKHEAD_EVENT_NONE);
}

TEST(a_cell_that_has_done_the_roots_job_says_so)
{
	u64 id;

	enable(BIT(0));
	id = run_on(1, BIT(1));
	listen_on(CORE(0));
	CHECK_ACCEPTED(call(BULKHEAD_HC_CELL_SHUTDOWN, id, 0, 0));
	CHECK_EQUAL(interrupts_on(CORE(0)), 1);
	CHECK_NEXT(STATE, id);
	CHECK_NEXT(JOB, id);
	CHECK_EQUAL(call(BULKHEAD_HC_CELL_ADVANCE, id, 0, 0).value, BULKHEAD_JOB_DONE);
}

TEST_BOTH_GICS(a_cpu_that_has_left_the_root_is_not_interrupted_in_its_new_cell)
{
	struct descriptor direct = direct_descriptor(2, BIT(2));
	u64 id;

	enable(BIT(0) | BIT(2));
	id = run_on(1, BIT(1));
	listen_on(CORE(2));
	cpu_off(CORE(2));
	driver.core = CORE(0);
	run(&direct);
	irq_start(CORE(2), false);
	for (irq_t sgi = 0; sgi < SGI_COUNT; sgi++) {
		irq_set_priority(CORE(2), sgi, 0x80);
		irq_write_bit(CORE(2), GICD_ISENABLER, sgi);
	}
	power_off(CORE(1));
	CHECK_EQUAL(interrupts_on(CORE(2)), 0);
	CHECK_EQUAL(cpu_vcpu(cpus[2])->irq.posted_sgis.words[SGI / 8], 0);

	/* The events have waited, and the next CPU that asks is served. */
	CHECK(take(0).value != BULKHEAD_EVENT_NONE);
	listen_on(CORE(0));
	order(BULKHEAD_HC_CELL_START, id);
	CHECK_EQUAL(interrupts_on(CORE(0)), 1);
}

TEST(a_root_that_withdraws_its_request_gets_no_interrupt_and_loses_no_event)
{
	u64 id;

	enable(BIT(0));
	id = run_on(1, BIT(1));
	listen_on(CORE(0));
	CHECK_ACCEPTED(take(0));
	power_off(CORE(1));
	CHECK_EQUAL(interrupts_on(CORE(0)), 0);
	CHECK_NEXT(STATE, id);
}

TEST(only_the_root_takes_events_and_only_by_an_sgi_in_the_range)
{
	enable(BIT(0));
	run_on(1, BIT(1));
	CHECK_EQUAL(guest_hvc(CORE(1), BULKHEAD_HYPERCALL_BASE + BULKHEAD_HC_EVENT_TAKE, SGI, 0, 0),
		    BULKHEAD_REFUSED_NOT_ROOT);
	CHECK_REFUSED(take(BULKHEAD_FIRST_EVENT_SGI - 1), BAD_RANGE);
	CHECK_REFUSED(take(BULKHEAD_LAST_EVENT_SGI + 1), BAD_RANGE);
	CHECK_REFUSED(take(BIT(32) | SGI), BAD_RANGE);
	CHECK(take(SGI).value != BULKHEAD_EVENT_NONE);
}
