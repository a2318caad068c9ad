/* SPDX-License-Identifier: BSD-2-Clause */
/* Refusals in words. Nothing here does I/O. */
#ifndef BULKHEAD_TOOL_REFUSAL_H
#define BULKHEAD_TOOL_REFUSAL_H

#include <bulkhead/ioctl.h>

#include "text.h"

/*
 * Sets the error to "SUBJECT: cause; remedy", and returns false. `system` is the
 * system descriptor that was refused, if one was and its form is sound.
 */
bool explain_refusal(const struct bulkhead_refusal *refusal, const char *subject,
		     const struct bulkhead_header *system, struct error *error);

#endif
