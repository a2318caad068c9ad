/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Computes for rounds=N, then takes ticks=N timer interrupts without sleeping. Nothing else
 * depends on the two numbers, so the exits of two runs differ by what the extra work caused.
 */
#include "common/rig.h"

#define PERIOD_US 1

static uint64_t period;
static volatile int64_t remaining;

static void on_timer(uint64_t arrival)
{
	uint32_t iar = gic_acknowledge();

	if (gic_id(iar) >= IRQ_LIMIT)
		return;
	if (--remaining)
		sysreg_write(cntv_cval_el0, timer_now() + period);
	else
		sysreg_write(cntv_ctl_el0, 0);
	isb();
	gic_eoi(iar);
}

int main(void)
{
	unsigned int irq = timer_irq(TIMER_VIRTUAL);

	for (volatile int64_t round = cmdline_int("rounds", 0); round > 0; round--)
		continue;

	period = timer_from_us(PERIOD_US);
	remaining = cmdline_int("ticks", 0);
	bench_handler = on_timer;
	exception_set_vectors(bench_vectors);
	irq_set_priority(irq, IRQ_PRIORITY_DEFAULT);
	irq_enable(irq);
	if (remaining > 0) {
		sysreg_write(cntv_cval_el0, timer_now() + period);
		sysreg_write(cntv_ctl_el0, CNTV_CTL_ENABLE);
	}
	while (remaining > 0)
		continue;
	puts("bench done");
	return 0;
}
