// SPDX-License-Identifier: BSD-2-Clause
#include "formats/guest_tables.h"

#include <stdlib.h>

#include <bulkhead/internal/stage1.h>

/* Tables may point at one another, so even a few of them can make the walk very long. */
#define MAX_ENTRIES_READ (8 * MIB)

struct walk {
	struct guest_map *map;
	const struct guest_memory *memory;
	unsigned int page_shift;
	uint64_t entries_read;
	struct error *error;
};

/* Merges it with the previous mapping if possible, but never across two ranges of RAM. */
static void add_mapping(struct guest_map *map, struct mapping mapping, bool starts_a_range)
{
	struct mapping *last = map->count ? &map->mappings[map->count - 1] : NULL;

	if (last && !starts_a_range && last->virtual + last->size == mapping.virtual &&
	    last->guest + last->size == mapping.guest)
		last->size += mapping.size;
	else if (map->count < ARRAY_SIZE(map->mappings))
		map->mappings[map->count++] = mapping;
	else
		map->incomplete = true;
}

static void add_leaf(struct walk *walk, uint64_t virtual, struct range leaf)
{
	const struct ranges *ram = &walk->memory->ram;

	/* A core file always has the RAM at its guest-physical addresses. */
	if (virtual == leaf.base)
		return;
	for (size_t i = 0; i < ram->count; i++) {
		struct range part = range_overlap(leaf, ram->list[i]);

		if (part.size)
			add_mapping(walk->map,
				    (struct mapping){ virtual + (part.base - leaf.base), part.base,
						      part.size },
				    part.base == ram->list[i].base);
	}
}

static bool is_ram(const struct ranges *ram, struct range wanted)
{
	for (size_t i = 0; i < ram->count; i++) {
		if (range_overlap(wanted, ram->list[i]).size == wanted.size)
			return true;
	}
	return false;
}

/* The table maps `bits` bits of address, from `virtual` on. */
static bool walk_table(struct walk *walk, uint64_t table, uint64_t virtual, unsigned int bits)
{
	unsigned int shift = stage1_entry_shift(bits, walk->page_shift);
	bool is_last_level = shift == walk->page_shift;
	size_t count = BIT(bits - shift);
	uint64_t *entries;
	bool done;

	if (!is_ram(&walk->memory->ram, (struct range){ table, count * sizeof(*entries) }))
		return true;
	walk->entries_read += count;
	walk->map->incomplete |= walk->entries_read > MAX_ENTRIES_READ;
	entries = malloc(count * sizeof(*entries));
	if (!entries)
		return fail(walk->error, "out of memory");
	done = walk->memory->read(walk->memory->context, table, entries, count * sizeof(*entries),
				  walk->error);

	for (size_t i = 0; done && i < count && !walk->map->incomplete; i++) {
		bool has_table_bit = entries[i] & STAGE1_TABLE;
		bool is_leaf = is_last_level ? has_table_bit : !has_table_bit;
		uint64_t start = virtual + (i << shift);

		if (!(entries[i] & STAGE1_VALID))
			continue;
		if (is_leaf)
			add_leaf(walk, start,
				 (struct range){ stage1_output_address(entries[i], shift),
						 BIT(shift) });
		else if (!is_last_level)
			done = walk_table(walk, stage1_output_address(entries[i], walk->page_shift),
					  start, shift);
	}
	free(entries);
	return done;
}

static bool walk_half(struct walk *walk, const struct bulkhead_registers *registers, bool upper)
{
	struct stage1_half half = stage1_half_of(registers, upper);

	if (!half.is_enabled)
		return true;
	if (!stage1_is_walkable(half, STAGE1_ADDRESS_BITS) || registers->tcr_el1 & STAGE1_TCR_DS ||
	    registers->sctlr_el1 & STAGE1_SCTLR_EE) {
		walk->map->incomplete = true;
		return true;
	}
	walk->page_shift = half.page_shift;
	return walk_table(walk, half.table, upper ? -BIT(half.bits) : 0, half.bits);
}

bool guest_map_read(struct guest_map *map, const struct guest_memory *memory,
		    const struct bulkhead_registers *registers, struct error *error)
{
	struct walk walk = { .map = map, .memory = memory, .error = error };

	map->count = 0;
	map->incomplete = false;
	if (!(registers->sctlr_el1 & STAGE1_SCTLR_M))
		return true;
	/* The upper half, which is a kernel's, comes first in case there is no room for both. */
	return walk_half(&walk, registers, true) && walk_half(&walk, registers, false);
}

static bool read_entry(const void *context, uint64_t address, uint64_t *entry)
{
	const struct guest_memory *memory = context;
	struct error unused;

	return memory->read(memory->context, address, entry, sizeof(*entry), &unused);
}

bool guest_translate(const struct guest_memory *memory, const struct bulkhead_registers *registers,
		     uint64_t virtual, uint64_t *guest)
{
	return stage1_translate(registers, virtual, guest, read_entry, memory);
}
