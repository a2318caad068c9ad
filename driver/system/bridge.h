/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The PCI host bridge on which the root finds its links. EL2 emulates it at addresses where the
 * root has no memory. No device tree lists it, so the driver registers it with Linux.
 */
#ifndef BULKHEAD_DRIVER_SYSTEM_BRIDGE_H
#define BULKHEAD_DRIVER_SYSTEM_BRIDGE_H

#include <bulkhead/ioctl.h>

int bridge_check(const struct bulkhead_header *system, struct bulkhead_refusal *refusal);
/* Whether one of the root's links has this interrupt ID. */
bool bridge_has_irq(u32 id);

/* Once EL2 has the descriptor's links: shows Linux the root's. The first brings the bridge. */
int bridge_add(const struct bulkhead_header *system);

/* These two precede an update, whose descriptor EL2 has checked. */

/* Refuses if Linux is using a link that would go. */
int bridge_check_unused(const struct bulkhead_header *running, const struct bulkhead_header *wanted,
			struct bulkhead_request *request);
/* Takes from Linux the function in each slot that will change. */
void bridge_unplug(const struct bulkhead_header *running, const struct bulkhead_header *wanted);

/* Before EL2 leaves, after which these addresses are plain memory again. */
void bridge_remove(void);

#endif
