/* SPDX-License-Identifier: BSD-2-Clause */
#include <harness/virtio.h>

#define PLAIN_RAM (5 * GIB)
#define TABLES_FOR_REGIONS 40
#define MOST_CALLS 1000

struct rig rig;

void rig_describe(struct descriptor *cell, unsigned int devices, u32 queue_size)
{
	struct bulkhead_donation_record *donation = FIRST(cell, donation);
	bool direct = FIRST(cell, cell_gic)->delivery == BULKHEAD_DELIVERY_DIRECT;
	u64 beside = PLAIN_RAM + (FIRST(cell, cpu)->index + 1) * 16 * MIB;

	FIRST(cell, region)->size = RIG_RAM_SIZE;
	ADD(cell, region, RIG_MORE_RAM, beside + 2 * PAGE_SIZE, PAGE_SIZE, READ_WRITE);
	ADD(cell, region, RIG_READ_ONLY, beside, PAGE_SIZE, BULKHEAD_REGION_READ);
	ADD(cell, region, RIG_SHARED, PLAIN_RAM, PAGE_SIZE, READ_WRITE | BULKHEAD_REGION_SHARED);
	ADD(cell, empty_slots, GUEST_SLOTS);
	if (direct)
		ADD(cell, irqs, RIG_SPARE_IRQ, devices);
	for (unsigned int n = 0; n < devices; n++)
		ADD(cell, virtio, GUEST_SLOTS + n * BULKHEAD_VIRTIO_SLOT_SIZE,
		    (direct ? RIG_SPARE_IRQ : RIG_IRQ) + n, RIG_DEVICE_ID, RIG_QUEUES, queue_size,
		    AREA_SIZE);
	donation->physical = beside + MIB;
	donation->tables_size =
		(TABLES_FOR_REGIONS + devices * bulkhead_virtio_pages(FIRST(cell, virtio))) *
		PAGE_SIZE;
	donation->size = donation->tables_size + BULKHEAD_CONSOLE_SIZE + CELL_STORE_SIZE;
}

void rig_run(struct descriptor *cell, struct core *core)
{
	rig = (struct rig){ run(cell), 0, core, FIRST(cell, virtio)->irq,
			    FIRST(cell, virtio)->queue_size };
	for (size_t n = 0; n < RIG_PRIVATE_PAGES; n++)
		rig.pages[n] = mapping(core, GUEST_RAM + n * PAGE_SIZE).physical;
}

void rig_connect(u64 features)
{
	struct bulkhead_virtio_setup setup = usual_setup();

	CHECK_ACCEPTED(back_end_control(BULKHEAD_VIRTIO_PREPARE, &setup, sizeof(setup)));
	back_end_attach();
	driver_start(features);
	rig.epoch = device_info(true).epoch;
	back_end_pending();
}

u8 *ram_at(guest_t address)
{
	u64 offset = address - GUEST_RAM;

	CHECK(offset < RIG_PRIVATE_PAGES * PAGE_SIZE);
	return (rig.caches_off ? memory_uncached_at :
				 memory_at)(rig.pages[offset / PAGE_SIZE] + offset % PAGE_SIZE);
}

void ram_write(guest_t address, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*ram_at(address + i) = ((const u8 *)bytes)[i];
}

void ram_fill(guest_t address, u8 byte, size_t size)
{
	for (size_t piece; size; address += piece, size -= piece) {
		piece = min(size, PAGE_SIZE - address % PAGE_SIZE);
		memset(ram_at(address), byte, piece);
	}
}

static guest_t register_at(u32 offset)
{
	return GUEST_SLOTS + rig.device * BULKHEAD_VIRTIO_SLOT_SIZE + offset;
}

u32 register_read(u32 offset)
{
	return guest_read(rig.core, register_at(offset), sizeof(u32));
}

void register_write(u32 offset, u32 value)
{
	rig.core->registers[R_sctlr_el1] =
		SCTLR_EL1_RES1 | (rig.caches_off ? 0 : SCTLR_M | SCTLR_C);
	guest_write(rig.core, register_at(offset), sizeof(u32), value);
}

bool driver_negotiate(u64 features)
{
	register_write(MMIO_STATUS, 0);
	register_write(MMIO_STATUS, STATUS_FOUND);
	for (u32 half = 0; half < 2; half++) {
		register_write(MMIO_DRIVER_FEATURES_SEL, half);
		register_write(MMIO_DRIVER_FEATURES, features >> 32 * half);
	}
	register_write(MMIO_STATUS, STATUS_NEGOTIATED);
	return register_read(MMIO_STATUS) & BULKHEAD_VIRTIO_FEATURES_OK;
}

void driver_add_queue(unsigned int queue, u32 size, const guest_t parts[3])
{
	const u32 offsets[] = { MMIO_QUEUE_DESC, MMIO_QUEUE_DRIVER, MMIO_QUEUE_DEVICE };

	register_write(MMIO_QUEUE_SEL, queue);
	register_write(MMIO_QUEUE_NUM, size);
	for (size_t part = 0; part < ARRAY_SIZE(offsets); part++) {
		register_write(offsets[part], parts[part]);
		register_write(offsets[part] + sizeof(u32), parts[part] >> 32);
	}
	register_write(MMIO_QUEUE_READY, 1);
}

void driver_start(u64 features)
{
	CHECK(driver_negotiate(features));
	for (unsigned int queue = 0; queue < RIG_QUEUES; queue++) {
		ram_fill(RIG_DESCRIPTORS(queue), 0, 2 * PAGE_SIZE);
		rig.posted[queue] = 0;
		driver_add_queue(queue, rig.queue_size,
				 (guest_t[]){ RIG_DESCRIPTORS(queue), RIG_AVAILABLE(queue),
					      RIG_USED(queue) });
	}
	register_write(MMIO_STATUS, STATUS_RUNNING);
	CHECK_EQUAL(register_read(MMIO_STATUS), STATUS_RUNNING);
}

void driver_describe(guest_t table, u16 index, struct virtq_desc descriptor)
{
	ram_write(table + index * sizeof(descriptor), &descriptor, sizeof(descriptor));
}

void driver_offer(unsigned int queue, u16 head)
{
	u16 *ring = (u16 *)ram_at(RIG_AVAILABLE(queue));

	ring[2 + rig.posted[queue] % rig.queue_size] = head;
	ring[1] = ++rig.posted[queue];
}

void driver_post(unsigned int queue, u16 head, const struct virtq_desc *buffers, size_t count)
{
	for (size_t n = 0; n < count; n++) {
		struct virtq_desc descriptor = buffers[n];

		if (n + 1 < count) {
			descriptor.flags |= F_NEXT;
			descriptor.next = head + n + 1;
		}
		driver_describe(RIG_DESCRIPTORS(queue), head + n, descriptor);
	}
	driver_offer(queue, head);
}

u16 *driver_used_index(unsigned int queue)
{
	return (u16 *)ram_at(RIG_USED(queue) + 2);
}

u32 *driver_used(unsigned int queue, u16 n)
{
	return (u32 *)ram_at(RIG_USED(queue) + 4 + 8 * (n % rig.queue_size));
}

u8 *area_at(u64 offset)
{
	CHECK(offset < AREA_SIZE);
	return memory_at(AREA_PAGE(offset / PAGE_SIZE) + offset % PAGE_SIZE);
}

void area_write(u64 offset, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*area_at(offset + i) = ((const u8 *)bytes)[i];
}

struct bulkhead_virtio_setup usual_setup(void)
{
	return (struct bulkhead_virtio_setup){ RIG_FEATURE,
					       RIG_DEVICE_ID,
					       0,
					       { rig.queue_size, rig.queue_size },
					       { 1, 2, 3, 4, 5, 6, 7, 8 } };
}

struct verdict call_widely(u32 number, const u64 arguments[7])
{
	core_await(driver.core);
	memcpy(&driver.core->x[4], &arguments[3], 4 * sizeof(u64));
	return call(number, arguments[0], arguments[1], arguments[2]);
}

struct verdict back_end_control(u64 operation, const void *bytes, size_t size)
{
	memory_write(driver.buffer, bytes, size);
	return call_widely(BULKHEAD_HC_VIRTIO_CONTROL,
			   (u64[7]){ rig.cell, driver.buffer, size, rig.device, operation });
}

void back_end_attach(void)
{
	u64 pages[AREA_PAGES];

	for (size_t n = 0; n < AREA_PAGES; n++)
		pages[n] = AREA_PAGE(n);
	CHECK_ACCEPTED(back_end_control(BULKHEAD_VIRTIO_ATTACH, pages, sizeof(pages)));
}

void back_end_detach(void)
{
	CHECK_ACCEPTED(back_end_control(BULKHEAD_VIRTIO_DETACH, "", 1));
}

struct bulkhead_virtio_info device_info(bool as_back_end)
{
	CHECK_ACCEPTED(
		call_widely(BULKHEAD_HC_VIRTIO_INFO, (u64[7]){ rig.cell, driver.buffer, PAGE_SIZE,
							       rig.device, as_back_end }));
	return *(struct bulkhead_virtio_info *)memory_at(driver.buffer);
}

u64 back_end_pending(void)
{
	return call_widely(BULKHEAD_HC_VIRTIO_PENDING, (u64[7]){ rig.cell }).value;
}

struct verdict back_end_take(u64 count, u64 room)
{
	return call_widely(BULKHEAD_HC_VIRTIO_TAKE,
			   (u64[7]){ BULKHEAD_VIRTIO_HANDLE(rig.cell, rig.device), rig.epoch, 0,
				     count, AREA_DATA, room, UINT64_MAX });
}

struct bulkhead_virtio_chain chain_taken(size_t n)
{
	struct bulkhead_virtio_chain chain = { 0 };

	for (size_t i = 0; i < sizeof(chain); i++)
		((u8 *)&chain)[i] = *area_at(n * sizeof(chain) + i);
	return chain;
}

struct verdict back_end_complete(const struct bulkhead_virtio_piece *pieces, size_t count)
{
	u64 done = 0;

	area_write(0, pieces, count * sizeof(*pieces));
	for (unsigned int calls = 1; calls < MOST_CALLS; calls++) {
		struct verdict verdict =
			call_widely(BULKHEAD_HC_VIRTIO_COMPLETE,
				    (u64[7]){ BULKHEAD_VIRTIO_HANDLE(rig.cell, rig.device),
					      rig.epoch, done * sizeof(*pieces), count - done });

		if (verdict.refusal)
			return verdict;
		done += verdict.value;
		if (done == count) {
			machine_settle();
			return accept_with(calls, 0);
		}
	}
	die("the list is never done");
}
