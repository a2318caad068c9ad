// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "monitor/excerpt.h"

#include "core/hypercall.h"
#include "monitor/fault_text.h"
#include "monitor/time_sync.h"

#include <linux/io.h>
#include <linux/slab.h>

/* EL2 holds its lock of management while it copies, so each call takes only this much. */
#define CHUNK_SIZE BULKHEAD_PAGE_SIZE

static_assert(sizeof(struct bulkhead_log_excerpt) + BULKHEAD_CONSOLE_SIZE +
		      BULKHEAD_KEPT_STAMPS * sizeof(struct bulkhead_stamp) +
		      BULKHEAD_KEPT_MARKS * sizeof(struct bulkhead_log_mark) <=
	      BULKHEAD_MAX_EXCERPT_SIZE);

/* One of a console's three rings at EL2. */
struct ring {
	u32 hypercall;
	size_t item_size;
	size_t capacity;
};

static const struct ring text_ring = { BULKHEAD_HC_CONSOLE_READ, 1, BULKHEAD_CONSOLE_SIZE };
static const struct ring stamp_ring = { BULKHEAD_HC_CONSOLE_STAMPS, sizeof(struct bulkhead_stamp),
					BULKHEAD_KEPT_STAMPS };
static const struct ring mark_ring = { BULKHEAD_HC_CONSOLE_MARKS, sizeof(struct bulkhead_run_mark),
				       BULKHEAD_KEPT_MARKS };

struct reader {
	const struct cell *cell;
	bool refused;
	u8 *chunk; /* apart from the rest, since a colored root may have no two contiguous pages */
	struct bulkhead_run_mark marks[BULKHEAD_KEPT_MARKS];
};

/*
 * Copies consecutive items, from number `*first` on, and returns how many. If those have been
 * overwritten, `*first` moves up. A cell that never pauses cannot keep this from ending.
 */
static size_t read_ring(struct reader *reader, const struct ring *ring, u64 *first, void *to)
{
	size_t count = 0, lead = 1;

	while (count < ring->capacity) {
		size_t size = min_t(size_t, CHUNK_SIZE, (ring->capacity - count) * ring->item_size);
		u64 wanted = *first + count;
		struct hvc hvc = {
			.args = { reader->cell->id, virt_to_phys(reader->chunk), size, wanted },
		};
		u64 got, from;

		if (hypercall(ring->hypercall, &hvc, NULL)) {
			reader->refused = true;
			break;
		}
		got = hvc.results[0];
		from = hvc.results[1];
		if (count && from != wanted)
			break;
		if (!count)
			*first = from;
		if (!got && from > wanted && lead < ring->capacity) {
			/* The cell has overwritten what EL2 was copying, so get further ahead of it. */
			lead *= 2;
			*first += lead;
			continue;
		}
		memcpy(to + count * ring->item_size, reader->chunk, got * ring->item_size);
		count += got;
		if (got < size / ring->item_size)
			break;
	}
	return count;
}

static struct bulkhead_stamp *stamps_of(const struct bulkhead_log_excerpt *excerpt)
{
	return (void *)(excerpt + 1) + ALIGN(excerpt->text_size, sizeof(u64));
}

static struct bulkhead_log_mark *marks_of(const struct bulkhead_log_excerpt *excerpt)
{
	return (void *)(stamps_of(excerpt) + excerpt->stamp_count);
}

size_t excerpt_size(const struct bulkhead_log_excerpt *excerpt)
{
	return (void *)(marks_of(excerpt) + excerpt->mark_count) - (void *)excerpt;
}

/* Puts the times on Linux's clock, and the faults into words. */
static void translate(struct bulkhead_log_excerpt *excerpt, const struct reader *reader)
{
	struct time_reference now = time_reference_now();
	struct bulkhead_stamp *stamps = stamps_of(excerpt);

	for (size_t i = 0; i < excerpt->stamp_count; i++)
		stamps[i].time = time_from_counter(&now, stamps[i].time);

	for (size_t i = 0; i < excerpt->mark_count; i++) {
		const struct bulkhead_run_mark *from = &reader->marks[i];
		struct bulkhead_log_mark *mark = &marks_of(excerpt)[i];

		*mark = (struct bulkhead_log_mark){
			.position = from->position,
			.time = time_from_counter(&now, from->time),
			.kind = from->kind,
			.run = from->run,
		};
		if (from->kind == BULKHEAD_MARK_FAILED)
			describe_fault(mark->fault, reader->cell, &from->fault, from->time);
	}
}

/* The text comes first, so that none of it lacks its stamp, or a mark that precedes it. */
static void read_rings(struct bulkhead_log_excerpt *excerpt, struct reader *reader)
{
	struct bulkhead_log_cursor *first = &excerpt->first;
	void *text = excerpt + 1;

	excerpt->text_size = read_ring(reader, &text_ring, &first->text, text);
	memset(text + excerpt->text_size, 0, -excerpt->text_size % sizeof(u64));
	excerpt->stamp_count = read_ring(reader, &stamp_ring, &first->stamp, stamps_of(excerpt));
	if (!cell_is_root(reader->cell))
		excerpt->mark_count = read_ring(reader, &mark_ring, &first->mark, reader->marks);
}

int excerpt_read(struct bulkhead_log_excerpt *excerpt, const struct cell *cell)
{
	const struct bulkhead_log_excerpt empty = { .id = excerpt->id, .first = excerpt->first };
	struct reader *reader = kvmalloc(sizeof(*reader), GFP_KERNEL);

	if (!reader)
		return -ENOMEM;
	reader->chunk = kmalloc(CHUNK_SIZE, GFP_KERNEL);
	if (!reader->chunk) {
		kvfree(reader);
		return -ENOMEM;
	}
	reader->cell = cell;
	reader->refused = false;

	*excerpt = empty;
	read_rings(excerpt, reader);
	if (reader->refused)
		*excerpt = empty;
	else if (excerpt->stamp_count || excerpt->mark_count)
		translate(excerpt, reader);
	kfree(reader->chunk);
	kvfree(reader);
	return 0;
}

/* A read beyond the last mark returns how many there have been, and a whole run has two. */
bool excerpt_run_is_open(u32 id)
{
	void *buffer = kmalloc(1, GFP_KERNEL | __GFP_NOFAIL);
	struct hvc hvc = { .args = { id, virt_to_phys(buffer), 1, U64_MAX } };
	bool open = !hypercall(BULKHEAD_HC_CONSOLE_MARKS, &hvc, NULL) && hvc.results[1] % 2;

	kfree(buffer);
	return open;
}
