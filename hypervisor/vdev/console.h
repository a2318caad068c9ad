/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Text for the root to read: a cell's output, or the log. Each read asks for one event when there
 * is more. So a console that nobody reads posts none, and one that floods posts one for each read.
 */
#pragma once

#include <lib/record_ring.h>
#include <lib/ring_buffer.h>

struct console {
	struct ring_buffer buffer;
	u32 awaited; /* 1 if it has been read since its last event */
	unsigned int cell_id;

	struct record_ring stamps; /* of struct bulkhead_stamp */
	bool wants_stamp; /* the next byte begins a line, or is the first since the stamps were read */
	u64 stamp_gap; /* the least time between two stamps, in ticks */
	u64 stamped_at;
};

/* The rare parts of console_put(). */
void console_stamp(struct console *console);
void console_announce(struct console *console);

/* Writers take turns. */
static inline void console_put(struct console *console, u8 byte)
{
	/* The stamp goes first, so that whoever reads the byte finds it. */
	if (unlikely(read_once(&console->wants_stamp)))
		console_stamp(console);
	if (unlikely(byte == '\n'))
		write_once(&console->wants_stamp, true);
	ring_buffer_put(&console->buffer, byte);
	/*
	 * This counts the byte and then reads the flag, and a reader does the reverse. All four
	 * accesses are sequentially consistent, so the reader gets either the byte or an event.
	 */
	if (unlikely(atomic_read(&console->awaited)))
		console_announce(console);
}

/* Both are as ring_buffer_read(). */
size_t console_read(struct console *console, u64 *position, u8 *to, size_t size);
size_t console_read_log(u64 *position, u8 *to, size_t size);

/* As record_ring_read(). The rest of an unfinished line, such as a prompt, then gets its own time. */
size_t console_read_stamps(struct console *console, u64 *index, u8 *to, size_t size);
