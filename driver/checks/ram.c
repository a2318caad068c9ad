// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "checks/ram.h"

#include "board/chip.h"
#include "board/node.h"
#include "colors/colors.h"
#include "core/refusal.h"

#include <linux/efi.h>
#include <linux/mm.h>
#include <linux/of_address.h>

#include <bulkhead/internal/chips.h>

#define MAX_SPANS 64

/* From `start` up to, but without, `end`. */
struct span {
	u64 start;
	u64 end;
};

struct spans {
	unsigned int count;
	struct span list[MAX_SPANS];
};

/* These are too large for the stack. The first two come from the descriptor. */
static struct spans listed_ram, reservations, live_ram, declared_for_us;

static void add_span(struct spans *spans, struct span span)
{
	if (span.start < span.end && spans->count < MAX_SPANS)
		spans->list[spans->count++] = span;
}

static struct span whole_pages(const struct resource *resource)
{
	return (struct span){
		.start = ALIGN(resource->start, BULKHEAD_PAGE_SIZE),
		.end = ALIGN_DOWN(resource->end + 1, BULKHEAD_PAGE_SIZE),
	};
}

static void add_node(struct spans *spans, struct device_node *node)
{
	struct resource resource;

	for (int i = 0; !of_address_to_resource(node, i, &resource); i++)
		add_span(spans, whole_pages(&resource));
}

/* The first part of `span` that `cover` leaves out. It is empty if there is none. */
static struct span find_gap(struct span span, const struct spans *cover)
{
	while (span.start < span.end) {
		u64 covered_until = span.start, next_start = span.end;

		for (unsigned int i = 0; i < cover->count; i++) {
			if (cover->list[i].start <= span.start)
				covered_until = max(covered_until, cover->list[i].end);
			else
				next_start = min(next_start, cover->list[i].start);
		}
		if (covered_until == span.start)
			return (struct span){ span.start, next_start };
		span.start = covered_until;
	}
	return (struct span){};
}

static bool is_covered(struct span span, const struct spans *cover)
{
	struct span gap = find_gap(span, cover);

	return gap.start == gap.end;
}

static int check_covered(struct span span, const struct spans *cover, u32 code,
			 struct bulkhead_refusal *refusal)
{
	struct span gap = find_gap(span, cover);

	return gap.start == gap.end ? 0 : refuse(refusal, code, gap.start, gap.end - gap.start);
}

static int check_all_covered(const struct spans *spans, const struct spans *cover, u32 code,
			     struct bulkhead_refusal *refusal)
{
	for (unsigned int i = 0; i < spans->count; i++) {
		int error = check_covered(spans->list[i], cover, code, refusal);

		if (error)
			return error;
	}
	return 0;
}

static int check_range(u64 base, u64 size, u64 alignment, struct bulkhead_refusal *refusal)
{
	const u64 limit = BIT_ULL(BULKHEAD_MAX_ADDRESS_BITS);

	if (!size || !IS_ALIGNED(base | size, alignment) || base >= limit || size > limit - base)
		return refuse(refusal, BULKHEAD_REFUSED_BAD_RANGE, base, size);
	return 0;
}

/* There must be at least one record of the type, and at most `limit`. */
static int read_ranges(const struct bulkhead_header *system, u32 type, unsigned int limit,
		       struct spans *spans, struct bulkhead_refusal *refusal)
{
	const struct bulkhead_range_record *range;

	spans->count = 0;
	for_each_record(range, system, type) {
		int error = check_range(range->base, range->size, BULKHEAD_PAGE_SIZE, refusal);

		if (error)
			return error;
		if (spans->count == limit)
			return refuse(refusal, BULKHEAD_REFUSED_TOO_MANY_RECORDS, type, limit);
		add_span(spans, (struct span){ range->base, range->base + range->size });
	}
	if (!spans->count)
		return refuse(refusal, BULKHEAD_REFUSED_MISSING_RECORD, type, 0);
	return 0;
}

static void read_live_ram(void)
{
	struct device_node *node;

	live_ram.count = 0;
	for_each_node_by_type(node, "memory") {
		if (of_device_is_available(node))
			add_node(&live_ram, node);
	}
	/* UEFI has a memory map of its own, so its tree need not list any RAM. */
	if (!live_ram.count && efi_enabled(EFI_BOOT))
		live_ram = listed_ram;
}

static int check_bank_is_listed(struct resource *bank, void *refusal)
{
	return check_covered(whole_pages(bank), &listed_ram, BULKHEAD_REFUSED_RAM_UNLISTED,
			     refusal);
}

/* The descriptor must list all the machine's RAM, and no more. */
static int check_banks(struct bulkhead_refusal *refusal)
{
	int error;

	read_live_ram();
	error = check_all_covered(&listed_ram, &live_ram, BULKHEAD_REFUSED_RAM_ABSENT, refusal);
	if (error)
		return error;
	error = check_all_covered(&live_ram, &listed_ram, BULKHEAD_REFUSED_RAM_UNLISTED, refusal);
	if (error)
		return error;

	/* Under UEFI, Linux may have RAM that is not in the tree. */
	return walk_iomem_res_desc(IORES_DESC_NONE, IORESOURCE_SYSTEM_RAM, 0, U64_MAX - 1, refusal,
				   check_bank_is_listed);
}

static int check_clear_of_node(struct device_node *node, struct bulkhead_refusal *refusal)
{
	struct resource held;

	for (int reg = 0; !of_address_to_resource(node, reg, &held); reg++) {
		for (unsigned int i = 0; i < reservations.count; i++) {
			u64 start = max_t(u64, held.start, reservations.list[i].start);
			u64 end = min_t(u64, held.end + 1, reservations.list[i].end);

			if (start < end)
				return refuse_naming(refusal, BULKHEAD_REFUSED_FIRMWARE_MEMORY,
						     start, end - start, node->full_name);
		}
	}
	return 0;
}

/* Notes Bulkhead's own nodes in /reserved-memory, and refuses if any other meets a reservation. */
static int read_reserved_memory(struct bulkhead_refusal *refusal)
{
	struct device_node *parent = of_find_node_by_path("/reserved-memory");
	struct device_node *node = NULL;
	int error = 0;

	declared_for_us.count = 0;
	while (parent && !error && (node = of_get_next_available_child(parent, node))) {
		if (str_has_prefix(node->full_name, BULKHEAD_RESERVED_NODE))
			add_node(&declared_for_us, node);
		else
			error = check_clear_of_node(node, refusal);
	}
	of_node_put(node);
	of_node_put(parent);
	return error;
}

bool ram_is_declared_reserved(u64 base, u64 size)
{
	return is_covered((struct span){ base, base + size }, &declared_for_us);
}

static int refuse_linux_ram(struct resource *resource, void *refusal)
{
	return refuse(refusal, BULKHEAD_REFUSED_LINUX_MEMORY, resource->start,
		      resource_size(resource));
}

static int check_declared_for_us(struct resource *resource, void *refusal)
{
	struct span span = { resource->start, resource->end + 1 };

	return check_covered(span, &declared_for_us, BULKHEAD_REFUSED_FIRMWARE_MEMORY, refusal);
}

/* Checks each entry of /proc/iomem that has these flags, clipped to the span. */
static int check_iomem(struct span span, unsigned long flags,
		       int (*check)(struct resource *, void *), struct bulkhead_refusal *refusal)
{
	int result = walk_iomem_res_desc(IORES_DESC_NONE, flags, span.start, span.end - 1, refusal,
					 check);

	/* The walk fails with -EINVAL if it meets no entry. */
	return result == REFUSED ? REFUSED : 0;
}

/* Linux must not have it as RAM, and may list it as reserved only if that is for Bulkhead. */
static int check_set_aside(struct span span, struct bulkhead_refusal *refusal)
{
	int error = check_iomem(span, IORESOURCE_SYSTEM_RAM, refuse_linux_ram, refusal);

	if (error)
		return error;
	return check_iomem(span, IORESOURCE_MEM, check_declared_for_us, refusal);
}

/* Linux goes on reading the bootloader's tree, even where mem= hides that from its memory map. */
static int check_clear_of_tree(struct span span, struct bulkhead_refusal *refusal)
{
	const struct resource tree = node_locate_tree();

	if (tree.end && tree.start < span.end && tree.end >= span.start)
		return refuse(refusal, BULKHEAD_REFUSED_TREE_IN_RESERVATION, tree.start,
			      resource_size(&tree));
	return 0;
}

/* Whether the n-th reservation is to be taken from the running Linux. */
static bool must_take(const struct bulkhead_header *system, unsigned int n)
{
	const struct bulkhead_runtime_note runtime = bulkhead_runtime(system);
	const struct span span = reservations.list[n];
	bool movable = runtime.movable & BIT(n);
	struct bulkhead_refusal obstacle;

	if (!(runtime.takeable & BIT(n)))
		return false;

	/* Under UEFI, mem= is not enough: it also hides the firmware's tables at the top of RAM. */
	if (!check_set_aside(span, &obstacle))
		return movable && efi_enabled(EFI_BOOT) && !is_covered(span, &declared_for_us);
	if (movable)
		return true;

	/* One that cannot move can be taken only if all of it is Linux's RAM. */
	return obstacle.code == BULKHEAD_REFUSED_LINUX_MEMORY &&
	       obstacle.detail == span.end - span.start;
}

static int check_reservations(const struct bulkhead_header *system, unsigned long *to_take,
			      struct bulkhead_refusal *refusal)
{
	int error;

	error = check_all_covered(&reservations, &live_ram, BULKHEAD_REFUSED_RAM_ABSENT, refusal);
	if (error)
		return error;
	error = read_reserved_memory(refusal);
	if (error)
		return error;

	for (unsigned int n = 0; n < reservations.count; n++) {
		if (must_take(system, n)) {
			*to_take |= BIT(n);
			continue;
		}
		error = check_set_aside(reservations.list[n], refusal);
		if (error)
			return error;
		error = check_clear_of_tree(reservations.list[n], refusal);
		if (error)
			return error;
	}
	return 0;
}

static int check_in_reservation(struct bulkhead_memory memory, struct bulkhead_refusal *refusal)
{
	struct span span = { memory.base, bulkhead_memory_end(memory) };
	bool is_colored = memory.pattern != BULKHEAD_EVERY_PAGE;

	/* Colored memory that runs out of its reservation has too few pages of its colors there. */
	for (unsigned int i = 0; is_colored && i < reservations.count; i++) {
		const struct span *reservation = &reservations.list[i];

		if (span.start >= reservation->start && span.start < reservation->end &&
		    span.end > reservation->end)
			return refuse(refusal, BULKHEAD_REFUSED_COLOR_EXHAUSTED, memory.size,
				      bulkhead_memory_offset(memory, reservation->end));
	}
	return check_covered(span, &reservations, BULKHEAD_REFUSED_MEMORY_UNRESERVED, refusal);
}

/* The loader writes to the hypervisor's memory before EL2 can check anything. */
static int check_hypervisor_memory(const struct bulkhead_header *system,
				   struct bulkhead_refusal *refusal)
{
	const struct bulkhead_hypervisor_record *record =
		bulkhead_record(system, BULKHEAD_RECORD_HYPERVISOR, NULL);
	const struct bulkhead_memory contiguous = bulkhead_contiguous_memory(system);
	int error;

	if (!record)
		return refuse(refusal, BULKHEAD_REFUSED_MISSING_RECORD, BULKHEAD_RECORD_HYPERVISOR,
			      0);
	error = check_range(record->base, record->size, PAGE_SIZE, refusal);
	if (error)
		return error;
	if (record->size < BULKHEAD_MIN_HYPERVISOR_SIZE ||
	    record->size > BULKHEAD_MAX_HYPERVISOR_SIZE)
		return refuse(refusal, BULKHEAD_REFUSED_BAD_RECORD, BULKHEAD_RECORD_HYPERVISOR,
			      bulkhead_offset_of(system, record));
	error = check_in_reservation(bulkhead_hypervisor_memory(system), refusal);
	if (error || !bulkhead_hypervisor_colors(system))
		return error;

	error = check_range(contiguous.base, contiguous.size, BULKHEAD_PAGE_SIZE, refusal);
	if (error)
		return error;
	return check_in_reservation(contiguous, refusal);
}

/* The descriptor may have been built from a tree by which the chip could not be recognized. */
static int check_against_chip(const struct bulkhead_header *system,
			      struct bulkhead_refusal *refusal)
{
	const struct bulkhead_range_record *range;

	for_each_record(range, system, BULKHEAD_RECORD_RESERVATION) {
		const struct bulkhead_fact *bad = chip_find_bad_ram(range->base, range->size);

		if (bad)
			return refuse(refusal, BULKHEAD_REFUSED_FIRMWARE_MEMORY, bad->first,
				      bad->last + 1 - bad->first);
	}
	return 0;
}

/* EL2 takes these ranges from the root too, so Linux must not be using them. */
static int check_withheld(const struct bulkhead_header *system, struct bulkhead_refusal *refusal)
{
	const struct bulkhead_range_record *range;

	for_each_record(range, system, BULKHEAD_RECORD_WITHHELD) {
		if (region_intersects(range->base, range->size, IORESOURCE_SYSTEM_RAM,
				      IORES_DESC_NONE) != REGION_DISJOINT)
			return refuse(refusal, BULKHEAD_REFUSED_WITHHELD_IN_USE, range->base,
				      range->size);
	}
	return 0;
}

int ram_check(const struct bulkhead_header *system, unsigned long *to_take,
	      struct bulkhead_refusal *refusal)
{
	int error;

	error = read_ranges(system, BULKHEAD_RECORD_RAM, BULKHEAD_MAX_RAM_BANKS, &listed_ram,
			    refusal);
	if (error)
		return error;
	error = read_ranges(system, BULKHEAD_RECORD_RESERVATION, BULKHEAD_MAX_RESERVATIONS,
			    &reservations, refusal);
	if (error)
		return error;

	error = check_banks(refusal);
	if (error)
		return error;
	error = check_reservations(system, to_take, refusal);
	if (error)
		return error;

	/* The colors decide where the hypervisor's pages lie. */
	error = colors_check(system, refusal);
	if (error)
		return error;
	error = check_hypervisor_memory(system, refusal);
	if (error)
		return error;

	error = check_against_chip(system, refusal);
	if (error)
		return error;
	return check_withheld(system, refusal);
}
