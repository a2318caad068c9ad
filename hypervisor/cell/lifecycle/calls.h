/* SPDX-License-Identifier: BSD-2-Clause */
/* The hypercalls by which the root creates, starts, stops and destroys cells. */
#pragma once

#include <lib/config.h>
#include <vdev/call.h>

/* A descriptor while it is checked, under `management`. It is too large for the stack. */
extern struct config candidate;

/* Says whether the cell in the buffer could be created, and changes nothing. */
struct verdict call_cell_check(const struct call *call);
struct verdict call_cell_create(const struct call *call);
/* Each of these four gives an order, which starts a job. */
struct verdict call_cell_start(const struct call *call);
struct verdict call_cell_shut_down(const struct call *call);
struct verdict call_cell_restart(const struct call *call);
struct verdict call_cell_destroy(const struct call *call);
/* Does a bounded piece of the cell's job. */
struct verdict call_cell_advance(const struct call *call);
