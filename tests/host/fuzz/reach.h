/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Checks what EL2 reaches for a virtio device, and how much it does in one call. It learns what the
 * guest has posted by watching the loads that EL2 makes, so a descriptor may change at any moment.
 */
#pragma once

#include <fuzz/fuzz.h>
#include <harness/virtio.h>

/* Runs a cell with one device, beside the neighbour. The input picks its board, mode and colors. */
void reach_start(void);
/* The audit, and that the neighbour was never disturbed. */
void reach_end(void);

/*
 * Makes a TAKE or a COMPLETE. `meddle` runs before each of its barriers and copies, and before each
 * load from the guest's memory, whose address it then gets; otherwise it gets 0.
 */
struct verdict checked_data_call(u32 number, const u64 arguments[7],
				 void (*meddle)(guest_t loaded));
/* Use these two for anything that changes what EL2 may reach. */
struct verdict checked_control(u64 operation, const void *bytes, size_t size);
void checked_register_write(u32 offset, u32 value);
/* For `meddle`: a write by the guest, which is not EL2's. */
void meddle_in_ram(guest_t address, const void *bytes, size_t size);

/* Resets the device, starts its driver in the usual way, and tells the back end. */
void reach_restart_driver(u64 features);
void reach_attach(void);
