/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether a cell can have all that its descriptor asks for. Nothing here changes anything. */
#include <cell/cell.h>
#include <memory/claims.h>
#include <processor/firmware.h>

#define KNOWN_FLAGS (ROOT_RIGHTS | BULKHEAD_REGION_DEVICE | BULKHEAD_REGION_SHARED)
/* One page serves as the top table for this many bits. */
#define USUAL_ADDRESS_BITS 39
/* The formula in descriptor.h. */
#define TABLES_FOR_CELL 12
#define TABLES_FOR_REGION 6
#define REGIONS_FOR_LINK 3
/* The distributor, what each CPU has of the GIC, the UART, and two for PCI. */
#define EMULATED_RANGES 5
/* A range that moves splits at most two of the root's blocks at each end. */
#define ROOT_TABLES_FOR_RANGE 4

size_t promised_pages;

/* The ranges that one descriptor has named so far. */
struct ranges {
	struct range list[BULKHEAD_MAX_REGIONS + BULKHEAD_MAX_LINKS + EMULATED_RANGES];
	size_t count;
};

static struct verdict add_range(struct ranges *ranges, struct range added,
				enum bulkhead_refusal_code overlap)
{
	TRY(config_check_pages(added));
	for (size_t i = 0; i < ranges->count; i++) {
		if (range_overlaps(ranges->list[i], added)) {
			struct range common = range_common(ranges->list[i], added);

			return refuse(overlap, common.base, common.size);
		}
	}
	ranges->list[ranges->count++] = added;
	return accept();
}

static struct verdict check_identity(const struct config *config, struct needs *needs)
{
	const struct cell *other;

	for_each_cell(other)
		if (!memcmp(cell_name(other), config->header.name, BULKHEAD_NAME_SIZE))
			return clash(BULKHEAD_REFUSED_NAME_TAKEN, 0, 0, other->id);
	for (needs->id = 1; needs->id < BULKHEAD_MAX_CELLS; needs->id++)
		if (!cells[needs->id])
			return accept();
	return refuse(BULKHEAD_REFUSED_TOO_MANY_CELLS, BULKHEAD_MAX_CELLS - 1, 0);
}

static struct verdict check_cpus(const struct config *config)
{
	const struct bulkhead_cpu_record *record;
	u64 seen = 0;

	for_each_record(record, config, BULKHEAD_RECORD_CPU) {
		const struct cpu *cpu = record->index < cpu_count ? cpus[record->index] : NULL;

		if (!cpu)
			return refuse(BULKHEAD_REFUSED_CPU_ABSENT, record->index, cpu_count);
		if (record->reserved || seen & BIT(record->index))
			return config_reject(config, record);
		if (cpu->mpidr != record->mpidr)
			return refuse(BULKHEAD_REFUSED_CPU_MISMATCH, record->index, record->mpidr);
		if (read_once(&cpu->lost))
			return refuse(BULKHEAD_REFUSED_CPU_LOST, record->index, 0);
		if (cpu->cell != &root)
			return clash(BULKHEAD_REFUSED_CPU_TAKEN, record->index, 0, cpu->cell->id);
		seen |= BIT(record->index);
	}
	return accept();
}

static struct verdict check_cpus_off(const struct config *config)
{
	const struct bulkhead_cpu_record *record;

	for_each_record(record, config, BULKHEAD_RECORD_CPU)
		if (cpus[record->index]->power != CPU_COLD || !firmware_cpu_is_off(record->mpidr))
			return refuse(BULKHEAD_REFUSED_CPU_ONLINE, record->index, 0);
	return accept();
}

static struct verdict check_physical(struct ranges *ranges, struct range memory, u32 flags)
{
	TRY(add_range(ranges, memory, BULKHEAD_REFUSED_PHYSICAL_OVERLAP));
	if (memory.size > BULKHEAD_MAX_REGION_SIZE || range_end(memory) > BIT(root.space.bits))
		return refuse(BULKHEAD_REFUSED_BAD_RANGE, memory.base, memory.size);
	TRY(claims_check(memory, flags & BULKHEAD_REGION_SHARED));
	if (!(flags & BULKHEAD_REGION_DEVICE)) {
		if (!config_has_within(&root.config, BULKHEAD_RECORD_RESERVATION, memory))
			return refuse(BULKHEAD_REFUSED_MEMORY_UNRESERVED, memory.base, memory.size);
	} else if (config_overlaps(&root.config, BULKHEAD_RECORD_RAM, memory)) {
		return refuse(BULKHEAD_REFUSED_DEVICE_IN_RAM, memory.base, memory.size);
	}
	return accept();
}

static bool flags_are_valid(const struct bulkhead_region_record *region, bool main)
{
	if (main)
		return region->flags == ROOT_RIGHTS;
	/* Instruction fetches are speculative, which registers must never see. */
	if (region->flags & BULKHEAD_REGION_DEVICE && region->flags & BULKHEAD_REGION_EXECUTE)
		return false;
	return !(region->flags & ~KNOWN_FLAGS) && region->flags & ROOT_RIGHTS;
}

static size_t tables_for(guest_t guest, physical_t physical, u64 size)
{
	bool in_blocks = (guest ^ physical) % LEVEL_SIZE(2) == 0;

	return TABLES_FOR_REGION + size / LEVEL_SIZE(1) + (in_blocks ? 0 : size / LEVEL_SIZE(2));
}

static struct verdict check_memory(const struct config *config, struct needs *needs)
{
	const struct bulkhead_donation_record *donation = cell_donation(config);
	const struct bulkhead_region_record *region;
	const struct bulkhead_link_record *end;
	struct ranges ranges = { .count = 0 };
	u64 tables = TABLES_FOR_CELL;

	for_each_record(region, config, BULKHEAD_RECORD_REGION) {
		if (region->reserved || !flags_are_valid(region, ranges.count == 0))
			return config_reject(config, region);
		TRY(check_physical(&ranges, region_physical(region), region->flags));
		tables += tables_for(region->guest, region->physical, region->size);
	}
	for_each_record(end, config, BULKHEAD_RECORD_LINK)
		tables += REGIONS_FOR_LINK *
			  tables_for(end->guest, end->link.physical, link_size(&end->link));
	TRY(check_physical(&ranges, range(donation->physical, donation->size), 0));
	if (donation->tables_size % PAGE_SIZE || donation->tables_size > BULKHEAD_MAX_TABLES_SIZE)
		return config_reject(config, donation);
	if (donation->tables_size < tables * PAGE_SIZE)
		return refuse(BULKHEAD_REFUSED_DONATION_TOO_SMALL, donation->tables_size,
			      tables * PAGE_SIZE);
	if (donation->size < donation_mapped(donation).size)
		return refuse(BULKHEAD_REFUSED_DONATION_TOO_SMALL, donation->size,
			      donation_mapped(donation).size);
	if (!claims_have_room(ranges.count))
		return refuse(BULKHEAD_REFUSED_TOO_MANY_CLAIMS, BULKHEAD_MAX_CLAIMS, 0);
	needs->later_pages =
		ROOT_TABLES_FOR_RANGE * ranges.count + el2_map_cost(donation_mapped(donation).size);
	return accept();
}

static struct verdict check_guest_layout(const struct config *config, struct needs *needs)
{
	const struct bulkhead_cell_gic_record *view =
		config_record(config, BULKHEAD_RECORD_CELL_GIC, 0);
	const struct bulkhead_uart_record *uart = config_record(config, BULKHEAD_RECORD_UART, 0);
	const struct bulkhead_pci_record *pci = config_record(config, BULKHEAD_RECORD_PCI, 0);
	const struct bulkhead_link_record *end;
	const enum bulkhead_refusal_code overlap = BULKHEAD_REFUSED_GUEST_OVERLAP;
	u64 per_cpu = gic.v2 ? BULKHEAD_GICC_SIZE :
			       (u64)BULKHEAD_GICR_SIZE * config->count[BULKHEAD_RECORD_CPU];
	const struct bulkhead_region_record *region;
	struct ranges ranges = { .count = 0 };

	if ((view->distributor | view->per_cpu) % GIC_FRAME_SIZE)
		return config_reject(config, view);
	TRY(add_range(&ranges, range(view->distributor, BULKHEAD_GICD_SIZE), overlap));
	TRY(add_range(&ranges, range(view->per_cpu, per_cpu), overlap));
	if (uart)
		TRY(add_range(&ranges, range(uart->guest, PAGE_SIZE), overlap));
	for_each_record(region, config, BULKHEAD_RECORD_REGION)
		TRY(add_range(&ranges, region_guest(region), overlap));
	if (pci) {
		TRY(add_range(&ranges, range(pci->ecam, BULKHEAD_ECAM_SIZE), overlap));
		TRY(add_range(&ranges, range(pci->window, BULKHEAD_PCI_WINDOW_SIZE), overlap));
	}
	for_each_record(end, config, BULKHEAD_RECORD_LINK)
		TRY(add_range(&ranges, range(end->guest, link_size(&end->link)), overlap));

	needs->address_bits = min(USUAL_ADDRESS_BITS, physical_bits());
	for (size_t i = 0; i < ranges.count; i++)
		if (range_end(ranges.list[i]) > BIT(USUAL_ADDRESS_BITS))
			needs->address_bits = physical_bits();
	return accept();
}

static struct verdict check_delivery(const struct config *config)
{
	const struct bulkhead_cell_gic_record *view =
		config_record(config, BULKHEAD_RECORD_CELL_GIC, 0);

	if (view->version != gic_version())
		return refuse(BULKHEAD_REFUSED_GIC_VERSION, view->version, gic_version());
	if (view->delivery > BULKHEAD_DELIVERY_DIRECT)
		return config_reject(config, view);
	/* Nothing could then wake a sleeping CPU to stop it. */
	if (view->delivery == BULKHEAD_DELIVERY_DIRECT && !gic.timer_usable && !firmware_has_sdei())
		return refuse(BULKHEAD_REFUSED_DELIVERY, view->delivery, BULKHEAD_GIC_NO_EL2_TIMER);
	return accept();
}

static struct verdict collect_spis(const struct config *config, u32 spis[BANK_COUNT])
{
	const struct bulkhead_irqs_record *record;

	for_each_record(record, config, BULKHEAD_RECORD_IRQS) {
		u64 end = (u64)record->first + record->count;

		if (record->first < BULKHEAD_FIRST_SPI || !record->count)
			return config_reject(config, record);
		if (end > gic.irq_count)
			return refuse(BULKHEAD_REFUSED_IRQ_ABSENT,
				      max(record->first, gic.irq_count), gic.irq_count);
		for (u64 irq = record->first; irq < end; irq = (irq | (BANK_SIZE - 1)) + 1) {
			u32 bits = (BIT(min(end - irq, BANK_SIZE)) - 1) << irq % BANK_SIZE;

			if (spis[irq / BANK_SIZE] & bits)
				return config_reject(config, record);
			spis[irq / BANK_SIZE] |= bits;
		}
	}
	return accept();
}

static unsigned int spi_owner(irq_t irq)
{
	const struct cell *cell;

	for_each_cell(cell)
		if (cell->vgic.banks[irq / BANK_SIZE].hard & irq_bit(irq))
			return cell->id;
	return BULKHEAD_OWNER_NONE;
}

static struct verdict check_spis(const struct config *config, struct needs *needs)
{
	TRY(collect_spis(config, needs->spis));
	for (unsigned int bank = 1; bank < BANK_COUNT; bank++) {
		u32 wanted = needs->spis[bank];

		for_each_bit(bit, wanted & ~root.vgic.banks[bank].hard)
			return clash(BULKHEAD_REFUSED_IRQ_TAKEN, bank * BANK_SIZE + bit, 0,
				     spi_owner(bank * BANK_SIZE + bit));
		for_each_bit(bit, wanted & root.vgic.banks[bank].pulsed)
			return clash(BULKHEAD_REFUSED_IRQ_TAKEN, bank * BANK_SIZE + bit, 0,
				     BULKHEAD_OWNER_LINK);
		for_each_bit(bit, wanted ? wanted & vgic_spis_in_use(&root.vgic, bank) : 0)
			return refuse(BULKHEAD_REFUSED_IRQ_IN_USE, bank * BANK_SIZE + bit, 0);
	}
	return accept();
}

static struct verdict check_devices(const struct config *config, const struct needs *needs)
{
	const struct bulkhead_uart_record *uart = config_record(config, BULKHEAD_RECORD_UART, 0);
	const struct bulkhead_mailbox_record *mailbox =
		config_record(config, BULKHEAD_RECORD_MAILBOX, 0);

	if (uart && (uart->reserved || uart->irq < BULKHEAD_FIRST_SPI))
		return config_reject(config, uart);
	if (uart && uart->irq >= gic.irq_count)
		return refuse(BULKHEAD_REFUSED_IRQ_ABSENT, uart->irq, gic.irq_count);
	if (uart &&
	    !!(needs->spis[uart->irq / BANK_SIZE] & irq_bit(uart->irq)) != config_is_direct(config))
		return refuse(BULKHEAD_REFUSED_EMULATED_IRQ, uart->irq, 0);
	if (mailbox) {
		const struct bulkhead_region_record *region =
			config_region_at(config, range(mailbox->guest, PAGE_SIZE));

		if (!region || !region_is_private_ram(region) || mailbox->guest & PAGE_OFFSET ||
		    mailbox->abi > BULKHEAD_ABI_JAILHOUSE)
			return config_reject(config, mailbox);
	}
	return accept();
}

struct verdict cell_admit(const struct config *config, bool cpus_off, struct needs *needs)
{
	size_t pages, available = own_pool.free - min(own_pool.free, promised_pages);

	*needs = (struct needs){ 0 };
	if (root_is_closed())
		return refuse(BULKHEAD_REFUSED_OUT_OF_ORDER, 0, 0);
	TRY(check_identity(config, needs));
	TRY(check_delivery(config));
	TRY(check_cpus(config));
	TRY(check_spis(config, needs));
	TRY(links_admit(config, needs->spis));
	TRY(check_memory(config, needs));
	TRY(check_guest_layout(config, needs));
	TRY(check_devices(config, needs));
	pages = CELL_PAGES + space_top_pages(needs->address_bits) + needs->later_pages;
	if (pages > available)
		return refuse(BULKHEAD_REFUSED_NO_MEMORY, pages, available);
	return cpus_off ? check_cpus_off(config) : accept();
}
