/* SPDX-License-Identifier: BSD-2-Clause */
#include <features/virtio/memory/view.h>

_Static_assert(VIEW_AREA + BULKHEAD_VIRTIO_MAX_AREA_SIZE <= EL2_VIEW_AREA + EL2_VIEW_SIZE,
	       "one table of level 2 maps the whole view");
_Static_assert(VIEW_PAGES_PER_QUEUE *BULKHEAD_VIRTIO_MAX_QUEUES <= TABLE_ENTRIES,
	       "one table maps all the rings");

/* The tables of the rings and of the buffers, and then the area's. */
static size_t last_level_tables(u64 most_area)
{
	return 2 + (most_area + VIEW_TABLE_SIZE - 1) / VIEW_TABLE_SIZE;
}

size_t view_pages(u64 most_area)
{
	return LAST_LEVEL + last_level_tables(most_area);
}

static u64 *entry_for(u64 *table, unsigned int level, u64 address)
{
	return &table[(address >> LEVEL_SHIFT(level)) % TABLE_ENTRIES];
}

static u64 table_entry(const struct pool *pool, const u64 *table)
{
	return pool_physical(pool, table).pa | BULKHEAD_PTE_TABLE;
}

/* The next CPU to enter the view may be another, and its walker must see what has changed. */
static void publish(void)
{
	dsb(ishst);
}

void view_create(struct view *view, struct pool *pool, u64 most_area)
{
	u64 *top = pool_alloc(pool, view_pages(most_area), 1);
	u64 *level_1 = top + TABLE_ENTRIES, *level_2 = level_1 + TABLE_ENTRIES;

	view->ttbr = pool_physical(pool, top).pa;
	view->rings = level_2 + TABLE_ENTRIES;
	view->buffers = view->next_entry = view->rings + TABLE_ENTRIES;
	view->next_address = VIEW_BUFFERS;
	view->area = view->buffers + TABLE_ENTRIES;

	/* EL2's top table never changes, so the copy stays true. */
	memcpy(top, pool_pointer(&el2_pool, to_pa(image.root_table)), PAGE_SIZE);
	*entry_for(top, 0, EL2_VIEW_AREA) = table_entry(pool, level_1);
	*entry_for(level_1, 1, EL2_VIEW_AREA) = table_entry(pool, level_2);
	for (size_t n = 0; n < last_level_tables(most_area); n++)
		level_2[n] = table_entry(pool, view->rings + n * TABLE_ENTRIES);
	view_set_cached(view, false);
}

void *view_map_ring(struct view *view, const struct cell_ram *ram, size_t page, struct ram_run run,
		    enum view_right right)
{
	u64 *entry = view->rings + page;

	for (position_t at = run.start & ~PAGE_OFFSET; at < run.start + run.size; at += PAGE_SIZE)
		*entry++ = ram_page(ram, at).pa | view->attributes[right];
	publish();
	return va_pointer(to_va(VIEW_RINGS + page * PAGE_SIZE + (run.start & PAGE_OFFSET)));
}

void view_unmap_rings(struct view *view, unsigned int queue)
{
	memset(view->rings + queue * VIEW_PAGES_PER_QUEUE, 0, VIEW_PAGES_PER_QUEUE * sizeof(u64));
	publish();
}

COLD void view_set_cached(struct view *view, bool cached)
{
	u64 type = cached ? 0 : PTE_ATTRINDX_UNCACHED;

	view->attributes[VIEW_READ] = BULKHEAD_PTE_RODATA | type;
	view->attributes[VIEW_WRITE] = BULKHEAD_PTE_DATA | type;
	for (size_t n = 0; n < BULKHEAD_VIRTIO_MAX_QUEUES * VIEW_PAGES_PER_QUEUE; n++)
		if (view->rings[n])
			view->rings[n] = (view->rings[n] & ~PTE_ATTRINDX_UNCACHED) | type;
	publish();
}

void view_extend_area(struct view *view, const paddr_t *pages, size_t count)
{
	for (size_t n = 0; n < count; n++)
		view->area[PAGES(view->area_size) + n] = pages[n].pa | BULKHEAD_PTE_DATA;
	view->area_size += count * PAGE_SIZE;
	publish();
}

void view_forget_area(struct view *view)
{
	memset(view->area, 0, PAGES(view->area_size) * sizeof(u64));
	view->area_size = 0;
	publish();
}
