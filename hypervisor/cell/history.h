/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When a cell wrote each line of its console, and where in that text each run began and ended. All
 * of it lies apart from the text, so a guest can forge none of it. The marks have a ring of their
 * own, so that no amount of text displaces one.
 */
#pragma once

#include <bulkhead/hypercall.h>
#include <vdev/console.h>

/* The cell's lock guards all but the stamps, which belong to its console. */
struct history {
	struct record_ring marks;
	/* How the present run ends, from the order to stop until its CPUs have halted; else zero. */
	struct bulkhead_run_mark ending;
	struct bulkhead_run_mark mark_slots[BULKHEAD_KEPT_MARKS + 1];
	struct bulkhead_stamp stamp_slots[BULKHEAD_KEPT_STAMPS + 1];
};

/* Also gives the console its ring of stamps. */
void history_init(struct history *history, struct console *console);

/* Adds a mark at the present time, and at the end of the console's text. No vCPU is running. */
void history_mark(struct history *history, struct console *console, struct bulkhead_run_mark mark);
