/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading a console from EL2 together with its times and marks. */
#ifndef BULKHEAD_DRIVER_MONITOR_EXCERPT_H
#define BULKHEAD_DRIVER_MONITOR_EXCERPT_H

#include "core/cell.h"

/*
 * Fills in an excerpt, which has BULKHEAD_MAX_EXCERPT_SIZE bytes, from its `first` on. It is empty
 * while EL2 has no console for the cell. Fails only for lack of memory.
 */
int excerpt_read(struct bulkhead_log_excerpt *excerpt, const struct cell *cell);
/* With all that follows its header. */
size_t excerpt_size(const struct bulkhead_log_excerpt *excerpt);

/* Whether the cell of that ID has a run whose end is not yet marked. */
bool excerpt_run_is_open(u32 id);

#endif
