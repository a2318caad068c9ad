/* SPDX-License-Identifier: BSD-2-Clause */
/* Facts about the running machine. */
#ifndef BULKHEAD_TOOL_MACHINE_H
#define BULKHEAD_TOOL_MACHINE_H

#include <bulkhead/reader.h>

#include "text.h"

/*
 * Checks a sound system descriptor against the /memreserve/ entries of the boot
 * device tree. The kernel forgets those above mem=, so the driver cannot.
 */
bool machine_check_boot_reservations(const struct bulkhead_header *system, const char *path,
				     struct error *error);

#endif
