/* SPDX-License-Identifier: BSD-2-Clause */
/* How long interrupts take to arrive, and what they cost. docs/performance.md has the method. */
#include "common/device.h"
#include "common/rig.h"

#define TIMER_LEAD_US 20
#define PRIORITY_STEP 0x10
#define URGENT_PRIORITY 0x10
#define LESSER_LEVELS ((IRQ_PRIORITY_LOWEST - URGENT_PRIORITY) / PRIORITY_STEP)

/* From a handler to the sample that waits for it. */
static volatile uint64_t result;
static volatile bool served;

static void report(uint64_t value)
{
	result = value;
	dmb(ishst);
	served = true;
}

static void expect_interrupt(void)
{
	served = false;
	dsb(ishst);
}

static uint64_t await_busy(void)
{
	while (!served)
		cpu_relax();
	dmb(ishld);
	return result;
}

static uint64_t await_idle(void)
{
	irq_wait_until(served);
	return result;
}

/* The virtual timer. */

static uint64_t timer_lead;

static uint64_t arm_timer(void)
{
	uint64_t deadline;

	expect_interrupt();
	deadline = timer_now() + timer_lead;
	sysreg_write(cntv_cval_el0, deadline);
	sysreg_write(cntv_ctl_el0, CNTV_CTL_ENABLE);
	isb();
	return deadline;
}

/* Acknowledges the timer's interrupt and lowers its line. Returns false if it was spurious. */
static inline bool take_timer(uint32_t *iar)
{
	*iar = gic_acknowledge();
	if (gic_id(*iar) >= IRQ_LIMIT)
		return false;
	sysreg_write(cntv_ctl_el0, 0);
	isb();
	return true;
}

static void on_timer(uint64_t arrival)
{
	uint32_t iar;

	if (take_timer(&iar)) {
		gic_eoi(iar);
		report(arrival);
	}
}

static uint64_t timed_eoi(uint64_t iar)
{
	if (gic.version == 2)
		return timed_write32(gic.cpu_interface + GICC_EOIR, iar);
	return TIMED("msr icc_eoir1_el1, %[iar]", [iar] "r"(iar));
}

static void on_timer_timing_eoi(uint64_t arrival)
{
	uint32_t iar;

	if (take_timer(&iar))
		report(timed_eoi(iar));
}

static void on_timer_timing_deactivation(uint64_t arrival)
{
	uint32_t iar;

	if (!take_timer(&iar))
		return;
	gic_eoi(iar);
	if (gic.version == 2)
		report(timed_write32(gic.cpu_interface + GICC_DIR, iar));
	else
		report(TIMED("msr icc_dir_el1, %[iar]", [iar] "r"((uint64_t)iar)));
}

static uint64_t sample_timer_busy(void)
{
	uint64_t deadline = arm_timer();

	/* An emulator that runs one CPU at a time is slow to yield, and has no need to here. */
	while (!served)
		continue;
	return ticks_between(deadline, result);
}

static uint64_t sample_timer_idle(void)
{
	uint64_t deadline = arm_timer();

	return ticks_between(deadline, await_idle());
}

static uint64_t sample_timer_whole(void)
{
	uint64_t deadline = arm_timer();

	while (!served)
		continue;
	return ticks_between(deadline, timer_now());
}

static uint64_t sample_in_timer_handler(void)
{
	arm_timer();
	return await_idle();
}

static void measure_timer(void)
{
	unsigned int irq = timer_irq(TIMER_VIRTUAL);

	timer_lead = timer_from_us(TIMER_LEAD_US);
	irq_set_priority(irq, IRQ_PRIORITY_DEFAULT);
	irq_enable(irq);

	bench_handler = on_timer;
	measure("timer_busy", sample_timer_busy);
	measure("timer_idle", sample_timer_idle);
	measure("timer_whole", sample_timer_whole);
	bench_handler = on_timer_timing_eoi;
	measure("complete", sample_in_timer_handler);
	bench_handler = on_timer_timing_deactivation;
	gic_set_eoi_mode(true);
	measure("deactivate", sample_in_timer_handler);
	gic_set_eoi_mode(false);
}

/* Interrupts that this CPU raises and its partner takes. */

static void measure_at_partner(const char *name, uint64_t (*sample)(void), void (*waiting)(void),
			       unsigned int first_spi, unsigned int spi_count)
{
	if (cpu_count() <= PARTNER_CPU) {
		measure_skip(name, NO_PARTNER);
		return;
	}
	partner_start(waiting);
	for (unsigned int i = 0; i < spi_count; i++)
		irq_set_cpu(first_spi + i, PARTNER_CPU);
	measure(name, sample);
	partner_stop();
}

static void on_ipi(uint64_t arrival)
{
	uint32_t iar = gic_acknowledge();

	if (gic_id(iar) < IRQ_LIMIT) {
		gic_eoi(iar);
		report(arrival);
	}
}

static uint64_t sample_ipi(void)
{
	uint64_t value = gic_sgi_value(PARTNER_CPU, PARTNER_SGI), start;

	settle();
	expect_interrupt();
	start = stamp_and_send(value);
	return ticks_between(start, await_busy());
}

static void measure_ipis(void)
{
	bench_handler = on_ipi;
	measure_at_partner("ipi_busy", sample_ipi, partner_spin, 0, 0);
	measure_at_partner("ipi_idle", sample_ipi, partner_sleep, 0, 0);
}

static struct device device;

static void on_device(uint64_t arrival)
{
	uint32_t iar = gic_acknowledge();

	if (gic_id(iar) >= IRQ_LIMIT)
		return;
	mmio_write32(device.lower.address, device.lower.value);
	dsb(st);
	gic_eoi(iar);
	report(arrival);
}

static uint64_t sample_device(void)
{
	uint64_t start;

	settle();
	expect_interrupt();
	start = stamp_and_write(device.raise.address, device.raise.value);
	return ticks_between(start, await_busy());
}

static void measure_device(void)
{
	if (!device_find(&device)) {
		measure_skip("device_busy", NO_DEVICE);
		measure_skip("device_idle", NO_DEVICE);
		return;
	}
	bench_handler = on_device;
	irq_set_trigger(device.irq, IRQ_LEVEL);
	irq_set_priority(device.irq, IRQ_PRIORITY_DEFAULT);
	irq_set_cpu(device.irq, cpu_id());
	irq_enable(device.irq);
	measure("device_busy", sample_device);
	measure_at_partner("device_idle", sample_device, partner_sleep, device.irq, 1);
	irq_disable(device.irq);
}

/* SPIs pended by one write: the most urgent alone, or it and 15 others. */

enum moment {
	BEFORE_WRITE,
	AFTER_WRITE,
	URGENT_EOI,
	LAST_EOI,
	MOMENTS
};

static const struct burst {
	const char *name;
	unsigned int size;
	enum moment from, to;
} bursts[] = {
	{ "burst_lone", 1, BEFORE_WRITE, URGENT_EOI },
	{ "burst_urgent", SPARE_SPIS, BEFORE_WRITE, URGENT_EOI },
	{ "burst_all", SPARE_SPIS, BEFORE_WRITE, LAST_EOI },
	{ "burst_lone_receiver", 1, AFTER_WRITE, URGENT_EOI },
	{ "burst_urgent_receiver", SPARE_SPIS, AFTER_WRITE, URGENT_EOI },
};

static const struct burst *burst;
static unsigned int urgent_spi;
static volatile unsigned int outstanding;
static volatile uint64_t moments[MOMENTS];

static void on_burst(uint64_t arrival)
{
	uint32_t iar = gic_acknowledge();
	uint64_t now;

	if (gic_id(iar) >= IRQ_LIMIT)
		return;
	now = timer_now();
	gic_eoi(iar);
	if (gic_id(iar) == urgent_spi)
		moments[URGENT_EOI] = now;
	if (!--outstanding)
		report(now);
}

static uint64_t sample_burst(void)
{
	uintptr_t pend = bank_word(urgent_spi, GICD_ISPENDR);
	uint32_t bits = ((1U << burst->size) - 1) << (urgent_spi + 1 - burst->size) % 32;

	settle();
	outstanding = burst->size;
	expect_interrupt();
	moments[BEFORE_WRITE] = timer_now();
	mmio_write32(pend, bits);
	moments[AFTER_WRITE] = timer_now();
	moments[LAST_EOI] = await_busy();
	return ticks_between(moments[burst->from], moments[burst->to]);
}

static void measure_bursts(void)
{
	unsigned int first = spare_spis();

	/* The last, so that delivery in the order of IDs does not pass for that of priorities. */
	urgent_spi = first + SPARE_SPIS - 1;
	for (unsigned int i = 0; first && i < SPARE_SPIS; i++)
		irq_set_priority(first + i,
				 first + i == urgent_spi ?
					 URGENT_PRIORITY :
					 IRQ_PRIORITY_LOWEST - i % LESSER_LEVELS * PRIORITY_STEP);

	bench_handler = on_burst;
	for (burst = bursts; burst < bursts + ARRAY_SIZE(bursts); burst++) {
		if (first)
			measure_at_partner(burst->name, sample_burst, partner_spin, first,
					   SPARE_SPIS);
		else
			measure_skip(burst->name, NO_SPARE_SPIS);
	}
}

int main(void)
{
	measure_begin();
	exception_set_vectors(bench_vectors);
	measure_timer();
	measure_device();
	measure_ipis();
	measure_bursts();
	return measure_end();
}
