/* SPDX-License-Identifier: BSD-2-Clause */
/* The devices of vdev/table.c through a cell's life, and the hypercalls that serve them. */
#pragma once

#include <cell/cell.h>
#include <cell/needs.h>
#include <vdev/call.h>
#include <vdev/vdev.h>

/* Checks the addresses and interrupts of a descriptor's devices against the cell's others. */
struct verdict devices_admit(const struct config *config, struct needs *needs);
/* Put a device, or each of the table's, on the bus of a new cell, if the cell has it. */
void device_attach(struct cell *cell, const struct vdev *vdev);
void devices_attach(struct cell *cell);

/* Steps of a job. They also cover the cell's GIC and its links. */
step_function reset_devices, remove_devices;

/* Hypercalls. */
struct verdict devices_console_output(const struct call *call);
struct verdict devices_console_stamps(const struct call *call);
struct verdict devices_console_marks(const struct call *call);
struct verdict devices_console_input(const struct call *call);
struct verdict devices_set_time(const struct call *call);
struct verdict devices_get_time(const struct call *call);
struct verdict devices_press_power_key(const struct call *call);
