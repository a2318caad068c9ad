/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * EL2's view of memory. It is made of the process's own mappings, which stand for EL2's TLB:
 * a page fault walks EL2's tables, and only a TLBI takes a mapping away.
 */
#pragma once

#include <model/state/machine.h>

void own_tlb_init(void);
/* A view's pages are mapped for one core at a time, so say which is about to run. */
void own_tlb_switch(const struct core *core);
void own_tlb_drop_view(void);
void own_tlb_invalidate(struct range addresses);
/* Ends the run if it holds what the tables no longer say. */
void own_tlb_check(void);
/* Follows ram_restore(), and takes what that returned. */
void own_tlb_restore(bool pages_moved);
