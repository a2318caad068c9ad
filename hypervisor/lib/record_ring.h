/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A ring of records of one size, in which a new one overwrites the oldest. As with a ring buffer of
 * text, the writer never waits, and a reader takes no lock and keeps its own place.
 */
#pragma once

#include <lib/base.h>

struct record_ring {
	void *slots;
	u32 slot_count; /* one more than it keeps, since the writer may be filling one */
	u32 record_size;
	u64 written; /* how many records have ever been put */
};

#define RECORD_RING(array)                                         \
	{                                                          \
		.slots = (array), .slot_count = ARRAY_SIZE(array), \
		.record_size = sizeof((array)[0])                  \
	}

/* The caller makes sure that there is one writer at a time. */
void record_ring_put(struct record_ring *ring, const void *record);

/*
 * Copies as many records as fit into `size` bytes, from number `*index` on, and returns how many.
 * If that one has been overwritten, `*index` first moves up to the oldest that has not.
 */
size_t record_ring_read(const struct record_ring *ring, u64 *index, u8 *to, size_t size);
