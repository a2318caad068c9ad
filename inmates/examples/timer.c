/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A periodic task, and how late its interrupt arrives.
 *
 *	period=1000	microseconds between ticks
 *	ticks=1000	ticks in each report
 *	reports=5	0 goes on for ever
 */
#include <inmate.h>

struct latency {
	uint64_t count, sum, min, max;
};

static struct latency latency = { .min = UINT64_MAX };

static void on_tick(struct timer *timer, void *context)
{
	uint64_t late = irq_arrival() > timer->deadline ? irq_arrival() - timer->deadline : 0;

	latency.count++;
	latency.sum += late;
	if (late < latency.min)
		latency.min = late;
	if (late > latency.max)
		latency.max = late;
}

static struct latency collect(uint64_t ticks)
{
	struct latency result;

	irq_mask();
	irq_wait_until(latency.count >= ticks);
	result = latency;
	latency = (struct latency){ .min = UINT64_MAX };
	irq_unmask();
	return result;
}

int main(void)
{
	int64_t period = cmdline_int("period", 1000), ticks = cmdline_int("ticks", 1000);
	int64_t reports = cmdline_int("reports", 5);
	static struct timer timer;

	if (period < 1 || ticks < 1 || reports < 0)
		panic("period and ticks must be at least 1, and reports at least 0");

	printf("timer: a tick every %ld us\n", period);
	timer_start(&timer, timer_now() + timer_from_us(period + 1000), timer_from_us(period),
		    on_tick, NULL);

	for (int64_t i = 0; !reports || i < reports; i++) {
		struct latency seen = collect(ticks);

		printf("timer: %lu ticks, latency min %lu ns, mean %lu ns, max %lu ns\n",
		       seen.count, timer_to_ns(seen.min), timer_to_ns(seen.sum) / seen.count,
		       timer_to_ns(seen.max));
	}
	return 0;
}
