// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "system/bridge.h"

#include "compat.h"
#include "board/gic.h"
#include "core/refusal.h"
#include "devices/activity.h"

#include <linux/io.h>
#include <linux/irq.h>
#include <linux/irqdomain.h>
#include <linux/pci.h>

/* Far above the numbers that the board's own bridges get. */
#define FIRST_DOMAIN 0x4248
#define FUNCTION_CONFIG_SIZE 0x1000

static unsigned int irq_of_slot[BULKHEAD_PCI_SLOTS];

/* The system descriptor also lists the links that the root is not a peer of. */
static bool is_roots(const struct bulkhead_link_record *link)
{
	return link->id != BULKHEAD_NOT_A_PEER;
}

static bool any_slot_has(unsigned int irq)
{
	for (unsigned int slot = 0; irq && slot < BULKHEAD_PCI_SLOTS; slot++) {
		if (irq_of_slot[slot] == irq)
			return true;
	}
	return false;
}

bool bridge_has_irq(u32 id)
{
	return any_slot_has(gic_find_irq(id));
}

int bridge_check(const struct bulkhead_header *system, struct bulkhead_refusal *refusal)
{
	const struct bulkhead_link_record *link;

	for_each_record(link, system, BULKHEAD_RECORD_LINK) {
		if (!is_roots(link))
			continue;
		if (!IS_ENABLED(CONFIG_PCI))
			return refuse(refusal, BULKHEAD_REFUSED_NO_PCI, 0, 0);
		/* EL2 sees only whether an interrupt is enabled, not whether a device has it. */
		if (gic_find_irq(link->irq) && !bridge_has_irq(link->irq))
			return refuse(refusal, BULKHEAD_REFUSED_IRQ_IN_USE, link->irq, 0);
	}
	return 0;
}

#ifdef CONFIG_PCI

static struct pci_host_bridge *bridge;
static void __iomem *config_space;
static struct resource window, buses;

static bool root_has_links(const struct bulkhead_header *system)
{
	const struct bulkhead_link_record *link;

	for_each_record(link, system, BULKHEAD_RECORD_LINK) {
		if (is_roots(link))
			return true;
	}
	return false;
}

static int map_irqs(const struct bulkhead_header *system)
{
	const struct bulkhead_link_record *link;

	for_each_record(link, system, BULKHEAD_RECORD_LINK) {
		if (!is_roots(link) || irq_of_slot[link->slot])
			continue;
		irq_of_slot[link->slot] = gic_map_spi(link->irq, IRQ_TYPE_EDGE_RISING);
		if (!irq_of_slot[link->slot])
			return -ENXIO;
	}
	return 0;
}

static void unmap_irq(unsigned int slot)
{
	unsigned int irq = irq_of_slot[slot];

	irq_of_slot[slot] = 0;
	/* Several links may share an interrupt. */
	if (!any_slot_has(irq))
		irq_dispose_mapping(irq);
}

static int irq_of_function(const struct pci_dev *function, u8 slot, u8 pin)
{
	return irq_of_slot[PCI_SLOT(function->devfn)];
}

/* There is only bus 0. */
static void __iomem *config_address(struct pci_bus *bus, unsigned int devfn, int offset)
{
	return bus->number ? NULL : config_space + devfn * FUNCTION_CONFIG_SIZE + offset;
}

static struct pci_ops config_operations = {
	.map_bus = config_address,
	.read = pci_generic_config_read,
	.write = pci_generic_config_write,
};

static int register_bridge(void)
{
	int domain;

	bridge = pci_alloc_host_bridge(0);
	if (!bridge)
		return -ENOMEM;
	domain = pci_claim_domain(FIRST_DOMAIN);
	if (domain < 0)
		return domain;

	buses = (struct resource){ .name = KBUILD_MODNAME, .flags = IORESOURCE_BUS };
	pci_add_resource(&bridge->windows, &buses);
	pci_add_resource_offset(&bridge->windows, &window,
				window.start - BULKHEAD_ROOT_WINDOW_ON_BUS);
	bridge->domain_nr = domain;
	bridge->ops = &config_operations;
	bridge->map_irq = irq_of_function;
	return pci_host_probe(bridge);
}

static int create_bridge(const struct bulkhead_header *system)
{
	const struct bulkhead_range_record *moved =
		bulkhead_record(system, BULKHEAD_RECORD_ROOT_DEVICES, NULL);
	u64 base = moved ? moved->base : bulkhead_hypervisor_memory(system).base;
	int error;

	config_space = ioremap(base, BULKHEAD_ECAM_SIZE);
	if (!config_space)
		return -ENOMEM;

	window = (struct resource){
		.name = KBUILD_MODNAME,
		.start = base + BULKHEAD_ECAM_SIZE,
		.end = base + BULKHEAD_ECAM_SIZE + BULKHEAD_PCI_WINDOW_SIZE - 1,
		.flags = IORESOURCE_MEM,
	};
	error = insert_resource(&iomem_resource, &window);
	if (error)
		return error;
	error = map_irqs(system);
	if (error)
		return error;
	return register_bridge();
}

static int add_new_functions(const struct bulkhead_header *system)
{
	int error = map_irqs(system);

	if (error)
		return error;
	pci_lock_rescan_remove();
	pci_rescan_bus(bridge->bus);
	pci_unlock_rescan_remove();
	return 0;
}

int bridge_add(const struct bulkhead_header *system)
{
	int error;

	if (bridge)
		return add_new_functions(system);
	if (!root_has_links(system))
		return 0;
	error = create_bridge(system);
	if (error)
		bridge_remove();
	return error;
}

/* Iterates over the root's links in one descriptor that another lacks. */
#define for_each_changed(link, system, other)               \
	for_each_record(link, system, BULKHEAD_RECORD_LINK) \
		if (is_roots(link) && !bulkhead_link_is_in(other, system, link))

/* NULL if Linux has none in the link's slot. The caller puts it. */
static struct pci_dev *find_function(const struct bulkhead_link_record *link)
{
	return bridge ? pci_get_slot(bridge->bus, PCI_DEVFN(link->slot, 0)) : NULL;
}

int bridge_check_unused(const struct bulkhead_header *running, const struct bulkhead_header *wanted,
			struct bulkhead_request *request)
{
	const struct bulkhead_link_record *link;

	for_each_changed(link, running, wanted) {
		struct pci_dev *function = find_function(link);
		int error = function ?
				    activity_check_link(&function->dev, link->link.name, request) :
				    0;

		pci_dev_put(function);
		if (error)
			return error;
	}
	return 0;
}

static void clear_slots(const struct bulkhead_header *system, const struct bulkhead_header *other)
{
	const struct bulkhead_link_record *link;

	for_each_changed(link, system, other) {
		struct pci_dev *function = find_function(link);

		if (function)
			pci_stop_and_remove_bus_device(function);
		pci_dev_put(function);
		unmap_irq(link->slot);
	}
}

void bridge_unplug(const struct bulkhead_header *running, const struct bulkhead_header *wanted)
{
	pci_lock_rescan_remove();
	clear_slots(running, wanted);
	/* While no link has slot 0, a host bridge's function lies there. */
	clear_slots(wanted, running);
	pci_unlock_rescan_remove();
}

void bridge_remove(void)
{
	if (bridge && bridge->bus) {
		pci_lock_rescan_remove();
		pci_stop_root_bus(bridge->bus);
		pci_remove_root_bus(bridge->bus);
		pci_unlock_rescan_remove();
	}
	if (bridge)
		pci_free_host_bridge(bridge);
	bridge = NULL;

	for (unsigned int slot = 0; slot < BULKHEAD_PCI_SLOTS; slot++)
		unmap_irq(slot);
	if (window.parent)
		remove_resource(&window);
	if (config_space)
		iounmap(config_space);
	config_space = NULL;
}

#else

int bridge_add(const struct bulkhead_header *system)
{
	return 0;
}

int bridge_check_unused(const struct bulkhead_header *running, const struct bulkhead_header *wanted,
			struct bulkhead_request *request)
{
	return 0;
}

void bridge_unplug(const struct bulkhead_header *running, const struct bulkhead_header *wanted)
{
}

void bridge_remove(void)
{
}

#endif
