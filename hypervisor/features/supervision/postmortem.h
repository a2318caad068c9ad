/* SPDX-License-Identifier: BSD-2-Clause */
/* The registers and memory of a cell that has stopped, which the root may read until the seal. */
#pragma once

#include <bulkhead/supervision.h>
#include <cell/cell.h>
#include <vdev/call.h>

/* Clears what an earlier owner of the cell's CPUs has left. */
void postmortem_clear(const struct cell *cell);
/* Saves the registers of a guest that is stopping on this vCPU. */
void postmortem_save(struct vcpu *self);
/* Fails unless the cell's CPU of that number has stopped in its latest run. Under its lock. */
bool postmortem_of_this_run(const struct cell *cell, size_t number,
			    struct bulkhead_registers *registers);

/* BULKHEAD_HC_CELL_READ and BULKHEAD_HC_CELL_REGISTERS. */
struct verdict read_memory(const struct call *call);
struct verdict read_registers(const struct call *call);
