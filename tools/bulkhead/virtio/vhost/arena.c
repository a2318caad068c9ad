// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/vhost/arena.h"

#define WORD_BITS 64

static uint32_t units_for(uint32_t size)
{
	return (uint32_t)(align_up(size, ARENA_UNIT) / ARENA_UNIT);
}

/* Returns the first unit from `unit` on that is used, or is free; or `end` if none is before it. */
static uint32_t find(const struct arena *arena, uint32_t unit, uint32_t end, bool used)
{
	while (unit < end) {
		const uint64_t word = arena->used[unit / WORD_BITS];
		const uint64_t matches = (used ? word : ~word) >> unit % WORD_BITS;

		if (matches)
			return (uint32_t)min_u64(unit + (uint32_t)__builtin_ctzll(matches), end);
		unit += WORD_BITS - unit % WORD_BITS;
	}
	return end;
}

static void flip(struct arena *arena, uint32_t first, uint32_t count)
{
	for (uint32_t unit = first; unit < first + count; unit++)
		arena->used[unit / WORD_BITS] ^= BIT(unit % WORD_BITS);
}

bool arena_allocate(struct arena *arena, uint32_t size, uint32_t *offset)
{
	const uint32_t total = arena->size / ARENA_UNIT, count = units_for(size);

	for (uint32_t first = find(arena, 0, total, false); count <= total - first;) {
		const uint32_t obstacle = find(arena, first, first + count, true);

		if (obstacle == first + count) {
			flip(arena, first, count);
			*offset = first * ARENA_UNIT;
			return true;
		}
		first = find(arena, obstacle, total, false);
	}
	return false;
}

void arena_free(struct arena *arena, uint32_t offset, uint32_t size)
{
	flip(arena, offset / ARENA_UNIT, units_for(size));
}
