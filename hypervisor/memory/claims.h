/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The record of who owns each physical address. What nobody has claimed is the
 * root's. Its users take turns.
 */
#ifndef MEMORY_CLAIMS_H
#define MEMORY_CLAIMS_H

#include <bulkhead/descriptor.h>
#include <lib/range.h>
#include <lib/verdict.h>

/* Beside the cells': the hypervisor's memory and UART, the distributor, the rest of the GIC. */
#define FIXED_CLAIMS (3 + BULKHEAD_MAX_REDISTRIBUTOR_REGIONS)

/* Refuses a valid range that somebody has claimed, unless both claims are shared. */
struct verdict claims_check(struct range memory, bool shared);
/* Whether the cells can make so many more. */
bool claims_have_room(size_t count);

void claims_add(struct range memory, unsigned int owner, bool shared);
void claims_drop(unsigned int owner);

unsigned int claims_owner(physical_t address);

#endif
