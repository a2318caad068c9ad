/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps track of a ring's buffer memory. It gives the lowest room that fits, so the pages ever
 * touched are about as many as were in use at once.
 */
#pragma once

#include "base/util.h"

#define ARENA_UNIT 4096
#define MOST_ARENA_SIZE (64 * MIB)

/* It starts as zeros but for its size, which is a multiple of 64 units. */
struct arena {
	uint32_t size;
	uint64_t used[MOST_ARENA_SIZE / ARENA_UNIT / 64]; /* a bit for each unit */
};

/* The size is not 0. */
bool arena_allocate(struct arena *arena, uint32_t size, uint32_t *offset);
void arena_free(struct arena *arena, uint32_t offset, uint32_t size);
