/* SPDX-License-Identifier: BSD-2-Clause */
/* The registers and stacks of a cell's failures, which outlive its restart. */
#pragma once

#include <cell/cell.h>
#include <vdev/call.h>

void evidence_create(const struct cell *cell);
/*
 * Keeps the evidence of the cell's latest failure, unless it has done so. The cell's CPUs have
 * halted, and the caller holds the job's lock. It uses both windows.
 */
void evidence_keep(struct cpu *self, struct cell *cell);

/* BULKHEAD_HC_EVIDENCE_LIST and BULKHEAD_HC_EVIDENCE_READ. */
struct verdict evidence_list(const struct call *call);
struct verdict evidence_read(const struct call *call);
