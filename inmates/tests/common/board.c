/* SPDX-License-Identifier: BSD-2-Clause */
#include "board.h"

uintptr_t map_region(const char *name, unsigned int flags)
{
	uint64_t address, size;

	if (!dt_reg(dt_find_region(name), 0, &address, &size) || !memory_map(address, size, flags))
		panic("cannot map the region '%s'", name);
	return address;
}

volatile struct slot *board_slot(void)
{
	static struct slot *slot;

	/* Uncached, as the root maps it through /dev/mem. */
	if (!slot)
		slot = (struct slot *)map_region("board", MAP_UNCACHED) + cmdline_int("slot", 0);
	return slot;
}

void announce_checkpoint(void)
{
	dsb(sy);
	board_slot()->reached++;
	dsb(sy);
}

void checkpoint(void)
{
	const volatile struct slot *slot = board_slot();

	announce_checkpoint();
	while (slot->allowed < slot->reached)
		cpu_relax();
	dsb(sy);
}
