/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The logs that the log's daemon reads. EL2 scrubs a console with its cell, so the driver keeps a
 * copy until the daemon has had it. No destroy then has to wait for the daemon, or needs it alive.
 */
#ifndef BULKHEAD_DRIVER_MONITOR_LOGS_H
#define BULKHEAD_DRIVER_MONITOR_LOGS_H

#include "core/cell.h"

int logs_list(struct call *call);
int logs_read(struct call *call);

/* Ends the log of a cell that is about to leave the list, and keeps what EL2 has of it. */
void logs_keep(struct cell *cell);
void logs_exit(void);

#endif
