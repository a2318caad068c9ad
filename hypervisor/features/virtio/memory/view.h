/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A device's view: EL2's address space, plus the device's rings, its area, and the buffers that the
 * current call copies. It has a top table of its own, which a CPU uses only within one TAKE or
 * COMPLETE, under the device's lock. No other CPU can walk it, even speculatively. So a local TLB
 * invalidation ends a call, and between calls no TLB holds any of it, and it may change freely.
 */
#pragma once

#include <arch/image.h>
#include <bulkhead/virtio.h>
#include <features/virtio/memory/ram.h>
#include <mm/el2.h>
#include <mm/page_tables.h>

/* Each part starts a last-level table. The area has as many as it needs. */
#define VIEW_TABLE_SIZE LEVEL_SIZE(LAST_LEVEL - 1)
#define VIEW_RINGS EL2_VIEW_AREA
#define VIEW_BUFFERS (VIEW_RINGS + VIEW_TABLE_SIZE)
#define VIEW_AREA (VIEW_BUFFERS + VIEW_TABLE_SIZE)

/* Each queue's share of VIEW_RINGS. */
#define VIEW_PAGES_PER_QUEUE 16

enum view_right {
	VIEW_READ,
	VIEW_WRITE,
};

struct view {
	u64 *next_entry; /* the first of `buffers` that is free */
	u64 next_address; /* that it would map */
	u64 attributes[VIEW_WRITE + 1]; /* of an entry for a page of the guest's */
	u64 ttbr;
	u64 *buffers, *rings, *area; /* last-level entries; the area's tables are contiguous */
	u64 area_size;
};

/* How many of the pool's pages view_create() takes. */
size_t view_pages(u64 most_area);
/* It starts as for a guest whose caches are off. */
void view_create(struct view *view, struct pool *pool, u64 most_area);

/* These five change what lasts from call to call. No CPU is in the view. */

/* Maps part of a queue, from one of the pages of VIEW_RINGS on. Returns its address. */
void *view_map_ring(struct view *view, const struct cell_ram *ram, size_t page, struct ram_run run,
		    enum view_right right);
void view_unmap_rings(struct view *view, unsigned int queue);
void view_set_cached(struct view *view, bool cached); /* for the guest's pages */
void view_extend_area(struct view *view, const paddr_t *pages, size_t count);
void view_forget_area(struct view *view);

static ALWAYS_INLINE void view_enter(struct view *view)
{
	/* What both top tables map, they map alike, so the TLB may keep all that it has. */
	write_sysreg(ttbr0_el2, view->ttbr);
	isb();
}

static ALWAYS_INLINE void view_leave(struct view *view)
{
	u64 *entry = view->next_entry, *first = view->buffers;

	write_sysreg(ttbr0_el2, image.root_table);
	/* No walk may start from the view's table once the TLBI has run. */
	isb();
	tlbi(alle2);
	dsb(nsh);
	while (entry != first)
		write_once(--entry, 0);
	view->next_entry = first;
	view->next_address = VIEW_BUFFERS;
	/* The walker of the next CPU to enter must find those entries cleared. */
	dsb(ishst);
}

/* Maps a run, which is not empty, until view_leave(). The bound on a call's work leaves room. */
static ALWAYS_INLINE void *view_map_buffer(struct view *view, const struct cell_ram *ram,
					   struct ram_run run, enum view_right right)
{
	u64 *entry = view->next_entry;
	u64 address = view->next_address, first = address + (run.start & PAGE_OFFSET);
	position_t page = run.start & ~PAGE_OFFSET;

	for (;; page += PAGE_SIZE) {
		write_once(entry++, ram_page(ram, page).pa | view->attributes[right]);
		address += PAGE_SIZE;
		if (likely(address >= first + run.size))
			break;
	}
	view->next_entry = entry;
	view->next_address = address;
	/* This CPU's walker must see the entries before the first access through them. */
	dsb(nshst);
	isb();
	return va_pointer(to_va(first));
}

static ALWAYS_INLINE void *view_area_at(u64 offset)
{
	return va_pointer(to_va(VIEW_AREA + offset));
}
