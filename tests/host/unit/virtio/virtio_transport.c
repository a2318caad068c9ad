/* SPDX-License-Identifier: BSD-2-Clause */
/* A virtio device's record, registers and interrupt, and what the root may set up. */
#include <bulkhead/events.h>
#include <unit/virtio/cell.h>

#define NOTIFIED BULKHEAD_VIRTIO_NOTIFIED(0)
#define CHANGED BULKHEAD_VIRTIO_CHANGED(0)

static struct verdict prepare(struct bulkhead_virtio_setup setup)
{
	return back_end_control(BULKHEAD_VIRTIO_PREPARE, &setup, sizeof(setup));
}

static u64 offered_features(void)
{
	u64 features = 0;

	for (u32 half = 0; half < 2; half++) {
		register_write(MMIO_DEVICE_FEATURES_SEL, half);
		features |= (u64)register_read(MMIO_DEVICE_FEATURES) << 32 * half;
	}
	return features;
}

TEST(an_impossible_record_is_refused)
{
	const struct descriptor good = describe_cell_of(PLAIN_CELL, QUEUE_SIZE);
	struct descriptor cell;
	u64 before = ownership();

#define REFUSED_WITH(change, code)    \
	cell = good;                  \
	FIRST(&cell, virtio)->change; \
	CHECK_REFUSED(try_create(&cell), code)
	REFUSED_WITH(guest += PAGE_SIZE, BAD_RECORD);
	REFUSED_WITH(irq = 27, BAD_RECORD);
	REFUSED_WITH(irq = UART_IRQ, EMULATED_IRQ);
	REFUSED_WITH(irq++, EMULATED_IRQ);
	REFUSED_WITH(device_id = 0, BAD_RECORD);
	REFUSED_WITH(queues = 0, BAD_RECORD);
	REFUSED_WITH(queues = BULKHEAD_VIRTIO_MAX_QUEUES + 1, BAD_RECORD);
	REFUSED_WITH(queue_size = 24, BAD_RECORD);
	REFUSED_WITH(queue_size = 2 * BULKHEAD_VIRTIO_MAX_QUEUE_SIZE, BAD_RECORD);
	REFUSED_WITH(area_size = 100, BAD_RECORD);
	REFUSED_WITH(area_size = BULKHEAD_VIRTIO_MAX_AREA_SIZE + PAGE_SIZE, BAD_RECORD);
	REFUSED_WITH(reserved = 1, BAD_RECORD);
	REFUSED_WITH(queue_size = BULKHEAD_VIRTIO_MAX_QUEUE_SIZE, DONATION_TOO_SMALL);
	cell = good;
	FIRST(&cell, empty_slots)->guest -= PAGE_SIZE;
	CHECK_REFUSED(try_create(&cell), GUEST_OVERLAP);
	CHECK_EQUAL(ownership(), before);
}

TEST(the_largest_devices_fit_the_pages_that_the_header_states)
{
	struct descriptor cell = cell_descriptor(1, BIT(1));
	struct bulkhead_donation_record *donation = FIRST(&cell, donation);
	u64 before;

	enable(BIT(0));
	before = ownership();
	for (u32 n = 0; n < 3; n++)
		ADD(&cell, virtio, GUEST_EXTRA + n * BULKHEAD_VIRTIO_SLOT_SIZE, RIG_IRQ + n, 1,
		    BULKHEAD_VIRTIO_MAX_QUEUES, BULKHEAD_VIRTIO_MAX_QUEUE_SIZE,
		    BULKHEAD_VIRTIO_MAX_AREA_SIZE);
	donation->tables_size = (18 + 3 * bulkhead_virtio_pages(FIRST(&cell, virtio))) * PAGE_SIZE;
	donation->size = donation->tables_size + BULKHEAD_CONSOLE_SIZE + CELL_STORE_SIZE;
	run(&cell);
	CHECK_EQUAL(guest_read(CORE(1), GUEST_EXTRA + 2 * BULKHEAD_VIRTIO_SLOT_SIZE, 4),
		    0x74726976);
	order(BULKHEAD_HC_CELL_DESTROY, 1);
	CHECK_EQUAL(ownership(), before);
}

TEST(a_slot_is_empty_until_it_is_prepared)
{
	run_cell(PLAIN_CELL, QUEUE_SIZE);
	register_write(MMIO_STATUS, STATUS_FOUND);
	CHECK_EQUAL(register_read(MMIO_STATUS), 0);
	rig.device = 1;
	CHECK_ACCEPTED(prepare(usual_setup()));
	/* The third is one of the empty slots. */
	for (rig.device = 0; rig.device < 3; rig.device++) {
		CHECK_EQUAL(register_read(MMIO_MAGIC), 0x74726976);
		CHECK_EQUAL(register_read(MMIO_VERSION), 2);
		CHECK_EQUAL(register_read(MMIO_DEVICE_ID), rig.device == 1 ? RIG_DEVICE_ID : 0);
	}
	rig.device = 2;
	CHECK_CAUSE(prepare(usual_setup()), NO_SUCH_VIRTIO, 2, rig.cell);
}

TEST(registers_show_what_was_prepared)
{
	const guest_t config = GUEST_SLOTS + MMIO_CONFIG;

	run_cell(PLAIN_CELL, QUEUE_SIZE);
	CHECK_ACCEPTED(prepare(usual_setup()));
	CHECK_EQUAL(offered_features(), ALL_TRANSPORT_FEATURES | RIG_FEATURE);
	register_write(MMIO_DEVICE_FEATURES_SEL, 2);
	CHECK_EQUAL(register_read(MMIO_DEVICE_FEATURES), 0);
	for (u32 queue = 0; queue < 40; queue++) {
		register_write(MMIO_QUEUE_SEL, queue);
		CHECK_EQUAL(register_read(MMIO_QUEUE_NUM_MAX), queue < RIG_QUEUES ? QUEUE_SIZE : 0);
		CHECK_EQUAL(register_read(MMIO_QUEUE_READY), 0);
	}
	CHECK_EQUAL(register_read(MMIO_SHM_LEN), UINT32_MAX);
	guest_write(CORE(1), config, 4, 0);
	CHECK_EQUAL(guest_read(CORE(1), config + 5, 1), 6);
	CHECK_EQUAL(guest_read(CORE(1), config + 2, 2), 0x0403);
	CHECK_EQUAL(guest_read(CORE(1), config + 4, 4), 0x08070605);
	CHECK_EQUAL(guest_read(CORE(1), config, 8), 0x0807060504030201);
	CHECK_EQUAL(guest_read(CORE(1), GUEST_SLOTS + MMIO_MAGIC, 1), 0);
}

TEST(a_setup_stays_within_its_record)
{
	struct bulkhead_virtio_setup setup;

	run_cell(PLAIN_CELL, QUEUE_SIZE);
#define REFUSED_SETUP(member, change) \
	setup = usual_setup();        \
	setup.member change;          \
	CHECK_CAUSE(prepare(setup), VIRTIO_SETUP, offsetof(struct bulkhead_virtio_setup, member), 0)
	REFUSED_SETUP(features, |= BIT(34));
	REFUSED_SETUP(device_id, ++);
	REFUSED_SETUP(reserved, = 1);
	REFUSED_SETUP(queue_sizes, [0] *= 2);
	REFUSED_SETUP(queue_sizes, [1] = 3);
	REFUSED_SETUP(queue_sizes, [RIG_QUEUES] = 1);
	CHECK_CAUSE(back_end_control(BULKHEAD_VIRTIO_PREPARE, &setup, 8), BAD_VIRTIO_REQUEST, 0, 8);
	CHECK_CAUSE(back_end_control(9, &setup, 8), BAD_VIRTIO_REQUEST, 9, 8);
	CHECK(!device_info(false).prepared);
}

TEST(only_the_configuration_changes_under_a_driver_or_after_the_seal)
{
	struct bulkhead_virtio_setup setup;
	u32 generation;

	connect_cell(PLAIN_CELL, QUEUE_SIZE);
	generation = register_read(MMIO_GENERATION);
	CHECK_ACCEPTED(prepare(setup = usual_setup()));
	CHECK_EQUAL(register_read(MMIO_GENERATION), generation);
	CHECK_EQUAL(register_read(MMIO_INTERRUPT_STATUS), 0);
	setup.features = 0;
	CHECK_CAUSE(prepare(setup), VIRTIO_IN_USE, STATUS_RUNNING, 0);
	register_write(MMIO_STATUS, 0);
	CHECK_ACCEPTED(prepare(setup));

	CHECK_ACCEPTED(call((int)BULKHEAD_HC_SEAL, 0, 0, 0));
	CHECK_REFUSED(prepare(usual_setup()), SEALED);
	CHECK_EQUAL(offered_features(), ALL_TRANSPORT_FEATURES);
	driver_start(BULKHEAD_VIRTIO_F_VERSION_1);
	setup.config[0] = 9;
	CHECK_ACCEPTED(prepare(setup));
	CHECK(register_read(MMIO_GENERATION) != generation);
	CHECK_EQUAL(register_read(MMIO_CONFIG), 0x04030209);
	CHECK_EQUAL(register_read(MMIO_INTERRUPT_STATUS), 2);
}

TEST(a_legacy_driver_is_refused_with_the_cause)
{
	run_cell(PLAIN_CELL, QUEUE_SIZE);
	CHECK_ACCEPTED(prepare(usual_setup()));
	/* NuttX's drivers use the modern transport, but leave VERSION_1 out. */
	CHECK(driver_negotiate(RIG_FEATURE));
	CHECK(!driver_negotiate(BULKHEAD_VIRTIO_F_VERSION_1 | BIT(1)));
	CHECK_EQUAL(device_info(false).fault.kind, BULKHEAD_VIRTIO_FAULT_FEATURES);
	CHECK_EQUAL(device_info(false).fault.value, BULKHEAD_VIRTIO_F_VERSION_1 | BIT(1));
	register_write(MMIO_STATUS, 0);
	register_write(MMIO_STATUS, STATUS_FOUND | BULKHEAD_VIRTIO_DRIVER_OK);
	CHECK(register_read(MMIO_STATUS) & BULKHEAD_VIRTIO_NEEDS_RESET);
	back_end_attach();
	rig.epoch = device_info(true).epoch;
	CHECK_REFUSED(back_end_take(1, ROOM), VIRTIO_STALE);
	driver_start(BULKHEAD_VIRTIO_F_VERSION_1 | RIG_FEATURE);
	CHECK_EQUAL(device_info(false).features, BULKHEAD_VIRTIO_F_VERSION_1 | RIG_FEATURE);
}

TEST(a_queue_must_lie_in_private_ram_with_the_rights_it_needs)
{
	const guest_t table = RIG_DESCRIPTORS(0), available = RIG_AVAILABLE(0), used = RIG_USED(0);
	const struct {
		u32 size;
		guest_t parts[3];
		u32 kind, value;
	} cases[] = {
		{ 0, { table, available, used }, BULKHEAD_VIRTIO_FAULT_QUEUE_SIZE, 0 },
		{ 12, { table, available, used }, BULKHEAD_VIRTIO_FAULT_QUEUE_SIZE, 12 },
		{ 32, { table, available, used }, BULKHEAD_VIRTIO_FAULT_QUEUE_SIZE, 32 },
		{ 16, { table + 8, available, used }, BULKHEAD_VIRTIO_FAULT_RING, 0 },
		{ 16, { RIG_SHARED, available, used }, BULKHEAD_VIRTIO_FAULT_RING, 0 },
		{ 16, { -16UL, available, used }, BULKHEAD_VIRTIO_FAULT_RING, 0 },
		{ 16, { table, RIG_SHARED - 36, used }, BULKHEAD_VIRTIO_FAULT_RING, 1 },
		{ 16, { table, available, RIG_READ_ONLY }, BULKHEAD_VIRTIO_FAULT_RING, 2 },
		{ 16, { table, available, used + 2 }, BULKHEAD_VIRTIO_FAULT_RING, 2 },
	};

	connect_cell(PLAIN_CELL, QUEUE_SIZE);
	for (size_t n = 0; n < ARRAY_SIZE(cases); n++) {
		struct bulkhead_virtio_fault fault;

		CHECK(driver_negotiate(ALL_TRANSPORT_FEATURES));
		driver_add_queue(1, cases[n].size, cases[n].parts);
		CHECK_EQUAL(register_read(MMIO_QUEUE_READY), 0);
		register_write(MMIO_STATUS, STATUS_RUNNING);
		CHECK_EQUAL(register_read(MMIO_STATUS),
			    STATUS_RUNNING | BULKHEAD_VIRTIO_NEEDS_RESET);
		CHECK_EQUAL(register_read(MMIO_INTERRUPT_STATUS), 2);
		fault = device_info(false).fault;
		CHECK(fault.kind == cases[n].kind && fault.value == cases[n].value &&
		      fault.queue == 1);
	}
}

TEST(the_area_is_ram_that_stays_the_roots)
{
	const u64 pages[] = { CELL_RAM(1), RESERVED_BASE,    RAM_END - PAGE_SIZE,
			      DEVICE_BASE, AREA_PAGE(0) + 8, -PAGE_SIZE };

	run_cell(PLAIN_CELL, QUEUE_SIZE);
	for (size_t n = 0; n < ARRAY_SIZE(pages); n++)
		CHECK_CAUSE(back_end_control(BULKHEAD_VIRTIO_ATTACH,
					     (u64[]){ AREA_PAGE(0), pages[n] }, 2 * sizeof(u64)),
			    BAD_BUFFER, pages[n], PAGE_SIZE);
	CHECK_EQUAL(device_info(false).attached, 0);
	back_end_attach();
	CHECK_CAUSE(back_end_control(BULKHEAD_VIRTIO_ATTACH, (u64[]){ RAM_BASE }, sizeof(u64)),
		    VIRTIO_AREA, AREA_SIZE, PAGE_SIZE);
}

TEST(no_cell_can_play_the_back_end)
{
	connect_cell(PLAIN_CELL, QUEUE_SIZE);
	POST(0, 0, { RIG_BUFFERS, 16 });
	register_write(MMIO_QUEUE_NOTIFY, 0);
	for (u32 number = BULKHEAD_HC_VIRTIO_CONTROL; number <= BULKHEAD_HC_VIRTIO_COMPLETE;
	     number++)
		CHECK(guest_hvc(CORE(1), BULKHEAD_HYPERCALL_BASE + number, rig.cell, rig.epoch, 0));
	CHECK_EQUAL(back_end_pending(), NOTIFIED);
}

static void complete_one(u16 head)
{
	POST(0, head, { RIG_BUFFERS, 16, F_WRITE });
	TAKE(1);
	CHECK_ACCEPTED(COMPLETE(FINISH(0, head, 16)));
}

TEST_BOTH_GICS(the_interrupt_is_a_level_in_both_modes)
{
	for_each_fresh(direct, 2) {
		u32 token;

		run_cell(direct ? DIRECT_CELL : PLAIN_CELL, QUEUE_SIZE);
		rig_connect(BULKHEAD_VIRTIO_F_VERSION_1);
		irq_start(CORE(1), false);
		irq_set_priority(CORE(1), rig.irq, 0x80);
		irq_write_bit(CORE(1), GICD_ISENABLER, rig.irq);
		complete_one(0);
		token = irq_acknowledge(CORE(1));
		CHECK_EQUAL(token, rig.irq);
		CHECK_EQUAL(register_read(MMIO_INTERRUPT_STATUS), 1);
		/* A cause that is not acknowledged keeps the line high. */
		register_write(MMIO_INTERRUPT_ACK, 2);
		irq_end(CORE(1), token);
		token = irq_acknowledge(CORE(1));
		CHECK_EQUAL(token, rig.irq);
		register_write(MMIO_INTERRUPT_ACK, 1);
		irq_end(CORE(1), token);
		CHECK_EQUAL(irq_take(CORE(1)), INTID_SPURIOUS);

		complete_one(1);
		register_write(MMIO_STATUS, 0);
		CHECK_EQUAL(irq_take(CORE(1)), INTID_SPURIOUS);
	}
}

TEST(a_guest_gets_only_the_interrupts_that_it_asks_for)
{
	u16 *available;

	connect_cell(PLAIN_CELL, QUEUE_SIZE);
	available = (u16 *)ram_at(RIG_AVAILABLE(0));
	available[2 + QUEUE_SIZE] = 2;
	for (u16 n = 0; n < 4; n++) {
		complete_one(0);
		CHECK_EQUAL(register_read(MMIO_INTERRUPT_STATUS), n == 2);
		register_write(MMIO_INTERRUPT_ACK, 1);
		/* And it is asked to notify the next chain. */
		CHECK_EQUAL(*(u16 *)ram_at(RIG_USED(0) + 4 + 8 * QUEUE_SIZE), n + 1);
	}

	driver_start(BULKHEAD_VIRTIO_F_VERSION_1);
	rig.epoch = device_info(true).epoch;
	for (u16 quiet = 0; quiet < 2; quiet++) {
		available[0] = quiet;
		complete_one(0);
		CHECK_EQUAL(register_read(MMIO_INTERRUPT_STATUS), !quiet);
		register_write(MMIO_INTERRUPT_ACK, 1);
	}
	CHECK_EQUAL(device_info(false).interrupts, 2);
}

static unsigned int count_events(void)
{
	unsigned int count = 0;
	struct verdict event;

	while ((event = call((int)BULKHEAD_HC_EVENT_TAKE, 0, 0, 0)).value)
		count += event.value == BULKHEAD_EVENT_VIRTIO && event.detail == rig.cell;
	return count;
}

TEST(the_back_end_sets_the_rate_of_its_events)
{
	connect_cell(PLAIN_CELL, QUEUE_SIZE);
	count_events();
	for (unsigned int round = 0; round < 4; round++) {
		/* The third finds the queue armed again. */
		if (round == 2)
			TAKE(0);
		register_write(MMIO_QUEUE_NOTIFY, 1);
		CHECK_EQUAL(count_events(), round % 2 == 0);
		CHECK_EQUAL(back_end_pending(), round % 2 ? 0 : NOTIFIED);
	}
	for (unsigned int round = 0; round < 4; round++) {
		device_info(round == 2);
		register_write(MMIO_STATUS, 0);
		CHECK_EQUAL(count_events(), round % 2 == 0);
		CHECK_EQUAL(back_end_pending(), round % 2 ? 0 : CHANGED);
	}
	back_end_detach();
	device_info(true);
	driver_start(ALL_TRANSPORT_FEATURES);
	register_write(MMIO_QUEUE_NOTIFY, 0);
	CHECK_EQUAL(count_events(), 0);
}
