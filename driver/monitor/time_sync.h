/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Telling EL2 the root's time, which cells can ask for and their real-time clocks show. */
#ifndef BULKHEAD_DRIVER_MONITOR_TIME_SYNC_H
#define BULKHEAD_DRIVER_MONITOR_TIME_SYNC_H

#include <linux/types.h>

/* Of the system counter, in Hz. */
u32 time_counter_frequency(void);

/* One moment on both the system counter and CLOCK_MONOTONIC. */
struct time_reference {
	u64 counter;
	u64 nanoseconds;
	u32 frequency;
};

struct time_reference time_reference_now(void);
/* CLOCK_MONOTONIC, in nanoseconds, at an earlier reading of the counter. */
u64 time_from_counter(const struct time_reference *reference, u64 counter);

void time_publish(void);
/* Makes no hypercall unless Linux's clocks have moved against the counter since the last time. */
void time_publish_if_moved(void);

#endif
