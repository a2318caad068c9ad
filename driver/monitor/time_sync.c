// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "monitor/time_sync.h"

#include "core/hypercall.h"

#include <asm/arch_timer.h>
#include <clocksource/arm_arch_timer.h>
#include <linux/math64.h>
#include <linux/mutex.h>
#include <linux/of.h>
#include <linux/timekeeping.h>

#define READINGS 4
/* A smaller difference may be only the error of the reading. */
#define TOLERANCE_US 5

/* What to add to the counter to get each of Linux's clocks, in ticks. */
struct offsets {
	u64 real;
	u64 monotonic;
};

static DEFINE_MUTEX(publishing_lock);
static struct offsets published;

/* As in Linux, the device tree corrects firmware that leaves CNTFRQ_EL0 wrong. */
u32 time_counter_frequency(void)
{
	struct device_node *timer = of_find_compatible_node(NULL, NULL, "arm,armv8-timer");
	u32 frequency = arch_timer_get_cntfrq();

	if (!timer)
		timer = of_find_compatible_node(NULL, NULL, "arm,armv7-timer");
	of_property_read_u32(timer, "clock-frequency", &frequency);
	of_node_put(timer);
	return frequency;
}

/* What to add to the counter to get that time, in ticks. */
static u64 offset_from_counter(ktime_t time, u64 counter, u32 frequency)
{
	return mul_u64_u32_div(ktime_to_ns(time), frequency, NSEC_PER_SEC) - counter;
}

/*
 * Reads the monotonic clock, and the counter at that moment. Firmware can take the CPU even with
 * interrupts masked, so this reads several times and keeps the quickest reading.
 */
static ktime_t read_with_counter(u64 *counter)
{
	u64 quickest = U64_MAX;
	ktime_t time = 0;

	for (int i = 0; i < READINGS; i++) {
		u64 before = arch_timer_read_counter();
		ktime_t now = ktime_get();
		u64 duration = arch_timer_read_counter() - before;

		if (i == 0 || duration < quickest) {
			quickest = duration;
			time = now;
			*counter = before + duration / 2;
		}
	}
	return time;
}

struct time_reference time_reference_now(void)
{
	struct time_reference reference = { .frequency = time_counter_frequency() };

	reference.nanoseconds = ktime_to_ns(read_with_counter(&reference.counter));
	return reference;
}

u64 time_from_counter(const struct time_reference *reference, u64 counter)
{
	u64 ticks_ago = reference->counter - min(counter, reference->counter);
	u64 ago = mul_u64_u32_div(ticks_ago, NSEC_PER_SEC, reference->frequency);

	return reference->nanoseconds - min(ago, reference->nanoseconds);
}

static struct offsets read_offsets(u32 frequency)
{
	u64 counter;
	ktime_t monotonic = read_with_counter(&counter);

	return (struct offsets){
		.real = offset_from_counter(ktime_mono_to_real(monotonic), counter, frequency),
		.monotonic = offset_from_counter(monotonic, counter, frequency),
	};
}

/* The times go as offsets from the counter, so it does not matter how late EL2 gets them. */
void time_publish(void)
{
	struct hvc hvc;

	mutex_lock(&publishing_lock);
	published = read_offsets(time_counter_frequency());
	hvc = (struct hvc){ .args = { published.real, published.monotonic } };
	hypercall(BULKHEAD_HC_SET_TIME, &hvc, NULL);
	mutex_unlock(&publishing_lock);
}

void time_publish_if_moved(void)
{
	u32 frequency = time_counter_frequency();
	s64 tolerance = mul_u64_u32_div(TOLERANCE_US, frequency, USEC_PER_SEC);
	struct offsets now = read_offsets(frequency);
	bool moved;

	mutex_lock(&publishing_lock);
	moved = abs((s64)(now.real - published.real)) > tolerance ||
		abs((s64)(now.monotonic - published.monotonic)) > tolerance;
	mutex_unlock(&publishing_lock);
	if (moved)
		time_publish();
}
