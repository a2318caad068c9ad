/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sends a line on the link "beat" in each period: the period's number, and how late it began in
 * microseconds. It never waits for room, so a reader that stalls finds numbers missing.
 *
 *	period=US
 */
#include <inmate.h>
#include <inmate/channel.h>

static void on_tick(struct timer *timer, void *channel)
{
	static uint64_t number;
	uint64_t late_us = timer_to_ns(timer_now() - timer->deadline) / 1000;
	char line[48];

	snprintf(line, sizeof(line), "%lu %lu\n", number++, late_us);
	if (bulkhead_channel_connect(channel) == BULKHEAD_CHANNEL_OK)
		bulkhead_channel_send(channel, line, strlen(line));
}

int main(void)
{
	uint64_t period = timer_from_us(cmdline_int("period", 1000));
	static struct link_channel storage;
	struct bulkhead_channel *channel;
	static struct timer timer;
	static struct link link;

	if (!link_open(&link, "beat") || !(channel = link_open_channel(&storage, &link, !link.id)))
		panic("the link is missing");
	timer_start(&timer, timer_now() + period, period, on_tick, channel);
	irq_wait_until(false);
	return 0;
}
