/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The scoreboard: a page shared with the root, through which a guest is steered without
 * taking an exit. Each cell has the slot that `slot=N` on its command line names.
 */
#ifndef TESTS_BOARD_H
#define TESTS_BOARD_H

#include "check.h"

/* tests/qemu/guests.sh has the same layout. */
struct slot {
	uint32_t reached; /* by the guest: the last checkpoint */
	uint32_t allowed; /* by the root: the last that it may pass */
	uint32_t value;
	uint32_t reserved;
};

volatile struct slot *board_slot(void);

/* Tells the root that the guest is at its next checkpoint. They count from 1. */
void announce_checkpoint(void);

/* Likewise, and spins until the root lets it go on. */
void checkpoint(void);

/* Maps a region of the cell's by name, and returns its address. */
uintptr_t map_region(const char *name, unsigned int flags);

#endif
