/* SPDX-License-Identifier: BSD-2-Clause */
#include <features/virtio/view.h>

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
	view->buffers = view->next_buffer = view->rings + TABLE_ENTRIES;
	view->area = view->buffers + TABLE_ENTRIES;

	/* EL2's top table never changes, so the copy stays true. */
	memcpy(top, pool_pointer(&el2_pool, to_pa(image.root_table)), PAGE_SIZE);
	*entry_for(top, 0, EL2_VIEW_AREA) = table_entry(pool, level_1);
	*entry_for(level_1, 1, EL2_VIEW_AREA) = table_entry(pool, level_2);
	for (size_t n = 0; n < last_level_tables(most_area); n++)
		level_2[n] = table_entry(pool, view->rings + n * TABLE_ENTRIES);
	publish();
}

void *view_map_ring(struct view *view, const struct cell_ram *ram, size_t page, struct ram_run run,
		    u64 rights)
{
	view_fill(view, ram, view->rings + page, run, rights);
	publish();
	return va_pointer(to_va(VIEW_RINGS + page * PAGE_SIZE + (run.start & PAGE_OFFSET)));
}

void view_unmap_rings(struct view *view, unsigned int queue)
{
	memset(view->rings + queue * VIEW_PAGES_PER_QUEUE, 0, VIEW_PAGES_PER_QUEUE * sizeof(u64));
	publish();
}

void view_set_memory_type(struct view *view, u64 memory_type)
{
	for (size_t n = 0; n < BULKHEAD_VIRTIO_MAX_QUEUES * VIEW_PAGES_PER_QUEUE; n++)
		if (view->rings[n])
			view->rings[n] ^= view->memory_type ^ memory_type;
	view->memory_type = memory_type;
	publish();
}

void view_extend_area(struct view *view, const paddr_t *pages, size_t count)
{
	for (size_t n = 0; n < count; n++)
		view->area[PAGES(view->area_size) + n] = pages[n].pa | VIEW_WRITE;
	view->area_size += count * PAGE_SIZE;
	publish();
}

void view_forget_area(struct view *view)
{
	memset(view->area, 0, PAGES(view->area_size) * sizeof(u64));
	view->area_size = 0;
	publish();
}
