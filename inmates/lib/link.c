/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding ivshmem devices behind a generic PCI host bridge, and driving them. */
#include <bulkhead/descriptor.h>
#include <bulkhead/ivshmem.h>
#include "internal.h"

#define PCI_ID 0x00
#define PCI_COMMAND 0x04
#define PCI_CLASS 0x08
#define PCI_BAR0 0x10
#define PCI_SUBSYSTEM_ID 0x2e
#define PCI_CAPABILITIES 0x34
#define PCI_INTERRUPT_PIN 0x3d

#define PCI_COMMAND_MEMORY_MASTER 0x6
#define PCI_CAP_VENDOR 0x09
#define PCI_MAX_CAPABILITIES 48
#define ECAM_SLOT_SHIFT 15

/* An address on a PCI bus has three cells, of which the first says what it is. */
#define PCI_ADDRESS_CELLS 3
#define PCI_SPACE(first) ((first) >> 24 & 0x3)
#define PCI_SPACE_MEMORY32 2
#define PCI_SLOT_SHIFT 11

static struct link *listeners;
static struct spinlock listeners_lock;

static uint32_t cell(const uint32_t *cells, size_t index)
{
	return (uint32_t)inmate_dt_cells(cells + index, 1);
}

static bool is_named(uintptr_t config, const char *name)
{
	if (mmio_read16(config + PCI_SUBSYSTEM_ID) != IVSHMEM_SUBSYSTEM_BULKHEAD)
		return false;
	for (size_t i = 0; i < BULKHEAD_NAME_SIZE; i++) {
		if (mmio_read8(config + IVSHMEM_CONFIG_NAME + i) != (uint8_t)name[i])
			return false;
		if (!name[i])
			return true;
	}
	return false;
}

static uintptr_t find_capability(uintptr_t config)
{
	uint8_t at = mmio_read8(config + PCI_CAPABILITIES);

	for (int i = 0; at && i < PCI_MAX_CAPABILITIES; i++, at = mmio_read8(config + at + 1))
		if (mmio_read8(config + at) == PCI_CAP_VENDOR)
			return config + at;
	return 0;
}

/* Gives each slot a page of the bridge's window, and returns its address here, or 0. */
static uintptr_t place_registers(int bridge, unsigned int slot, uintptr_t config)
{
	size_t size = 0, outer = dt_number(dt_parent(bridge), "#address-cells", 2);
	size_t entry = PCI_ADDRESS_CELLS + outer + 2;
	const uint32_t *range = dt_property(bridge, "ranges", &size);
	uint64_t offset = slot * PAGE_SIZE;

	for (; size >= 4 * entry; size -= 4 * entry, range += entry) {
		uint64_t address = inmate_dt_cells(range + PCI_ADDRESS_CELLS, outer) + offset;

		if (PCI_SPACE(cell(range, 0)) != PCI_SPACE_MEMORY32 ||
		    offset >= inmate_dt_cells(range + entry - 2, 2))
			continue;
		mmio_write32(config + PCI_BAR0, cell(range, 2) + (uint32_t)offset);
		mmio_write16(config + PCI_COMMAND, PCI_COMMAND_MEMORY_MASTER);
		/* Decoding must be on before the first access, which goes to another page. */
		dsb(sy);
		return memory_map(address, PAGE_SIZE, MAP_DEVICE) ? address : 0;
	}
	return 0;
}

/* Each entry of interrupt-map: a PCI address, a pin, the GIC, an address there, a specifier. */
static int find_irq(int bridge, unsigned int slot, unsigned int pin)
{
	size_t size = 0, skipped = dt_number(inmate_gic_node(), "#address-cells", 0);
	size_t specifier = PCI_ADDRESS_CELLS + 2 + skipped;
	size_t entry = specifier + dt_number(inmate_gic_node(), "#interrupt-cells", 3);
	const uint32_t *mask = dt_property(bridge, "interrupt-map-mask", NULL);
	const uint32_t *map = dt_property(bridge, "interrupt-map", &size);
	uint32_t address = slot << PCI_SLOT_SHIFT;

	if (mask) {
		address &= cell(mask, 0);
		pin &= cell(mask, PCI_ADDRESS_CELLS);
	}
	for (; size >= 4 * entry; size -= 4 * entry, map += entry)
		if (cell(map, 0) == address && cell(map, PCI_ADDRESS_CELLS) == pin)
			return IRQ_FIRST_SPI + (int)cell(map, specifier + 1);
	return -1;
}

static uint64_t capability64(const struct link *link, unsigned int offset)
{
	return mmio_read32(link->capability + offset) |
	       (uint64_t)mmio_read32(link->capability + offset + 4) << 32;
}

static bool map_sections(struct link *link)
{
	uint64_t base = capability64(link, IVSHMEM_CAP_ADDRESS);
	uint64_t common = base + mmio_read32(link->capability + IVSHMEM_CAP_STATE_SIZE), outputs;

	link->common_size = capability64(link, IVSHMEM_CAP_COMMON_SIZE);
	link->output_size = capability64(link, IVSHMEM_CAP_OUTPUT_SIZE);
	outputs = common + link->common_size;

	link->states = (const uint32_t *)base;
	link->common = link->common_size ? (void *)common : NULL;
	link->outputs = link->output_size ? (const char *)outputs : NULL;
	link->output = (void *)link_input(link, link->id);
	/* The hypervisor enforces who may write where, and explains a violation. */
	return memory_map(base, outputs + link->peers * link->output_size - base, MAP_CACHED);
}

static bool open_device(struct link *link, int bridge, unsigned int slot, uintptr_t config)
{
	int irq = find_irq(bridge, slot, mmio_read8(config + PCI_INTERRUPT_PIN));

	*link = (struct link){
		.protocol = mmio_read32(config + PCI_CLASS) >> 8 & 0xffff,
		.irq = irq,
		.config = config,
		.capability = find_capability(config),
		.registers = place_registers(bridge, slot, config),
	};
	if (irq < 0 || !link->capability || !link->registers)
		return false;

	link->id = mmio_read32(link->registers + IVSHMEM_ID);
	link->peers = mmio_read32(link->registers + IVSHMEM_MAX_PEERS);
	return map_sections(link);
}

bool link_open(struct link *link, const char *name)
{
	int bridge = dt_find_compatible(DT_NONE, "pci-host-ecam-generic");
	uintptr_t ecam = dt_map(bridge, 0);

	for (unsigned int slot = 0; ecam && slot < BULKHEAD_PCI_SLOTS; slot++) {
		uintptr_t config = ecam + ((uintptr_t)slot << ECAM_SLOT_SHIFT);

		if (mmio_read32(config + PCI_ID) == (IVSHMEM_DEVICE << 16 | IVSHMEM_VENDOR) &&
		    (!name || is_named(config, name)))
			return open_device(link, bridge, slot, config);
	}
	return false;
}

const void *link_input(const struct link *link, unsigned int peer)
{
	return link->outputs && peer < link->peers ? link->outputs + peer * link->output_size :
						     NULL;
}

void link_set_state(const struct link *link, uint32_t state)
{
	dmb(osh); /* a peer that sees the state may reuse what this cell has read, too */
	mmio_write32(link->registers + IVSHMEM_STATE, state);
}

uint32_t link_state(const struct link *link, unsigned int peer)
{
	return peer < link->peers ? __atomic_load_n(&link->states[peer], __ATOMIC_ACQUIRE) : 0;
}

/* The device itself puts earlier writes before the interrupt. */
void link_ring(const struct link *link, unsigned int peer)
{
	if (peer < link->peers)
		mmio_write32(link->registers + IVSHMEM_DOORBELL,
			     peer << IVSHMEM_DOORBELL_PEER_SHIFT);
}

void link_mask(const struct link *link)
{
	mmio_write32(link->registers + IVSHMEM_INTERRUPT_CONTROL, 0);
}

void link_unmask(const struct link *link)
{
	mmio_write32(link->registers + IVSHMEM_INTERRUPT_CONTROL, IVSHMEM_INTERRUPT_ENABLE);
	/* The caller's next look at memory must come after it, or an event could be missed. */
	dsb(sy);
}

void link_set_one_shot(const struct link *link, bool one_shot)
{
	mmio_write8(link->capability + IVSHMEM_CAP_CONTROL,
		    one_shot ? IVSHMEM_CONTROL_ONE_SHOT : 0);
}

/* Links join the list at its head and never leave it, so this needs no lock. */
static void on_interrupt(unsigned int irq, void *unused)
{
	struct link *link = __atomic_load_n(&listeners, __ATOMIC_ACQUIRE);

	for (; link; link = link->next) {
		link_handler_t handler = __atomic_load_n(&link->handler, __ATOMIC_ACQUIRE);

		if (link->irq == irq && handler)
			handler(link, link->context);
	}
}

static void add_listener(struct link *link)
{
	uint64_t state = spin_lock_irqsave(&listeners_lock);
	const struct link *each = listeners;

	while (each && each != link)
		each = each->next;
	if (!each) {
		link->next = listeners;
		__atomic_store_n(&listeners, link, __ATOMIC_RELEASE);
	}
	spin_unlock_irqrestore(&listeners_lock, state);
}

void link_on_event(struct link *link, uint8_t priority, link_handler_t handler, void *context)
{
	link_mask(link);
	if (handler)
		link->context = context;
	__atomic_store_n(&link->handler, handler, __ATOMIC_RELEASE);
	if (!handler)
		return;

	add_listener(link);
	irq_disable(link->irq);
	irq_set_trigger(link->irq, IRQ_EDGE);
	irq_attach(link->irq, priority, on_interrupt, NULL);
	link_unmask(link);
}
