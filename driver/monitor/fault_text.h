/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A cell's fault as a sentence, for the log, sysfs and uevents. */
#ifndef BULKHEAD_DRIVER_MONITOR_FAULT_TEXT_H
#define BULKHEAD_DRIVER_MONITOR_FAULT_TEXT_H

#include "core/cell.h"

#define OWNER_TEXT_SIZE 64

/* Both take the system counter at the fault, since the IDs of cells are reused. */
void describe_fault(char text[FAULT_TEXT_SIZE], const struct cell *cell,
		    const struct bulkhead_fault *fault, u64 time);
/* A clause that says whose an address is that the cell has no mapping for. */
void describe_owner(char text[OWNER_TEXT_SIZE], const struct cell *cell, u32 owner, u64 time);

#endif
