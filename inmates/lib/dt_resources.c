/* SPDX-License-Identifier: BSD-2-Clause */
/* Addresses and interrupts in the device tree. */
#include "internal.h"

#define FDT_OFF_MEM_RSVMAP 4 /* in words */
#define GIC_SPECIFIER_PPI 1
#define GIC_SPECIFIER_EDGES 0x3

static size_t address_cells(int bus)
{
	return dt_number(bus, "#address-cells", 2);
}

static size_t size_cells(int bus)
{
	return dt_number(bus, "#size-cells", 1);
}

/* From the address space of a bus's children into its parent's. */
static bool translate(int bus, int parent, uint64_t *address)
{
	size_t inner = address_cells(bus), outer = address_cells(parent), span = size_cells(bus);
	size_t size = 0, entry = inner + outer + span;
	const uint32_t *ranges = dt_property(bus, "ranges", &size);

	if (ranges && !size)
		return true;

	for (size_t at = 0; entry && at + entry <= size / 4; at += entry) {
		uint64_t offset = *address - inmate_dt_cells(ranges + at, inner);

		if (offset < inmate_dt_cells(ranges + at + inner + outer, span)) {
			*address = inmate_dt_cells(ranges + at + inner, outer) + offset;
			return true;
		}
	}
	return false;
}

bool dt_reg(int node, unsigned int index, uint64_t *address, uint64_t *size)
{
	int bus = dt_parent(node), parent;
	size_t first = address_cells(bus), second = size_cells(bus), bytes = 0;
	const uint32_t *reg = dt_property(node, "reg", &bytes);

	if (!reg || (index + 1UL) * (first + second) > bytes / 4)
		return false;

	reg += index * (first + second);
	*address = inmate_dt_cells(reg, first);
	if (size)
		*size = inmate_dt_cells(reg + first, second);

	for (; (parent = dt_parent(bus)) != DT_NONE; bus = parent)
		if (!translate(bus, parent, address))
			return false;
	return true;
}

uintptr_t dt_map(int node, unsigned int index)
{
	uint64_t address, size;

	if (!dt_reg(node, index, &address, &size) || !memory_map(address, size, MAP_DEVICE))
		return 0;
	return address;
}

static int interrupt_parent(int node)
{
	for (; node != DT_NONE; node = dt_parent(node)) {
		uint32_t phandle = (uint32_t)dt_number(node, "interrupt-parent", 0);

		if (phandle)
			return dt_find_phandle(phandle);
	}
	return DT_NONE;
}

/* Finds an interrupt's cells, and the controller that gives them meaning. */
static const uint32_t *find_specifier(int node, unsigned int index, int *controller)
{
	size_t size = 0, at = 0;
	const uint32_t *list = dt_property(node, "interrupts-extended", &size);
	bool extended = list;

	if (!extended) {
		list = dt_property(node, "interrupts", &size);
		*controller = interrupt_parent(node);
	}
	while (at < size / 4) {
		size_t cells;

		if (extended)
			*controller = dt_find_phandle((uint32_t)inmate_dt_cells(list + at++, 1));
		cells = dt_number(*controller, "#interrupt-cells", 0);
		if (!cells || at + cells > size / 4)
			break;
		if (!index--)
			return list + at;
		at += cells;
	}
	return NULL;
}

int dt_irq(int node, unsigned int index, enum irq_trigger *trigger)
{
	int controller = DT_NONE;
	const uint32_t *cells = find_specifier(node, index, &controller);
	uint64_t type;

	if (!cells || controller != inmate_gic_node())
		return -1;

	type = inmate_dt_cells(cells, 1);
	if (type > GIC_SPECIFIER_PPI)
		return -1;
	if (trigger)
		*trigger =
			inmate_dt_cells(cells + 2, 1) & GIC_SPECIFIER_EDGES ? IRQ_EDGE : IRQ_LEVEL;
	return (int)inmate_dt_cells(cells + 1, 1) +
	       (type == GIC_SPECIFIER_PPI ? IRQ_FIRST_PPI : IRQ_FIRST_SPI);
}

/* Counts through the `reg` entries of a node's children; of those with a device type, if given. */
static bool child_reg(int parent, const char *type, unsigned int index, uint64_t *base,
		      uint64_t *size)
{
	for (int node = dt_first_child(parent); node != DT_NONE; node = dt_next_sibling(node)) {
		if (type && !dt_has_string(node, "device_type", type))
			continue;
		if (dt_has_string(node, "status", "disabled"))
			continue;
		for (unsigned int i = 0; dt_reg(node, i, base, size); i++)
			if (!index--)
				return true;
	}
	return false;
}

bool inmate_dt_ram(unsigned int index, uint64_t *base, uint64_t *size)
{
	return child_reg(dt_find("/"), "memory", index, base, size);
}

bool inmate_dt_reserved(unsigned int index, uint64_t *base, uint64_t *size)
{
	const uint32_t *header = dt_blob();
	const uint32_t *entry = header + inmate_dt_cells(header + FDT_OFF_MEM_RSVMAP, 1) / 4;
	int chosen = dt_find("/chosen");

	*base = dt_number(chosen, "linux,initrd-start", 0);
	*size = dt_number(chosen, "linux,initrd-end", *base) - *base;
	if (*size && !index--)
		return true;

	for (; (*size = inmate_dt_cells(entry + 2, 2)); entry += 4) {
		*base = inmate_dt_cells(entry, 2);
		if (!index--)
			return true;
	}
	return child_reg(dt_find("/reserved-memory"), NULL, index, base, size);
}
