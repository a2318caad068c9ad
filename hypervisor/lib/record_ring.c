/* SPDX-License-Identifier: BSD-2-Clause */
#include <lib/record_ring.h>

static u8 *slot_of(const struct record_ring *ring, u64 index)
{
	return (u8 *)ring->slots + index % ring->slot_count * ring->record_size;
}

void record_ring_put(struct record_ring *ring, const void *record)
{
	u64 index = ring->written;

	/* A reader that sees any of this record must also see the count that gives up the old one. */
	dmb(ishst);
	memcpy(slot_of(ring, index), record, ring->record_size);
	atomic_write(&ring->written, index + 1);
}

static u64 oldest_record(const struct record_ring *ring, u64 written)
{
	return written - min(written, ring->slot_count - 1);
}

size_t record_ring_read(const struct record_ring *ring, u64 *index, u8 *to, size_t size)
{
	u64 written = atomic_read(&ring->written);
	u64 start = min(max(*index, oldest_record(ring, written)), written);
	size_t count = min(size / ring->record_size, written - start);
	u64 intact;

	for (size_t i = 0; i < count; i++)
		memcpy(to + i * ring->record_size, slot_of(ring, start + i), ring->record_size);

	/* The records must have been read before the count that says whether they were overwritten. */
	dmb(ishld);
	intact = oldest_record(ring, atomic_read(&ring->written));
	*index = max(start, intact);
	return intact > start ? 0 : count;
}
