/* SPDX-License-Identifier: BSD-2-Clause */
/* Moves a cell's CPUs, memory and interrupts from the root to the cell, and back. */
#include <cell/steps.h>
#include <lib/log.h>
#include <memory/claims.h>
#include <processor/firmware.h>

static struct cell *allocate(const struct needs *needs)
{
	struct cell *cell = pool_take(&own_pool, CELL_PAGES, 1);

	if (cell && !space_init(&cell->space, needs->id, needs->address_bits, &cell->tables)) {
		pool_give(&own_pool, cell, CELL_PAGES);
		return NULL;
	}
	return cell;
}

static void add_devices(struct cell *cell)
{
	const struct config *config = &cell->config;
	const struct bulkhead_cell_gic_record *view =
		config_record(config, BULKHEAD_RECORD_CELL_GIC, 0);
	const struct bulkhead_uart_record *uart = config_record(config, BULKHEAD_RECORD_UART, 0);
	u64 redistributors = (u64)BULKHEAD_GICR_SIZE * config->count[BULKHEAD_RECORD_CPU];

	bus_add_distributor(&cell->bus, view->distributor);
	if (gic.v2)
		bus_add(&cell->bus,
			(struct bus_device){ range(view->per_cpu + GICC_DIR, PAGE_SIZE),
					     vgic_dir_access, NULL, BULKHEAD_EXIT_GIC });
	else
		bus_add(&cell->bus,
			(struct bus_device){ range(view->per_cpu, redistributors),
					     vgic_redistributor_access, NULL, BULKHEAD_EXIT_GIC });
	if (!uart)
		return;
	cell->uart.vgic = &cell->vgic;
	cell->uart.irq = uart->irq;
	if (!cell->vgic.direct)
		vgic_add_soft_spi(&cell->vgic, uart->irq);
	bus_add(&cell->bus, (struct bus_device){ range(uart->guest, PAGE_SIZE), pl011_access,
						 &cell->uart, BULKHEAD_EXIT_DEVICE });
}

static void set_owner(struct cpu *cpu, struct cell *cell)
{
	cpu->cell = cell;
	memset(cpu->exits, 0, sizeof(cpu->exits));
}

static void record_ownership(struct cell *cell, const struct needs *needs)
{
	const struct bulkhead_donation_record *donation = cell_donation(&cell->config);
	const struct bulkhead_region_record *region;
	struct cpu *cpu;

	cells[cell->id] = cell;
	for_each_cell_cpu(cpu, cell)
		set_owner(cpu, cell);
	for_each_record(region, &cell->config, BULKHEAD_RECORD_REGION)
		claims_add(region_physical(region), cell->id, region_is_shared(region));
	claims_add(range(donation->physical, donation->size), cell->id, false);
	for (unsigned int bank = 1; bank < BANK_COUNT; bank++)
		vgic_move_spis(&root.vgic, &cell->vgic, bank, needs->spis[bank]);
	cell->promised = needs->later_pages;
	promised_pages += cell->promised;
}

struct verdict cell_create(const struct config *config)
{
	struct needs needs;
	struct cell *cell;

	TRY(cell_admit(config, true, &needs));
	cell = allocate(&needs);
	if (!cell)
		return refuse(BULKHEAD_REFUSED_NO_MEMORY,
			      CELL_PAGES + space_top_pages(needs.address_bits), own_pool.free);
	cell->id = needs.id;
	memcpy(&cell->config, config, sizeof(*config));
	vgic_init(&cell->vgic, config_is_direct(config));
	/* Jailhouse's guests find the distributor on, and never write GICD_CTLR. */
	cell->vgic.control_at_reset = config_is_jailhouse(config) ? gic_group_enable() : 0;
	record_ownership(cell, &needs);
	add_devices(cell);
	links_attach(cell);
	cell_order(cell, ORDER_CREATE, NULL);
	return answer(cell->id, 0);
}

/* The n-th range that the root loses: the regions, then the donation. A shared one is empty. */
static bool private_range(const struct config *config, size_t n, struct range *memory)
{
	const struct bulkhead_region_record *region =
		config_record(config, BULKHEAD_RECORD_REGION, n);
	const struct bulkhead_donation_record *donation = cell_donation(config);

	if (region)
		*memory = range(region->physical, region_is_shared(region) ? 0 : region->size);
	else
		*memory = range(donation->physical, donation->size);
	return n <= config->count[BULKHEAD_RECORD_REGION];
}

enum step_result take_memory(struct cpu *self, struct cell *cell)
{
	struct job *job = &cell->job;
	struct range memory;

	if (!private_range(&cell->config, job->item, &memory))
		return STEP_DONE;
	if (!memory.size)
		return step_covered(job, 0, 0);
	return step_covered(job, tables_unmap_step(&root.space.tables, step_remainder(job, memory)),
			    memory.size);
}

/* The tables that taking a range split are still there, so this allocates nothing. */
enum step_result return_memory(struct cpu *self, struct cell *cell)
{
	struct job *job = &cell->job;
	struct range memory, rest;
	size_t done;

	if (!private_range(&cell->config, job->item, &memory))
		return STEP_DONE;
	if (!memory.size)
		return step_covered(job, 0, 0);
	rest = step_remainder(job, memory);
	done = tables_map_step(&root.space.tables, rest, rest.base, space_attributes(ROOT_RIGHTS));
	tables_merge(&root.space.tables, rest.base);
	return step_covered(job, done, memory.size);
}

enum step_result open_donation(struct cpu *self, struct cell *cell)
{
	const struct bulkhead_donation_record *donation = cell_donation(&cell->config);
	u8 *base = el2_map_donation(cell->id, donation_mapped(donation));

	promised_pages -= cell->promised;
	pool_init(&cell->tables, base, range(donation->physical, donation->tables_size),
		  cell->tables_taken, 0);
	cell->uart.output = (struct transcript){ .text = base + donation->tables_size,
						 .size = BULKHEAD_CONSOLE_SIZE };
	return STEP_DONE;
}

/* A CPU that is lost may yet come back, and must find nothing to reach others with. */
enum step_result remove_devices(struct cpu *self, struct cell *cell)
{
	memset(&cell->bus, 0, sizeof(cell->bus));
	pci_reset(&cell->pci);
	links_detach(cell);
	vgic_disband(&cell->vgic);
	return STEP_DONE;
}

enum step_result close_donation(struct cpu *self, struct cell *cell)
{
	el2_unmap_donation(cell->id, donation_mapped(cell_donation(&cell->config)).size);
	return STEP_DONE;
}

/* A piece of the region that is the job's current item. */
enum step_result map_region(struct cell *cell, const struct bulkhead_region_record *region)
{
	struct job *job = &cell->job;
	size_t done = 0;

	if (region->size)
		done = tables_map_step(
			&cell->space.tables, step_remainder(job, region_guest(region)),
			region->physical + job->offset, space_attributes(region->flags));
	return step_covered(job, done, region->size);
}

enum step_result build_space(struct cpu *self, struct cell *cell)
{
	const struct bulkhead_region_record *region =
		config_record(&cell->config, BULKHEAD_RECORD_REGION, cell->job.item);

	return region ? map_region(cell, region) : STEP_DONE;
}

/* GICv2's CPU interface is memory. A direct cell gets the physical one, less the page with DIR. */
enum step_result map_cpu_interface(struct cpu *self, struct cell *cell)
{
	const struct bulkhead_cell_gic_record *view =
		config_record(&cell->config, BULKHEAD_RECORD_CELL_GIC, 0);
	struct tables *tables = &cell->space.tables;
	u64 attributes = space_attributes(REGISTER_RIGHTS);

	if (!gic.v2)
		return STEP_DONE;
	tables_map(tables, range(view->per_cpu, PAGE_SIZE),
		   cell->vgic.direct ? gic.physical_interface : gic.virtual_interface, attributes);
	if (cell->vgic.direct)
		return STEP_DONE;
	tables_map(tables, range(view->per_cpu + GICC_DIR, PAGE_SIZE),
		   gic.virtual_interface + gic.dir_offset, attributes);
	cell->vgic.space = &cell->space;
	cell->vgic.dir_entry = tables_entry(tables, view->per_cpu + GICC_DIR);
	return STEP_DONE;
}

enum step_result take_cpus(struct cpu *self, struct cell *cell)
{
	size_t n = cell->job.item++;
	struct cpu *cpu = cell_cpu(cell, n);
	int result;

	if (!cpu)
		return STEP_DONE;
	vgic_remove_cpu(&self->vgic, &cpu->vgic);
	vgic_add_cpu(&cell->vgic, &cpu->vgic, n, cell_affinity(n));
	atomic_write(&cpu->power, CPU_WAKING);
	result = firmware_cpu_on(cpu->mpidr, cpu->index);
	if (result != PSCI_SUCCESS) {
		log_line("firmware did not start CPU %u: PSCI error -%u", cpu->index, -result);
		atomic_write(&cpu->power, CPU_COLD);
	}
	return STEP_MORE;
}

enum step_result reset_devices(struct cpu *self, struct cell *cell)
{
	if (cell->job.item == 0) {
		pl011_reset(&cell->uart);
		pci_reset(&cell->pci);
	}
	return vgic_reset_step(&cell->vgic, cell->job.item++) ? STEP_DONE : STEP_MORE;
}

enum step_result return_spis(struct cpu *self, struct cell *cell)
{
	unsigned int bank = ++cell->job.item;

	if (bank == BANK_COUNT)
		return STEP_DONE;
	vgic_move_spis(&cell->vgic, &root.vgic, bank, cell->vgic.banks[bank].hard);
	return STEP_MORE;
}

void cell_dissolve(struct cell *cell)
{
	struct cpu *cpu;

	claims_drop(cell->id);
	for_each_cell_cpu(cpu, cell) {
		if (cpu->lost)
			cell->abandoned = true;
		else
			set_owner(cpu, &root);
	}
	/* A lost CPU keeps the VMID, and a top table that leads nowhere. */
	if (cell->abandoned)
		return;
	cells[cell->id] = NULL;
	space_free(&cell->space);
	pool_give(&own_pool, cell, CELL_PAGES);
}
