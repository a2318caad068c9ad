/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The images that a cell boots. The root loads them once, into the donation, and each start copies
 * them from there into the cell's RAM.
 */
#pragma once

#include <cell/step.h>
#include <vdev/call.h>

/* Hypercalls for a stopped cell. The first says where the segments go; the second brings bytes. */
struct verdict cell_plan_load(const struct call *call);
struct verdict cell_load(const struct call *call);
/* Gives the root back the bytes that it has loaded. No guest can reach them, so the cell may run. */
struct verdict cell_read_load(const struct call *call);

step_function copy_images;
