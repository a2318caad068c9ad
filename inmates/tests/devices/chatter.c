/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Prints numbered lines, and powers off.
 *
 *	lines=N		how many; by default there is no end
 *	timed		each also has the time since 1970 just before it was printed, in microseconds
 *	pause_us=N	how long it sleeps after every `burst` lines
 *	burst=N
 */
#include <inmate.h>

int main(void)
{
	int64_t lines = cmdline_int("lines", INT64_MAX), burst = cmdline_int("burst", 1);
	int64_t pause_us = cmdline_int("pause_us", 0);
	bool timed = cmdline_has("timed");

	for (int64_t line = 1; line <= lines; line++) {
		if (timed)
			printf("%ld %ld\n", line, clock_realtime_ns(timer_now()) / 1000);
		else
			printf("%ld\n", line);
		if (pause_us && line % burst == 0)
			timer_sleep_us(pause_us);
	}
	return 0;
}
