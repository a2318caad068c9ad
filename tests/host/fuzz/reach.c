/* SPDX-License-Identifier: BSD-2-Clause */
#include <features/virtio/device.h>
#include <fuzz/reach.h>
#include <model/memory/walk.h>

#define PRIVATE_SIZE (RIG_PRIVATE_PAGES * PAGE_SIZE)
#define MOST_POSTED 0x10000
#define NOT_GUESTS 0

static struct posted {
	struct range bytes;
	bool writable;
	unsigned int queue;
} posted[MOST_POSTED];
static size_t posted_count;
static u64 posted_epoch, neighbour;

static physical_t attached[AREA_PAGES];
static size_t attached_count;
/* What the guest has written to the registers of each queue, and what it had as that got ready. */
static struct placed {
	u32 size, used[2];
} placing[RIG_QUEUES], placed[RIG_QUEUES];
static u32 selected;

/* The call that is under way. */
static struct {
	void (*meddle)(guest_t loaded);
	u64 bytes, descriptors, pages;
	unsigned int queue; /* of the chain that is being read */
	guest_t half_read; /* the descriptor whose address has been loaded, and its details not */
	u64 address;
} now;
static u8 before[PRIVATE_SIZE], may_change[PRIVATE_SIZE];

static const struct virtio_device *device(void)
{
	return virtio_ports[BULKHEAD_VIRTIO_HANDLE(rig.cell, 0)].device;
}

static guest_t guest_address(physical_t address)
{
	for (size_t n = 0; n < RIG_PRIVATE_PAGES; n++)
		if (address - rig.pages[n] < PAGE_SIZE)
			return GUEST_RAM + n * PAGE_SIZE + address % PAGE_SIZE;
	return NOT_GUESTS;
}

static bool is_attached(physical_t address)
{
	for (size_t n = 0; n < attached_count; n++)
		if (address - attached[n] < PAGE_SIZE)
			return true;
	return false;
}

static void forget_posted(unsigned int queue)
{
	for (size_t n = posted_count; n-- > 0;)
		if (posted[n].queue == queue)
			posted[n] = posted[--posted_count];
}

static void see_page(physical_t page, bool writable)
{
	guest_t address = guest_address(page);

	if (is_attached(page))
		return;
	REQUIRE(address != NOT_GUESTS, "%#lx is neither the cell's own nor in the area", page);
	REQUIRE(!writable || address != RIG_READ_ONLY, "read-only RAM is mapped for writing");
	now.pages++;
}

static void see_copy(struct range memory, bool write)
{
	struct range bytes = range(guest_address(memory.base), memory.size);

	if (is_attached(memory.base))
		return;
	now.bytes += memory.size;
	for (size_t n = 0; n < posted_count; n++) {
		if (posted[n].writable != write || !range_contains(posted[n].bytes, bytes))
			continue;
		if (write)
			memset(may_change + (bytes.base - GUEST_RAM), true, bytes.size);
		return;
	}
	die("EL2 %s %#lx bytes at %#lx, which are not posted for that", write ? "writes" : "reads",
	    bytes.size, bytes.base);
}

static void see_descriptor(u64 address, u64 details)
{
	struct virtq_desc descriptor;

	memcpy(&descriptor, (u64[]){ address, details }, sizeof(descriptor));
	now.descriptors++;
	if (descriptor.flags & F_INDIRECT || !descriptor.size || address >= RIG_SHARED)
		return;
	CHECK(posted_count < MOST_POSTED);
	posted[posted_count++] = (struct posted){ range(address, descriptor.size),
						  descriptor.flags & F_WRITE, now.queue };
}

static void see_load(u64 place, unsigned int size)
{
	guest_t address;
	u64 value = 0;

	if (place - EL2_VIEW_AREA >= EL2_VIEW_SIZE)
		return;
	address = guest_address(walk_el2(place).physical);
	CHECK(address != NOT_GUESTS);
	now.meddle(address);
	memcpy(&value, ram_at(address), size);

	if (size == sizeof(u16)) {
		/* If a descriptor follows, this was its head. */
		now.queue = (place - VIEW_RINGS) / PAGE_SIZE / VIEW_PAGES_PER_QUEUE;
	} else if (!now.half_read) {
		now.half_read = place;
		now.address = value;
	} else {
		REQUIRE(place == now.half_read + sizeof(u64), "a descriptor is not read just once");
		now.half_read = 0;
		see_descriptor(now.address, value);
	}
}

static void see_instruction(const struct event *event)
{
	if (event->core != driver.core)
		return;
	REQUIRE(!same(event->instruction, "tlbi") || same(event->operand, "alle2"),
		"TLBI %s is on the data path", event->operand);
	if (event->core->view)
		now.meddle(0);
}

void meddle_in_ram(guest_t address, const void *bytes, size_t size)
{
	ram_write(address, bytes, size);
	memcpy(before + (address - GUEST_RAM), bytes, size);
}

static bool is_in_used_ring(guest_t address)
{
	for (unsigned int queue = 0; queue < RIG_QUEUES; queue++) {
		const struct placed *ring = &placed[queue];

		if (address - (ring->used[0] | (u64)ring->used[1] << 32) <
			    6 + 8 * (u64)ring->size &&
		    device()->ready & BIT(queue))
			return true;
	}
	return false;
}

static void check_changes(void)
{
	for (u64 page = 0; page < PRIVATE_SIZE; page += PAGE_SIZE) {
		const u8 *after = ram_at(GUEST_RAM + page);

		if (!memcmp(after, before + page, PAGE_SIZE))
			continue;
		for (u64 at = page; at < page + PAGE_SIZE; at++)
			REQUIRE(after[at - page] == before[at] || may_change[at] ||
					is_in_used_ring(GUEST_RAM + at),
				"EL2 has changed the byte at %#lx", GUEST_RAM + at);
	}
}

static void check_work(void)
{
	/* The last chain may be of the greatest length, and begin with an indirect descriptor. */
	u64 descriptors = BULKHEAD_VIRTIO_CALL_STEPS + rig.queue_size + 1;
	/* A step maps at most two pages more than its bytes fill, and each queue has three of rings. */
	u64 pages =
		2 * BULKHEAD_VIRTIO_CALL_STEPS + PAGES(BULKHEAD_VIRTIO_CALL_BYTES) + 3 * RIG_QUEUES;

	CHECK(now.bytes <= BULKHEAD_VIRTIO_CALL_BYTES);
	CHECK(now.descriptors <= descriptors && now.pages <= pages);
}

struct verdict checked_data_call(u32 number, const u64 arguments[7], void (*meddle)(guest_t loaded))
{
	struct verdict verdict;

	for (unsigned int queue = 0; queue < RIG_QUEUES; queue++)
		if (device()->epoch != posted_epoch || !device()->queues[queue].depth)
			forget_posted(queue);
	posted_epoch = device()->epoch;
	for (u64 page = 0; page < PRIVATE_SIZE; page += PAGE_SIZE)
		memcpy(before + page, ram_at(GUEST_RAM + page), PAGE_SIZE);
	memset(may_change, false, sizeof(may_change));
	memset(&now, 0, sizeof(now));
	now.meddle = meddle;

	machine.observer = see_instruction;
	machine.load_observer = see_load;
	machine.copy_observer = see_copy;
	verdict = call_widely(number, arguments);
	machine.observer = NULL;
	machine.load_observer = NULL;
	machine.copy_observer = NULL;
	check_changes();
	check_work();
	machine_settle();
	return verdict;
}

struct verdict checked_control(u64 operation, const void *bytes, size_t size)
{
	struct verdict verdict = back_end_control(operation, bytes, size);

	if (!verdict.refusal && operation == BULKHEAD_VIRTIO_DETACH)
		attached_count = 0;
	if (verdict.refusal || operation != BULKHEAD_VIRTIO_ATTACH)
		return verdict;
	for (size_t n = 0; n < size / sizeof(u64); n++) {
		physical_t page = ((const u64 *)bytes)[n];
		struct translation roots = mapping(driver.core, page);

		REQUIRE(roots.entry & S2_WRITE && roots.physical == page,
			"the root could not write to %#lx itself", page);
		CHECK(attached_count < AREA_PAGES);
		attached[attached_count++] = page;
	}
	return verdict;
}

void checked_register_write(u32 offset, u32 value)
{
	u32 was_ready = device()->ready;

	register_write(offset, value);
	if (offset == MMIO_STATUS && !value) {
		memset(placing, 0, sizeof(placing));
		selected = 0;
	}
	if (offset == MMIO_QUEUE_SEL)
		selected = value;
	if (selected >= RIG_QUEUES)
		return;
	if (offset == MMIO_QUEUE_NUM)
		placing[selected].size = value;
	if (offset - MMIO_QUEUE_DEVICE < sizeof(u64))
		placing[selected].used[offset != MMIO_QUEUE_DEVICE] = value;
	if (device()->ready & ~was_ready)
		placed[selected] = placing[selected];
}

void reach_restart_driver(u64 features)
{
	driver_start(features);
	for (selected = 0; selected < RIG_QUEUES; selected++)
		placed[selected] = placing[selected] =
			(struct placed){ rig.queue_size, { RIG_USED(selected) } };
	selected = RIG_QUEUES - 1;
	rig.epoch = device_info(true).epoch;
}

void reach_attach(void)
{
	u64 pages[AREA_PAGES];

	for (size_t n = 0; n < AREA_PAGES; n++)
		pages[n] = AREA_PAGE(n);
	CHECK_ACCEPTED(checked_control(BULKHEAD_VIRTIO_DETACH, "", 1));
	CHECK_ACCEPTED(checked_control(BULKHEAD_VIRTIO_ATTACH, pages, sizeof(pages)));
}

void reach_start(void)
{
	struct bulkhead_virtio_setup setup;
	struct descriptor cell;

	start_from(take(BOARD_KINDS), ENABLED);
	neighbour = digest_neighbour();
	cell = world_cell(1, BIT(2), ONE_OF(0, DIRECT, COLORED));
	rig_describe(&cell, 1, ONE_OF(16, 256, 4));
	rig_run(&cell, CORE(2));
	rig.caches_off = take(4) == 3;
	posted_count = 0;
	machine.view_observer = see_page;
	setup = usual_setup();
	CHECK_ACCEPTED(checked_control(BULKHEAD_VIRTIO_PREPARE, &setup, sizeof(setup)));
	reach_attach();
	reach_restart_driver(ALL_TRANSPORT_FEATURES);
}

void reach_end(void)
{
	audit();
	CHECK_EQUAL(cell_info(rig.cell).state, BULKHEAD_CELL_RUNNING);
	CHECK_EQUAL(digest_neighbour(), neighbour);
}
