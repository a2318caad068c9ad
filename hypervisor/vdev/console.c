// SPDX-License-Identifier: BSD-2-Clause
#include <drivers/clock.h>
#include <lib/log.h>
#include <vdev/console.h>
#include <vdev/events.h>

OUT_OF_LINE void console_stamp(struct console *console)
{
	struct bulkhead_stamp stamp = { console->buffer.written, clock_now() };

	write_once(&console->wants_stamp, false);
	/* A burst of lines shares stamps, so that the ring lasts until the root next reads it. */
	if (console->stamps.written && stamp.time - console->stamped_at < console->stamp_gap)
		return;
	console->stamped_at = stamp.time;
	record_ring_put(&console->stamps, &stamp);
}

OUT_OF_LINE void console_announce(struct console *console)
{
	atomic_write(&console->awaited, false);
	event_post(BULKHEAD_EVENT_CONSOLE, console->cell_id);
}

size_t console_read(struct console *console, u64 *position, u8 *to, size_t size)
{
	atomic_write(&console->awaited, true);
	return ring_buffer_read(&console->buffer, position, to, size);
}

size_t console_read_stamps(struct console *console, u64 *index, u8 *to, size_t size)
{
	write_once(&console->wants_stamp, true);
	return record_ring_read(&console->stamps, index, to, size);
}

static void announce_log(void)
{
	event_post(BULKHEAD_EVENT_CONSOLE, BULKHEAD_ROOT_ID);
}

size_t console_read_log(u64 *position, u8 *to, size_t size)
{
	atomic_write(&log_waiter, announce_log);
	return ring_buffer_read(&log_buffer, position, to, size);
}
