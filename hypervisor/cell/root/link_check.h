/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether the links of a system descriptor can take the place of those that the system has. */
#pragma once

#include <lib/config.h>

#define ROOT_BRIDGE_SIZE (BULKHEAD_ECAM_SIZE + BULKHEAD_PCI_WINDOW_SIZE)

/* What the new links need together. */
struct link_needs {
	size_t pages; /* of the hypervisor's */
	bool bridge; /* the root is a peer of some link */
};

/* It changes nothing. It disregards the cells that have a BULKHEAD_CELL_BIT in `leaving`. */
struct verdict links_check(const struct config *system, u64 leaving, struct link_needs *needs);

/* The entries of the table of links that a descriptor leaves as they are, with a bit for each. */
u32 links_kept_by(const struct config *system);
