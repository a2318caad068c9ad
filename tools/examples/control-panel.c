// SPDX-License-Identifier: BSD-2-Clause
/*
 * The Linux side of the inmate control.elf: gives it a set point, and prints its telemetry.
 * When that cell restarts, it gets the set point again.
 */
#include <err.h>
#include <stdlib.h>

#include <bulkhead/endpoint.h>

#include "control.h"

static struct bulkhead_endpoint endpoint;

static long number(const char *text, long least, long most)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < least || value > most)
		errx(2, "\"%s\" is not a whole number from %ld to %ld", text, least, most);
	return value;
}

static void await_event(void)
{
	if (bulkhead_endpoint_wait(&endpoint, -1) < 0 && errno != EINTR)
		err(1, "link %s", CONTROL_LINK);
}

/* Returns how many reports it printed before the connection ended. */
static long print_reports(long most)
{
	long count = 0;

	while (count < most) {
		struct control_telemetry report;
		long length = bulkhead_channel_receive(&endpoint.channel, &report, sizeof(report));

		if (length == BULKHEAD_CHANNEL_CLOSED || length == BULKHEAD_CHANNEL_BROKEN) {
			puts("the controller is gone");
			break;
		}
		if (length == BULKHEAD_CHANNEL_AGAIN)
			await_event();
		if (length != sizeof(report))
			continue;
		printf("period %u: set point %d rpm, speed %.0f rpm, drive %.1f%%, latency %u ns\n",
		       report.period, report.set_point / 1000, report.speed / 1000.0,
		       report.drive / 10.0, report.worst_latency_ns);
		count++;
	}
	return count;
}

int main(int argc, char **argv)
{
	struct control_command command;
	long left;

	if (argc < 2 || argc > 3)
		errx(2, "usage: control-panel RPM [REPORTS]");
	command.set_point = (int32_t)(1000 * number(argv[1], -6000, 6000));
	left = argc > 2 ? number(argv[2], 1, INT32_MAX) : INT32_MAX;
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (bulkhead_endpoint_open(&endpoint, CONTROL_LINK))
		err(1, BULKHEAD_LINK_DEVICE_PREFIX CONTROL_LINK);

	while (left) {
		while (bulkhead_channel_connect(&endpoint.channel))
			await_event();
		/* A new connection's ring is empty, and any other error shows when receiving. */
		bulkhead_channel_send(&endpoint.channel, &command, sizeof(command));
		left -= print_reports(left);
	}
	bulkhead_endpoint_close(&endpoint);
	return 0;
}
