/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The requests for what EL2 has kept of a cell's failures. Neither waits for a command. */
#ifndef BULKHEAD_DRIVER_CELLS_EVIDENCE_H
#define BULKHEAD_DRIVER_CELLS_EVIDENCE_H

#include "core/call.h"

int cell_list_evidence(struct call *call);
int cell_read_evidence(struct call *call);

#endif
