/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A spare SPI is one that no hardware uses, so that an emulated device or a link can raise it. A
 * device tree shows only which SPIs it does not mention, so the GIC is asked. Under the hypervisor,
 * the root's view of the distributor gives the same answers.
 */
#ifndef BULKHEAD_DRIVER_CHECKS_SPARE_H
#define BULKHEAD_DRIVER_CHECKS_SPARE_H

#include "core/cell.h"

/* For a cell or the root. Only the descriptor's form need have been checked. */
int spare_check(const struct cell *cell, struct bulkhead_request *request);
/* For one interrupt ID. One that is no SPI passes. */
int spare_check_irq(u32 id, struct bulkhead_request *request);

#endif
