// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "checks/spare.h"

#include "board/gic.h"
#include "core/records.h"
#include "core/refusal.h"

#include <linux/io.h>
#include <linux/irq.h>
#include <linux/irqdomain.h>
#include <linux/of.h>
#include <linux/of_address.h>

#define GICD_TYPER 0x004
#define GICD_ISENABLER 0x100
#define GICD_ISPENDR 0x200
#define GICD_ICPENDR 0x280
#define GICD_IPRIORITYR 0x400
#define GICD_ICFGR 0xc00

#define GICD_TYPER_ITLINES 0x1f
#define GICD_ICFGR_EDGE 0x2
#define IRQS_PER_WORD 32
#define IRQS_PER_ICFGR 16

struct distributor {
	void __iomem *registers;
	u32 irq_count;
};

static int map_distributor(struct distributor *gic)
{
	struct device_node *node = gic_find_node(NULL);
	u32 words;

	gic->registers = of_iomap(node, GIC_REG_GICD);
	of_node_put(node);
	if (!gic->registers)
		return -ENOMEM;

	words = (readl(gic->registers + GICD_TYPER) & GICD_TYPER_ITLINES) + 1;
	gic->irq_count = min_t(u32, words * IRQS_PER_WORD, BULKHEAD_IRQ_LIMIT);
	return 0;
}

/* In a bank of registers that has a bit for each interrupt. */
static void __iomem *word_of(const struct distributor *gic, unsigned int bank, u32 id)
{
	return gic->registers + bank + id / IRQS_PER_WORD * sizeof(u32);
}

static bool read_bit(const struct distributor *gic, unsigned int bank, u32 id)
{
	return readl(word_of(gic, bank, id)) & BIT(id % IRQS_PER_WORD);
}

static bool is_edge_triggered(const struct distributor *gic, u32 id)
{
	u32 word = readl(gic->registers + GICD_ICFGR + id / IRQS_PER_ICFGR * sizeof(u32));
	unsigned int shift = 2 * (id % IRQS_PER_ICFGR);

	return (word >> shift) & GICD_ICFGR_EDGE;
}

/* Whether a cell or Linux uses it. EL2 refuses such an interrupt itself, as does bridge_check(). */
static bool has_owner(const struct distributor *gic, u32 id)
{
	const struct cell *cell;

	for_each_cell(cell) {
		if (descriptor_has_irq(cell->descriptor, id))
			return true;
	}
	return read_bit(gic, GICD_ISENABLER, id);
}

/* Returns the code to refuse it with, or 0. This changes nothing. */
static u32 why_unusable(const struct distributor *gic, u32 id)
{
	if (id >= gic->irq_count)
		return BULKHEAD_REFUSED_SPARE_ABSENT;
	if (has_owner(gic, id))
		return 0;
	/* Linux gave every SPI a priority other than 0 at boot, but a Secure one reads as zero. */
	if (!readb(gic->registers + GICD_IPRIORITYR + id))
		return BULKHEAD_REFUSED_SPARE_SECURE;
	if (read_bit(gic, GICD_ISPENDR, id))
		return BULKHEAD_REFUSED_SPARE_ASSERTED;
	return 0;
}

/* This goes through Linux, whose lock guards the register that sixteen interrupts share. */
static void make_level_triggered(u32 id)
{
	unsigned int irq = gic_map_spi(id, IRQ_TYPE_LEVEL_HIGH);

	if (irq)
		irq_set_irq_type(irq, IRQ_TYPE_LEVEL_HIGH);
	irq_dispose_mapping(irq);
}

/*
 * An earlier link may have left it edge-triggered and pending. After this, it is pending only while
 * some hardware asserts it.
 */
static void clear_old_doorbell(const struct distributor *gic, u32 id)
{
	if (id >= gic->irq_count || has_owner(gic, id) || gic_find_irq(id))
		return;
	if (is_edge_triggered(gic, id))
		make_level_triggered(id);
	/* Device memory keeps this ahead of the read of the same distributor that follows. */
	writel(BIT(id % IRQS_PER_WORD), word_of(gic, GICD_ICPENDR, id));
}

/*
 * Lists all unusable SPIs, as in "287-300,280", so that one edit of the system file is enough. The
 * highest come first in case the text is cut short, since spares are chosen from the top.
 */
static void list_unusable(const struct distributor *gic, char *text, size_t size)
{
	size_t length = 0;

	for (u32 last = BULKHEAD_IRQ_LIMIT - 1; last >= BULKHEAD_FIRST_SPI; last--) {
		const char *separator = length ? "," : "";
		char range[sizeof("1019-1019")];
		u32 first = last;

		if (!why_unusable(gic, last))
			continue;
		while (first > BULKHEAD_FIRST_SPI && why_unusable(gic, first - 1))
			first--;

		if (first == last)
			snprintf(range, sizeof(range), "%u", last);
		else
			snprintf(range, sizeof(range), "%u-%u", first, last);
		if (length + strlen(separator) + strlen(range) >= size)
			break;
		length += scnprintf(text + length, size - length, "%s%s", separator, range);
		last = first;
	}
}

int spare_check_irq(u32 id, struct bulkhead_request *request)
{
	struct distributor gic;
	u32 code;

	/* EL2 refuses an ID that is no SPI. */
	if (id < BULKHEAD_FIRST_SPI || id >= BULKHEAD_IRQ_LIMIT)
		return 0;
	if (map_distributor(&gic))
		return -ENOMEM;

	clear_old_doorbell(&gic, id);
	code = why_unusable(&gic, id);
	if (code)
		list_unusable(&gic, request->device, sizeof(request->device));
	iounmap(gic.registers);
	return code ? refuse(&request->refusal, code, id, 0) : 0;
}

static bool is_roots_doorbell(u32 id)
{
	const struct bulkhead_link_record *link;

	for_each_record(link, cell_latest(cell_root())->descriptor, BULKHEAD_RECORD_LINK) {
		if (link->irq == id)
			return true;
	}
	return false;
}

/* A doorbell of the root's may be pending now, and be free by the time that the cell is created. */
static int check_spare(u32 id, struct bulkhead_request *request)
{
	if ((request->flags & BULKHEAD_FLAG_AHEAD) && is_roots_doorbell(id))
		return 0;
	return spare_check_irq(id, request);
}

/* With virtual delivery, a cell does not take the interrupts of its emulated devices. */
static int check_emulated(const struct cell *cell, u32 id, struct bulkhead_request *request)
{
	return descriptor_has_irq(cell->descriptor, id) ? check_spare(id, request) : 0;
}

int spare_check(const struct cell *cell, struct bulkhead_request *request)
{
	const struct bulkhead_power_key_record *key;
	const struct bulkhead_watchdog_record *watchdog;
	const struct bulkhead_virtio_record *virtio;
	const struct bulkhead_link_record *link;
	const struct bulkhead_uart_record *uart;
	int error;

	for_each_record(link, cell->descriptor, BULKHEAD_RECORD_LINK) {
		error = check_spare(link->irq, request);
		if (error)
			return error;
	}
	for_each_record(uart, cell->descriptor, BULKHEAD_RECORD_UART) {
		error = check_emulated(cell, uart->irq, request);
		if (error)
			return error;
	}
	for_each_record(watchdog, cell->descriptor, BULKHEAD_RECORD_WATCHDOG) {
		error = check_emulated(cell, watchdog->irq, request);
		if (error)
			return error;
	}
	for_each_record(key, cell->descriptor, BULKHEAD_RECORD_POWER_KEY) {
		error = check_emulated(cell, key->irq, request);
		if (error)
			return error;
	}
	for_each_record(virtio, cell->descriptor, BULKHEAD_RECORD_VIRTIO) {
		error = check_emulated(cell, virtio->irq, request);
		if (error)
			return error;
	}
	return 0;
}
