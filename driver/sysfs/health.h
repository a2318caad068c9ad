/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The contents of the files by which a program with no privilege judges how a cell is doing. */
#ifndef BULKHEAD_DRIVER_SYSFS_HEALTH_H
#define BULKHEAD_DRIVER_SYSFS_HEALTH_H

#include "core/cell.h"

ssize_t emit_uptime(char *text, const struct bulkhead_cell_info *info);
ssize_t emit_recent_failures(char *text, const struct bulkhead_cell_info *info);
ssize_t emit_watchdog(char *text, const struct cell *cell);
ssize_t emit_evidence(char *text, const struct cell *cell);
ssize_t emit_dma(char *text, const struct cell *cell);
ssize_t emit_link_ends(char *text, const struct cell *cell);

#endif
