/* SPDX-License-Identifier: BSD-2-Clause */
/* Physical memory, behind one write-back cache that never evicts a line. */
#pragma once

#include <model/state/machine.h>

void ram_init(void);
/* As a core with its caches on sees it, and with them off. Good to the end of the page. */
void *memory_at(physical_t address);
void *memory_uncached_at(physical_t address);
void memory_fill(struct range memory, u8 byte);
void memory_write(physical_t address, const void *bytes, size_t size);

/* Maps a physical page at `page` in this process. */
void ram_map(void *page, physical_t address, bool writable, bool past_cache);

/* A copy of all of it, to go back to once `loaded_image` is as it was. */
struct ram_copy *ram_save(void);
/* Returns whether the pages have moved, which makes every mapping from ram_map() void. */
bool ram_restore(const struct ram_copy *copy);
