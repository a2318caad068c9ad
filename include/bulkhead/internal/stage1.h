/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The VMSAv8-64 stage-1 walk, for all three granules and guest-physical addresses of up to 48 bits.
 * EL2 and the tool follow a guest's tables with it, and trust neither them nor the registers.
 */
#ifndef BULKHEAD_INTERNAL_STAGE1_H
#define BULKHEAD_INTERNAL_STAGE1_H

#include <bulkhead/supervision.h>
#include <stdbool.h>

#define STAGE1_BIT(number) ((uint64_t)1 << (number))

#define STAGE1_SCTLR_M STAGE1_BIT(0)
#define STAGE1_SCTLR_EE STAGE1_BIT(25)
#define STAGE1_TCR_TBI0 STAGE1_BIT(37) /* TBI1 follows it */
#define STAGE1_TCR_DS STAGE1_BIT(59)
/* These fields are for TTBR0. Those for TTBR1 lie STAGE1_TCR_TTBR1_SHIFT bits higher. */
#define STAGE1_TCR_T0SZ(tcr) ((tcr)&0x3f)
#define STAGE1_TCR_EPD0 STAGE1_BIT(7)
#define STAGE1_TCR_TG0(tcr) ((tcr) >> 14 & 3)
#define STAGE1_TCR_TTBR1_SHIFT 16
#define STAGE1_TTBR_BADDR (STAGE1_BIT(48) - 2)

#define STAGE1_VALID STAGE1_BIT(0)
#define STAGE1_TABLE STAGE1_BIT(1) /* at the last level: a page */
#define STAGE1_ENTRY_SIZE_SHIFT 3
#define STAGE1_ADDRESS_BITS 48
#define STAGE1_MOST_VIRTUAL_BITS 52
#define STAGE1_UPPER_HALF STAGE1_BIT(55)
#define STAGE1_TAG ((uint64_t)0xff << 56)

/* One half of the virtual address space: that of TTBR0 or that of TTBR1. */
struct stage1_half {
	bool is_enabled;
	uint64_t table;
	unsigned int bits; /* of its addresses */
	unsigned int page_shift; /* 0 if the granule is a reserved one */
};

/* Reads the entry at a guest-physical address. It fails if that is not the guest's memory. */
typedef bool stage1_reader(const void *context, uint64_t address, uint64_t *entry);

static inline struct stage1_half stage1_half_of(const struct bulkhead_registers *registers,
						bool upper)
{
	/* TG0 and TG1 encode the granules differently. */
	static const uint8_t tg0_shifts[] = { 12, 16, 14, 0 };
	static const uint8_t tg1_shifts[] = { 0, 14, 12, 16 };
	uint64_t tcr = registers->tcr_el1 >> (upper ? STAGE1_TCR_TTBR1_SHIFT : 0);

	return (struct stage1_half){
		.is_enabled = !(tcr & STAGE1_TCR_EPD0),
		.table = (upper ? registers->ttbr1_el1 : registers->ttbr0_el1) & STAGE1_TTBR_BADDR,
		.bits = 64 - STAGE1_TCR_T0SZ(tcr),
		.page_shift = (upper ? tg1_shifts : tg0_shifts)[STAGE1_TCR_TG0(tcr)],
	};
}

static inline bool stage1_is_walkable(struct stage1_half half, unsigned int most_bits)
{
	return half.page_shift && half.bits > half.page_shift && half.bits <= most_bits;
}

static inline uint64_t stage1_output_address(uint64_t entry, unsigned int shift)
{
	return entry & (STAGE1_BIT(STAGE1_ADDRESS_BITS) - STAGE1_BIT(shift));
}

/* For a table that maps `bits` bits of address: how many bits each of its entries maps. */
static inline unsigned int stage1_entry_shift(unsigned int bits, unsigned int page_shift)
{
	unsigned int bits_per_level = page_shift - STAGE1_ENTRY_SIZE_SHIFT;
	unsigned int levels_below = (bits - page_shift - 1) / bits_per_level;

	return page_shift + levels_below * bits_per_level;
}

/* Reads at most five entries. Fails if the tables do not map the address, or cannot be read. */
static inline bool stage1_translate(const struct bulkhead_registers *registers, uint64_t virtual,
				    uint64_t *guest, stage1_reader *read, const void *context)
{
	bool upper = virtual & STAGE1_UPPER_HALF;
	struct stage1_half half = stage1_half_of(registers, upper);
	uint64_t ignored = registers->tcr_el1 & (STAGE1_TCR_TBI0 << upper) ? STAGE1_TAG : 0;
	uint64_t table = half.table;
	unsigned int bits = half.bits, page_shift = half.page_shift;

	*guest = virtual;
	if (!(registers->sctlr_el1 & STAGE1_SCTLR_M))
		return true;
	if (!half.is_enabled || !stage1_is_walkable(half, STAGE1_MOST_VIRTUAL_BITS))
		return false;
	/* The bits above the translated ones are all 0 in the lower half, and 1 in the upper. */
	if (((upper ? ~virtual : virtual) & ~ignored) >> bits)
		return false;
	for (;;) {
		unsigned int shift = stage1_entry_shift(bits, page_shift);
		uint64_t entry, index = (virtual & (STAGE1_BIT(bits) - 1)) >> shift;

		if (!read(context, table + index * sizeof(entry), &entry))
			return false;
		if (registers->sctlr_el1 & STAGE1_SCTLR_EE)
			entry = __builtin_bswap64(entry);
		if (!(entry & STAGE1_VALID))
			return false;
		if (shift == page_shift || !(entry & STAGE1_TABLE)) {
			*guest = stage1_output_address(entry, shift) |
				 (virtual & (STAGE1_BIT(shift) - 1));
			/* The last level has no blocks. */
			return shift != page_shift || entry & STAGE1_TABLE;
		}
		table = stage1_output_address(entry, page_shift);
		bits = shift;
	}
}

#endif
