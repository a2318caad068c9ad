/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Is a file system, the network, the console or a program using a device? Unbinding its driver
 * would then lose data, or wait for that user for ever.
 */
#ifndef BULKHEAD_DRIVER_DEVICES_ACTIVITY_H
#define BULKHEAD_DRIVER_DEVICES_ACTIVITY_H

#include "devices/loan.h"

/* Refuses if any device of the loan is in use, and still is a moment later. */
int activity_check_idle(const struct loan *loan, struct bulkhead_request *request);
/* Refuses if the PCI function of the link with this name is in use. */
int activity_check_link(struct device *function, const char *name,
			struct bulkhead_request *request);

#endif
