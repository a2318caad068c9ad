/* SPDX-License-Identifier: BSD-2-Clause */
#include <bulkhead/reader.h>
#include <harness/check.h>
#include <harness/guest.h>
#include <harness/system.h>
#include <stdio.h>

#define CELLS_IN_DIGEST 8
#define FIRST_SPARE_IRQ 255

void append(struct descriptor *descriptor, const void *record)
{
	const struct bulkhead_item *item = record;

	memcpy(descriptor->bytes + descriptor->header.size, item, item->size);
	descriptor->header.size += item->size;
}

void *first_record(struct descriptor *descriptor, u32 type)
{
	return (void *)bulkhead_record(&descriptor->header, type, NULL);
}

void drop_record(struct descriptor *descriptor, void *record)
{
	u32 size = ((struct bulkhead_item *)record)->size;

	descriptor->header.size -= size;
	memmove(record, (u8 *)record + size,
		descriptor->bytes + descriptor->header.size - (u8 *)record);
}

void seal(struct descriptor *descriptor)
{
	const size_t start = offsetof(struct bulkhead_header, kind);
	size_t end = max(min(descriptor->header.size, sizeof(*descriptor)), start);

	descriptor->header.crc = bulkhead_crc32(descriptor->bytes + start, end - start);
}

void describe_board(unsigned int gic_version, unsigned int cores)
{
	struct board *board = &machine.board;

	*board = (struct board){
		.gic_version = gic_version,
		.irq_count = 256,
		.lists = 4,
		.priority_bits = 5,
		.maintenance_irq = 25,
		.timer_irq = 26,
		.distributor = { 0x2f000000, gic_version == 2 ? PAGE_SIZE : GIC_FRAME_SIZE },
	};
	if (gic_version == 2) {
		board->gicc = range(0x2f020000, BULKHEAD_GICC_SIZE);
		board->gich = range(0x2f040000, 2 * PAGE_SIZE);
		board->gicv = range(0x2f060000, BULKHEAD_GICC_SIZE);
	} else {
		board->regions[0] = (struct redistributor_region){ 0x2f100000, 16 * MIB, 0, cores };
	}
	machine_describe(cores);
}

static struct descriptor empty_descriptor(u32 kind, u64 cores)
{
	struct descriptor descriptor = { .header = { .magic = BULKHEAD_MAGIC,
						     .version = BULKHEAD_FORMAT_VERSION,
						     .kind = kind,
						     .size = sizeof(struct bulkhead_header) } };

	for_each_core(core)
		if (cores & BIT(core->index))
			ADD(&descriptor, cpu, core->registers[R_mpidr_el1] & MPIDR_AFFINITY,
			    core->index);
	return descriptor;
}

struct descriptor system_descriptor(void)
{
	struct descriptor system = empty_descriptor(BULKHEAD_KIND_SYSTEM, UINT64_MAX);
	const struct board *board = &machine.board;

	strcpy(system.header.name, "root");
	ADD(&system, ram, RAM_BASE, RAM_END - RAM_BASE);
	ADD(&system, reservation, RESERVED_BASE, RAM_END - RESERVED_BASE);
	ADD(&system, hypervisor, RESERVED_BASE, HYPERVISOR_SIZE, .address_bits = 36);
	ADD(&system, gic, board->gic_version, board->maintenance_irq, board->timer_irq, 0,
	    board->distributor.base, board->distributor.size, board->gicc.base, board->gicc.size,
	    board->gich.base, board->gich.size, board->gicv.base, board->gicv.size);
	for (size_t i = 0; i < ARRAY_SIZE(board->regions) && board->regions[i].count; i++)
		ADD(&system, redistributors, board->regions[i].base, board->regions[i].size,
		    board->regions[i].stride);
	return system;
}

struct descriptor cell_descriptor(unsigned int n, u64 cores)
{
	struct descriptor cell = empty_descriptor(BULKHEAD_KIND_CELL, cores);

	sprintf(cell.header.name, "cell-%u", n);
	ADD(&cell, region, GUEST_RAM, CELL_RAM(n), CELL_RAM_SIZE, ALL_RIGHTS);
	ADD(&cell, donation, CELL_DONATION(n),
	    CELL_TABLES_SIZE + BULKHEAD_CONSOLE_SIZE + CELL_STORE_SIZE, CELL_TABLES_SIZE);
	ADD(&cell, cell_gic, machine.board.gic_version, BULKHEAD_DELIVERY_VIRTUAL, GUEST_GICD,
	    GUEST_PER_CPU);
	ADD(&cell, uart, GUEST_UART, UART_IRQ);
	return cell;
}

struct descriptor direct_descriptor(unsigned int n, u64 cores)
{
	struct descriptor cell = cell_descriptor(n, cores);

	FIRST(&cell, cell_gic)->delivery = BULKHEAD_DELIVERY_DIRECT;
	FIRST(&cell, uart)->irq = FIRST_SPARE_IRQ - n;
	ADD(&cell, irqs, FIRST_SPARE_IRQ - n, 1);
	return cell;
}

void power_on(u64 online)
{
	driver.buffer = RAM_BASE + MIB;
	machine_power_on(online, RAM_BASE);
}

struct verdict try_enable(struct descriptor *system)
{
	const struct bulkhead_hypervisor_record *own = FIRST(system, hypervisor);

	seal(system);
	load_hypervisor(range(RESERVED_BASE, own ? own->size : HYPERVISOR_SIZE), system,
			system->header.size);
	return enable_loaded();
}

void enable(u64 online)
{
	struct descriptor system = system_descriptor();

	power_on(online);
	CHECK_ACCEPTED(try_enable(&system));
}

struct verdict try_create(struct descriptor *cell)
{
	seal(cell);
	return call_with(BULKHEAD_HC_CELL_CREATE, cell, min(cell->header.size, sizeof(*cell)));
}

struct verdict try_update(struct descriptor *system)
{
	seal(system);
	return call_with(BULKHEAD_HC_LINKS_UPDATE, system, system->header.size);
}

unsigned int update(struct descriptor *system)
{
	CHECK_ACCEPTED(try_update(system));
	return finish_update();
}

u64 create(struct descriptor *cell)
{
	struct verdict created = try_create(cell);

	CHECK_ACCEPTED(created);
	finish_job(created.value);
	return created.value;
}

void load(u64 cell)
{
	const struct bulkhead_load_plan plan = {
		GUEST_RAM, ENTRY_ARGUMENT, 1, 0, { { GUEST_RAM, 4 } }
	};

	CHECK_ACCEPTED(cell_call_with(BULKHEAD_HC_CELL_LOAD_PLAN, cell, &plan, sizeof(plan)));
	CHECK_ACCEPTED(cell_call_with(BULKHEAD_HC_CELL_LOAD_DATA, cell, "code", 4));
}

unsigned int order(enum bulkhead_hypercall number, u64 cell)
{
	CHECK_ACCEPTED(call(number, cell, 0, 0));
	return finish_job(cell);
}

u64 run(struct descriptor *cell)
{
	u64 id = create(cell);

	load(id);
	order(BULKHEAD_HC_CELL_START, id);
	CHECK_EQUAL(cell_info(id).state, BULKHEAD_CELL_RUNNING);
	return id;
}

u64 run_on(unsigned int n, u64 cores)
{
	struct descriptor cell = cell_descriptor(n, cores);
	u64 id = run(&cell);

	for (int number = 1; number < __builtin_popcountll(cores); number++)
		CHECK_EQUAL(cpu_on(CORE(lowest_bit(cores)), number / 16 << 8 | number % 16),
			    PSCI_SUCCESS);
	return id;
}

struct bulkhead_info info(void)
{
	CHECK_ACCEPTED(call(BULKHEAD_HC_INFO, driver.buffer, PAGE_SIZE, 0));
	return *(struct bulkhead_info *)memory_at(driver.buffer);
}

struct bulkhead_cell_info cell_info(u64 cell)
{
	CHECK_ACCEPTED(call(BULKHEAD_HC_CELL_INFO, cell, driver.buffer, PAGE_SIZE));
	return *(struct bulkhead_cell_info *)memory_at(driver.buffer);
}

struct bulkhead_cpu_info cpu_info(unsigned int index)
{
	CHECK_ACCEPTED(call(BULKHEAD_HC_CPU_INFO, index, driver.buffer, PAGE_SIZE));
	return *(struct bulkhead_cpu_info *)memory_at(driver.buffer);
}

struct translation mapping(const struct core *core, guest_t address)
{
	return walk_stage_2(core->registers[R_vttbr_el2], core->registers[R_vtcr_el2], address);
}

static void mix(u64 *digest, u64 value)
{
	*digest = (*digest ^ *digest >> 31 ^ value) * 0x100000001b3;
}

u64 ownership(void)
{
	const struct bulkhead_cell_info *cell = memory_at(driver.buffer);
	u64 digest = info().memory_free;
	struct translation found;

	for (u64 id = 0; id < CELLS_IN_DIGEST; id++)
		if (!call(BULKHEAD_HC_CELL_INFO, id, driver.buffer, PAGE_SIZE).refusal)
			mix(&digest, bulkhead_crc32((const u8 *)cell, sizeof(*cell)));
	for_each_core(core)
		mix(&digest, core->state == CORE_OFF);
	for (guest_t address = 0; address < RAM_END; address += found.size) {
		found = mapping(driver.core, address);
		mix(&digest, found.entry);
	}
	for (irq_t irq = BANK_SIZE; irq < machine.board.irq_count; irq++) {
		const struct wire *wire = wire_of(NULL, irq);

		mix(&digest,
		    wire->route << 16 | wire->priority << 8 | wire->edge << 1 | wire->enabled);
	}
	return digest;
}

/* With the caches on, and off. */
bool is_filled(struct range memory, u8 byte)
{
	u8 page[PAGE_SIZE];

	memset(page, byte, sizeof(page));
	for (u64 at = memory.base; at < range_end(memory); at += PAGE_SIZE)
		if (memcmp(memory_at(at), page, PAGE_SIZE) ||
		    memcmp(memory_uncached_at(at), page, PAGE_SIZE))
			return false;
	return true;
}
