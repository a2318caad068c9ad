/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The DMA that an SMMU has denied to a cell's devices, for the log and sysfs. */
#ifndef BULKHEAD_DRIVER_MONITOR_DMA_FAULTS_H
#define BULKHEAD_DRIVER_MONITOR_DMA_FAULTS_H

#include "core/cell.h"

/* Each of these asks EL2, and logs what is new. */
void dma_faults_refresh(struct cell *cell);
/* Whether a refresh has found a new fault in the last few seconds. */
bool dma_faults_are_recent(void);
ssize_t dma_faults_emit_count(char *text, struct cell *cell);
ssize_t dma_faults_emit_list(char *text, struct cell *cell);

#endif
