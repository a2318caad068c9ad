/* SPDX-License-Identifier: BSD-2-Clause */
/* Copying the stacks of a guest that has stopped. */
#pragma once

#include <bulkhead/supervision.h>
#include <cell/cell.h>

/*
 * Fills in the pages of evidence whose CPUs are filled in already. There is room for `room` pages
 * after its first. It uses the CPU's second window, and does a bounded amount of work.
 */
void stacks_copy(struct cpu *self, const struct cell *cell, struct bulkhead_evidence *evidence,
		 size_t room);
