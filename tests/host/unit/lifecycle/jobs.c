/* SPDX-License-Identifier: BSD-2-Clause */
/* A cell's states, the orders that change them, and what its memory holds meanwhile. */
#include <bulkhead/mailbox.h>
#include <unit/test.h>

#define CHECK_STATE(cell, wanted) CHECK_EQUAL(cell_info(cell).state, BULKHEAD_CELL_##wanted)

static const enum bulkhead_hypercall orders[] = { BULKHEAD_HC_CELL_START, BULKHEAD_HC_CELL_SHUTDOWN,
						  BULKHEAD_HC_CELL_RESTART,
						  BULKHEAD_HC_CELL_DESTROY };

/* A core that is frozen holds the cell in the states that would otherwise pass. */
static u64 cell_in_state(enum bulkhead_cell_state state)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));
	u64 id;

	enable(BIT(0));
	if (state == BULKHEAD_CELL_CREATING)
		return try_create(&cell).value;
	id = run(&cell);
	if (state == BULKHEAD_CELL_SHUT_DOWN)
		order(BULKHEAD_HC_CELL_SHUTDOWN, id);
	if (state == BULKHEAD_CELL_POWERED_OFF)
		guest_hvc(CORE(1), PSCI_32(PSCI_SYSTEM_OFF), 0, 0, 0);
	if (state == BULKHEAD_CELL_FAILED)
		guest_read(CORE(1), 0, 4);
	CORE(1)->frozen = true;
	if (state == BULKHEAD_CELL_STARTING)
		call(BULKHEAD_HC_CELL_RESTART, id, 0, 0);
	if (state == BULKHEAD_CELL_STOPPING)
		call(BULKHEAD_HC_CELL_SHUTDOWN, id, 0, 0);
	if (state == BULKHEAD_CELL_DESTROYING)
		call(BULKHEAD_HC_CELL_DESTROY, id, 0, 0);
	return id;
}

TEST(each_order_in_each_state_takes_effect_or_is_refused)
{
	/* By state, then by order: R ends running, S shut down, G gone; '-' is refused. */
	static const char *const outcomes[] = {
		[BULKHEAD_CELL_CREATING] = "----", [BULKHEAD_CELL_SHUT_DOWN] = "R-RG",
		[BULKHEAD_CELL_STARTING] = "-SRG", [BULKHEAD_CELL_RUNNING] = "-SRG",
		[BULKHEAD_CELL_STOPPING] = "-SRG", [BULKHEAD_CELL_POWERED_OFF] = "R-RG",
		[BULKHEAD_CELL_FAILED] = "R-RG",   [BULKHEAD_CELL_DESTROYING] = "----",
	};

	for_each_fresh(n, 4 * ARRAY_SIZE(outcomes)) {
		u64 state = n / 4, id = cell_in_state(state), before = ownership();
		char outcome = outcomes[state][n % 4];

		CHECK_EQUAL(cell_info(id).state, state);
		if (outcome == '-') {
			CHECK_CAUSE(call(orders[n % 4], id, 0, 0), WRONG_STATE, state, 0);
			CHECK_EQUAL(ownership(), before);
			continue;
		}
		CHECK_ACCEPTED(call(orders[n % 4], id, 0, 0));
		CORE(1)->frozen = false;
		finish_job(id);
		CHECK_EQUAL(CORE(1)->state == CORE_AT_EL1, outcome == 'R');
		if (outcome == 'G')
			CHECK_CAUSE(call(BULKHEAD_HC_CELL_ADVANCE, id, 0, 0), NO_SUCH_CELL, id, 0);
		else
			CHECK_EQUAL(cell_info(id).state, outcome == 'R' ? BULKHEAD_CELL_RUNNING :
									  BULKHEAD_CELL_SHUT_DOWN);
	}
}

TEST(a_newer_order_replaces_an_older_at_any_step)
{
	unsigned int rounds = 0;
	u64 id;

	enable(BIT(0));
	id = run_on(1, BIT(1) | BIT(2));
	machine.jitter = true;
	CHECK_ACCEPTED(call(BULKHEAD_HC_CELL_RESTART, id, 0, 0));
	for (unsigned int entries = CORE(1)->entries; CORE(1)->entries == entries; rounds++)
		machine_step();
	for (unsigned int n = 0; n < 300; n++) {
		bool restart = n % 4 == 0;
		u32 starts;

		CHECK_ACCEPTED(call(BULKHEAD_HC_CELL_RESTART, id, 0, 0));
		for (u64 steps = random_below(rounds); steps; steps--)
			machine_step();
		CHECK_ACCEPTED(call(restart ? BULKHEAD_HC_CELL_RESTART : BULKHEAD_HC_CELL_SHUTDOWN,
				    id, 0, 0));
		starts = cell_info(id).starts;
		finish_job(id);
		CHECK(restart || cell_info(id).starts == starts);
		CHECK_EQUAL(cell_info(id).state,
			    restart ? BULKHEAD_CELL_RUNNING : BULKHEAD_CELL_SHUT_DOWN);
		CHECK_EQUAL(CORE(1)->state == CORE_AT_EL1, restart);
	}
}

TEST_BOTH_GICS(a_cell_restarts_itself_with_no_help_from_the_root)
{
	for_each_fresh(n, 16) {
		struct descriptor cell =
			(n % 2 ? direct_descriptor : cell_descriptor)(1, BIT(1) | BIT(2));
		u64 id;

		enable(BIT(0));
		id = run(&cell);
		CORE(0)->frozen = machine.jitter = true;
		for (unsigned int round = 0; round < 5; round++) {
			CHECK_EQUAL(cpu_on(CORE(1), 1), PSCI_SUCCESS);
			memory_fill(range(CELL_RAM(1), CELL_RAM_SIZE), 0x77);
			begin_call(CORE(2), PSCI_32(PSCI_SYSTEM_RESET), 0, 0, 0);
			if (round % 2)
				begin_call(CORE(1), PSCI_64(PSCI_SYSTEM_RESET2), 0, 0, 0);
			machine_settle();
			CHECK(CORE(1)->state == CORE_AT_EL1 && CORE(2)->state != CORE_AT_EL1);
			CHECK(CORE(1)->pc == GUEST_RAM && CORE(1)->x[0] == ENTRY_ARGUMENT);
			CHECK(!memcmp(memory_uncached_at(CELL_RAM(1)), "code\0", 5));
		}
		CORE(0)->frozen = false;
		CHECK_EQUAL(cell_info(id).starts, 6);
	}
}

TEST(a_cell_whose_cpus_all_turn_off_is_powered_off)
{
	for_each_fresh(n, 16) {
		u64 id;

		enable(BIT(0));
		id = run_on(1, 0xe);
		machine.jitter = true;
		for (unsigned int index = 1; index <= 3; index++)
			begin_call(CORE(index), PSCI_32(PSCI_CPU_OFF), 0, 0, 0);
		machine_settle();
		CHECK_STATE(id, POWERED_OFF);
	}
}

TEST_BOTH_GICS(of_two_cpus_that_race_to_start_a_third_one_wins)
{
	enable(BIT(0));
	run_on(1, 0xe);
	machine.jitter = true;
	for (unsigned int round = 0; round < 100; round++) {
		s64 results[2];

		cpu_off(CORE(3));
		CHECK_EQUAL(guest_hvc(CORE(1), PSCI_64(PSCI_AFFINITY_INFO), 2, 0, 0),
			    PSCI_AFFINITY_OFF);
		begin_call(CORE(1), PSCI_64(PSCI_CPU_ON), 2, GUEST_RAM, 1);
		begin_call(CORE(2), PSCI_64(PSCI_CPU_ON), 2, GUEST_RAM, 2);
		machine_settle();
		results[0] = CORE(CORE(3)->x[0])->x[0];
		results[1] = CORE(3 - CORE(3)->x[0])->x[0];
		CHECK(results[0] == PSCI_SUCCESS && results[1] == PSCI_ALREADY_ON);
	}
}

static u64 work, most_work;

static void count_work(const struct event *event)
{
	if (event->core != CORE(0))
		return;
	work = same(event->instruction, "eret") ? 0 : work + 1;
	most_work = max(most_work, work);
}

/* Counted in the instructions that the model sees, which are mostly one for each cache line. */
TEST(no_call_does_more_work_for_a_larger_cell)
{
	u64 worst[2];

	enable(BIT(0));
	machine.observer = count_work;
	for (unsigned int large = 0; large < 2; large++) {
		struct descriptor cell = cell_descriptor(1, BIT(1));
		u64 id;

		FIRST(&cell, region)->physical = 3 * GIB + PAGE_SIZE;
		FIRST(&cell, region)->size = large ? 8 * MIB : 512 * KIB;
		ADD(&cell, region, 4 * GIB, 8 * GIB + PAGE_SIZE, large ? 8 * MIB : PAGE_SIZE,
		    READ_WRITE | BULKHEAD_REGION_DEVICE);
		most_work = 0;
		id = create(&cell);
		load(id);
		/* The root does it all. */
		CORE(1)->frozen = true;
		order(BULKHEAD_HC_CELL_START, id);
		CORE(1)->frozen = false;
		order(BULKHEAD_HC_CELL_DESTROY, id);
		worst[large] = most_work;
	}
	CHECK(worst[0] && worst[1] <= worst[0]);
}

TEST_BOTH_GICS(managing_one_cell_causes_no_exit_in_another)
{
	unsigned int exits;
	u64 id;

	enable(BIT(0));
	run_on(1, BIT(1));
	irq_start(CORE(1), false);
	exits = CORE(1)->exits;
	machine.jitter = true;
	id = run_on(2, BIT(2) | BIT(3));
	order(BULKHEAD_HC_CELL_RESTART, id);
	guest_read(CORE(2), 0, 4);
	order(BULKHEAD_HC_CELL_DESTROY, id);
	CHECK_EQUAL(CORE(1)->exits, exits);
}

static struct verdict offer_plan(u64 id, struct bulkhead_load_plan plan)
{
	return cell_call_with(BULKHEAD_HC_CELL_LOAD_PLAN, id, &plan, sizeof(plan));
}

static struct verdict offer_segment(u64 id, guest_t entry, guest_t base, u64 size)
{
	return offer_plan(id, (struct bulkhead_load_plan){ entry, 0, 1, 0, { { base, size } } });
}

TEST(a_bad_load_is_refused_and_leaves_the_earlier_one)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));
	u64 id;

	ADD(&cell, region, GUEST_EXTRA, CELL_RAM(2), PAGE_SIZE,
	    READ_WRITE | BULKHEAD_REGION_SHARED);
	enable(BIT(0));
	id = create(&cell);
	CHECK_REFUSED(call(BULKHEAD_HC_CELL_START, id, 0, 0), NOT_LOADED);
	CHECK_ACCEPTED(offer_segment(id, GUEST_RAM, GUEST_RAM, CELL_STORE_SIZE));
	CHECK_REFUSED(call(BULKHEAD_HC_CELL_RESTART, id, 0, 0), NOT_LOADED);
	load(id);
	CHECK_CAUSE(offer_segment(id, GUEST_RAM, GUEST_RAM + CELL_RAM_SIZE - 1, 2),
		    IMAGE_OUTSIDE_RAM, GUEST_RAM + CELL_RAM_SIZE - 1, 2);
	CHECK_REFUSED(offer_segment(id, GUEST_RAM, GUEST_RAM + 8, -4UL), IMAGE_OUTSIDE_RAM);
	CHECK_REFUSED(offer_segment(id, GUEST_RAM, GUEST_RAM, 0), IMAGE_OUTSIDE_RAM);
	CHECK_REFUSED(offer_segment(id, GUEST_RAM, GUEST_EXTRA, 4), IMAGE_OUTSIDE_RAM);
	CHECK_CAUSE(offer_segment(id, GUEST_RAM, GUEST_RAM, CELL_STORE_SIZE + 1), IMAGE_TOO_LARGE,
		    CELL_STORE_SIZE + 1, CELL_STORE_SIZE);
	CHECK_CAUSE(offer_segment(id, GUEST_RAM + 2, GUEST_RAM, 4), BAD_ENTRY, GUEST_RAM + 2, 0);
	CHECK_REFUSED(offer_segment(id, GUEST_EXTRA, GUEST_RAM, 4), BAD_ENTRY);
	CHECK_REFUSED(offer_segment(id, -4UL, GUEST_RAM, 4), BAD_ENTRY);
	CHECK_REFUSED(
		offer_plan(id, (struct bulkhead_load_plan){ .count = BULKHEAD_MAX_SEGMENTS + 1 }),
		TOO_MANY_SEGMENTS);
	CHECK_REFUSED(cell_call_with(BULKHEAD_HC_CELL_LOAD_PLAN, id, "short", 5), TRUNCATED);
	CHECK_REFUSED(cell_call_with(BULKHEAD_HC_CELL_LOAD_DATA, id, "more", 1), OUT_OF_ORDER);
	order(BULKHEAD_HC_CELL_START, id);
	CHECK(!memcmp(memory_at(CELL_RAM(1)), "code", 4));
	CHECK_REFUSED(offer_segment(id, GUEST_RAM, GUEST_RAM, 4), WRONG_STATE);
}

static struct verdict read_load(u64 id, u64 offset, u64 size)
{
	driver.core->x[4] = offset;
	return call(BULKHEAD_HC_CELL_READ_LOAD, id, driver.buffer, size);
}

TEST(the_root_reads_back_what_it_last_loaded_and_nothing_beyond)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));
	u64 id;

	enable(BIT(0));
	id = create(&cell);
	CHECK_REFUSED(read_load(id, 0, 1), NOT_LOADED);
	CHECK_ACCEPTED(offer_segment(id, GUEST_RAM, GUEST_RAM, 8));
	CHECK_ACCEPTED(cell_call_with(BULKHEAD_HC_CELL_LOAD_DATA, id, "longer..", 8));
	load(id);
	order(BULKHEAD_HC_CELL_START, id);

	memory_fill(range(CELL_RAM(1), PAGE_SIZE), 0x55);
	CHECK_ACCEPTED(read_load(id, 1, 3));
	CHECK(!memcmp(memory_at(driver.buffer), "ode", 3));
	CHECK_REFUSED(read_load(id, 1, 4), NOT_LOADED);
	CHECK_REFUSED(read_load(id, 4, 1), NOT_LOADED);
	CHECK_REFUSED(read_load(id, -1UL, 2), NOT_LOADED);
	CHECK_REFUSED(read_load(BULKHEAD_ROOT_ID, 0, 1), NO_SUCH_CELL);
}

/* The core with the shortest lines is one that does none of the work. */
TEST(a_guest_with_its_caches_off_finds_its_images_and_zeros)
{
	for_each_fresh(n, 4) {
		static u8 bytes[300 * KIB], wanted[MIB];
		struct descriptor cell = cell_descriptor(1, BIT(1));
		struct bulkhead_load_plan plan = { .entry = GUEST_RAM, .count = 4 };
		size_t total = 0;
		u64 id;

		CORE(3)->registers[R_ctr_el0] = to_field(2 + n, CTR_DMINLINE);
		FIRST(&cell, region)->size = sizeof(wanted);
		FIRST(&cell, donation)->size += sizeof(bytes);
		enable(BIT(0));
		memory_fill(range(CELL_RAM(1), sizeof(wanted)), 0x55);
		id = create(&cell);
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = 1 + i % 251;
		for (unsigned int i = 0; i < plan.count; i++) {
			u64 size = (i ? 0 : 200 * KIB) + 1 + random_below(20 * KIB);
			u64 offset = random_below(sizeof(wanted) - size);

			plan.segments[i] = (struct bulkhead_segment){ GUEST_RAM + offset, size };
			memcpy(wanted + offset, bytes + total, size);
			total += size;
		}
		CHECK_ACCEPTED(offer_plan(id, plan));
		for (size_t done = 0, size; done < total; done += size) {
			size = min(total - done, 1 + random_below(BULKHEAD_MAX_TRANSFER));
			CHECK_ACCEPTED(
				cell_call_with(BULKHEAD_HC_CELL_LOAD_DATA, id, bytes + done, size));
		}
		order(BULKHEAD_HC_CELL_START, id);
		CHECK(!memcmp(memory_uncached_at(CELL_RAM(1)), wanted, sizeof(wanted)));
		CHECK(!memcmp(memory_at(CELL_RAM(1)), wanted, sizeof(wanted)));
	}
}

static struct range private_ranges[2];

static void check_scrubbed_if_reachable(const struct event *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(private_ranges) && !same(event->instruction, "dc"); i++)
		if (mapping(CORE(2), private_ranges[i].base).entry)
			CHECK(is_filled(private_ranges[i], 0));
}

TEST(destroy_scrubs_private_memory_before_the_root_can_reach_it_and_spares_shared_memory)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));
	const struct range shared = range(CELL_RAM(2), PAGE_SIZE);
	u64 id;

	private_ranges[0] = range(CELL_RAM(1), CELL_RAM_SIZE);
	private_ranges[1] = range(CELL_DONATION(1), FIRST(&cell, donation)->size);
	ADD(&cell, region, GUEST_EXTRA, shared.base, shared.size,
	    READ_WRITE | BULKHEAD_REGION_SHARED);
	enable(BIT(0) | BIT(2));
	memory_fill(private_ranges[1], (u8)JUNK);
	memory_fill(shared, 0x33);
	id = run(&cell);
	memory_fill(private_ranges[0], 0x77);
	machine.observer = check_scrubbed_if_reachable;
	order(BULKHEAD_HC_CELL_DESTROY, id);
	CHECK(mapping(CORE(0), CELL_RAM(1)).entry && mapping(CORE(0), CELL_DONATION(1)).entry);
	CHECK(is_filled(shared, 0x33));
}

TEST(a_message_reaches_a_guest_with_its_caches_off)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));
	struct bulkhead_mailbox *mailbox;
	u64 id;

	ADD(&cell, mailbox, GUEST_RAM + PAGE_SIZE);
	enable(BIT(0));
	id = run(&cell);
	mailbox = memory_at(CELL_RAM(1) + PAGE_SIZE);
	*mailbox = (struct bulkhead_mailbox){ .state = BULKHEAD_MAILBOX_LOCKED,
					      .reply = BULKHEAD_REPLY_NO };
	CHECK_CAUSE(call(BULKHEAD_HC_CELL_MESSAGE, run_on(2, BIT(2)), 0, 0), MISSING_RECORD,
		    TYPE_mailbox, 0);
	check_verdict(call(BULKHEAD_HC_CELL_MESSAGE, id, 0, 0),
		      accept_with(BULKHEAD_REPLY_NO, BULKHEAD_MAILBOX_LOCKED), __FILE__, __LINE__);
	CHECK_ACCEPTED(call(BULKHEAD_HC_CELL_MESSAGE, id, BULKHEAD_MESSAGE_SHUT_DOWN, 0));
	mailbox = memory_uncached_at(CELL_RAM(1) + PAGE_SIZE);
	CHECK(mailbox->message == BULKHEAD_MESSAGE_SHUT_DOWN &&
	      mailbox->reply == BULKHEAD_REPLY_NONE);
}
