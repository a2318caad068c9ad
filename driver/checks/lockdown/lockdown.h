/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Under kernel lockdown the superuser must not read or change the kernel, so a descriptor is not to
 * be trusted. EL2 checks that it is consistent; this checks that nothing in it gets around stage 2.
 * Only the live device tree is believed. Stopping the machine stays possible, as it is without
 * Bulkhead.
 */
#ifndef BULKHEAD_DRIVER_CHECKS_LOCKDOWN_LOCKDOWN_H
#define BULKHEAD_DRIVER_CHECKS_LOCKDOWN_LOCKDOWN_H

#include "core/cell.h"

/* After ram_check(), and before anything has been written. */
int lockdown_check_system(const struct cell *root, unsigned long to_take,
			  struct bulkhead_request *request);
/* For a descriptor that differs from the running system's only in its links and notes. */
int lockdown_check_update(const struct cell *update, struct bulkhead_request *request);
/* Once EL2 has found no fault with the descriptor, and the loan has been planned. */
int lockdown_check_cell(const struct cell *cell, struct bulkhead_request *request);
/* Before a cell's memory is read. */
int lockdown_check_dump(const struct cell *cell, struct bulkhead_refusal *refusal);

#endif
