/* SPDX-License-Identifier: BSD-2-Clause */
/* Ending a cell or the system. It is no failure if another command has done so already. */
#pragma once

#include "base/error.h"

/* Each asks the cell first, unless `flags` have BULKHEAD_FLAG_FORCE. */
bool ensure_stopped(const char *name, uint32_t flags, struct error *error);
bool ensure_destroyed(const char *name, uint32_t flags, struct error *error);

/* This also ends the log's daemon. */
bool ensure_disabled(struct error *error);
