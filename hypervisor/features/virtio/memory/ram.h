/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The memory that a cell's devices may use: its private RAM, with the rights that the guest has.
 * Links, shared regions and registers are not in it. It does not change while the cell exists.
 */
#pragma once

#include <bulkhead/colors.h>
#include <lib/config.h>

/*
 * Where a byte lies. It is a physical address or, with RAM_COLORED, the number of bytes of the
 * cell's colors that lie below that. Either way, a region's bytes have consecutive positions.
 */
typedef u64 position_t;

#define RAM_COLORED BIT(63)

struct ram_region {
	struct ipa_range guest;
	position_t start;
	u32 rights; /* BULKHEAD_REGION flags */
};

struct cell_ram {
	/* Up to one whose size is 0. The first is the main RAM, which has every right. */
	struct ram_region regions[BULKHEAD_MAX_REGIONS + 1];
	/* Which of each BULKHEAD_MAX_COLORS pages have the cell's colors, in rising order. */
	u32 color_count;
	u8 colors[BULKHEAD_MAX_COLORS];
};

/* As much of a guest's range as lies in one region. */
struct ram_run {
	position_t start;
	u64 size;
};

void ram_describe(struct cell_ram *ram, const struct config *config);

/* The size is 0 unless the range's first byte is in RAM that has the right. */
static ALWAYS_INLINE struct ram_run ram_find(const struct cell_ram *ram, struct ipa_range guest,
					     u32 right)
{
	for (const struct ram_region *region = ram->regions; region->guest.size; region++) {
		u64 offset = ipa_range_offset(region->guest, guest.base);

		if (offset < region->guest.size && region->rights & right)
			return (struct ram_run){ region->start + offset,
						 min(guest.size, region->guest.size - offset) };
	}
	return (struct ram_run){ 0 };
}

/* The usual case, in fewer steps: whether a range of under 4 GiB lies in the main RAM, and where. */
static ALWAYS_INLINE bool ram_main_has(const struct cell_ram *ram, struct ipa_range guest,
				       position_t *start)
{
	const struct ram_region *main = &ram->regions[0];
	u64 offset = ipa_range_offset(main->guest, guest.base);

	*start = main->start + offset;
	return likely(offset < main->guest.size) && likely(offset + guest.size <= main->guest.size);
}

/* The page at a position that is page-aligned. */
static ALWAYS_INLINE paddr_t ram_page(const struct cell_ram *ram, position_t position)
{
	u64 number = (position & ~RAM_COLORED) >> PAGE_SHIFT;

	if (likely(!(position & RAM_COLORED)))
		return to_pa(position);
	number = number / ram->color_count * BULKHEAD_MAX_COLORS +
		 ram->colors[number % ram->color_count];
	return to_pa(number << PAGE_SHIFT);
}
