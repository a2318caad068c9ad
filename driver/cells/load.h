/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The ioctl that loads a cell. All the bytes are copied into the kernel before EL2 sees the plan,
 * so a caller that dies or passes a bad address leaves the earlier images in place.
 */
#ifndef BULKHEAD_DRIVER_CELLS_LOAD_H
#define BULKHEAD_DRIVER_CELLS_LOAD_H

#include "core/call.h"

int cell_load(struct call *call);
/* Reads the last load back from EL2, which has the only copy. */
int cell_read_load(struct call *call);

#endif
