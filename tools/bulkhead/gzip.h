/* SPDX-License-Identifier: BSD-2-Clause */
/* Unpacking gzip files (RFC 1951 and 1952). Any bytes are safe, and nothing does I/O. */
#ifndef BULKHEAD_TOOL_GZIP_H
#define BULKHEAD_TOOL_GZIP_H

#include "text.h"

bool is_gzip(struct bytes file);

/* Returns the first member's content, from malloc, or NULL. `name` is for messages. */
uint8_t *gzip_unpack(struct bytes file, size_t *size, const char *name, struct error *error);

#endif
