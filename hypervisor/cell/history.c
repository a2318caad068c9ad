/* SPDX-License-Identifier: BSD-2-Clause */
#include <cell/history.h>
#include <drivers/clock.h>

void history_init(struct history *history, struct console *console)
{
	history->marks = (struct record_ring)RECORD_RING(history->mark_slots);
	console->stamps = (struct record_ring)RECORD_RING(history->stamp_slots);
	console->stamp_gap = clock_frequency() * BULKHEAD_STAMP_GAP_US / 1000000;
}

void history_mark(struct history *history, struct console *console, struct bulkhead_run_mark mark)
{
	mark.position = atomic_read(&console->buffer.written);
	mark.time = clock_now();
	record_ring_put(&history->marks, &mark);
	write_once(&console->wants_stamp, true);
}
