// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "monitor/events.h"

#include "compat.h"
#include "board/gic.h"
#include "core/event_count.h"
#include "monitor/watch.h"
#include "virtio/port.h"

#include <linux/arm-smccc.h>
#include <linux/cpuhotplug.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/irqdomain.h>
#include <linux/percpu.h>
#include <linux/ratelimit.h>
#include <linux/workqueue.h>

#include <bulkhead/events.h>

/* Drivers of firmware, which may be loaded later, tend to take the lowest or the highest. */
#define PREFERRED_SGI 12
#define SGI_CHOICES (BULKHEAD_LAST_EVENT_SGI - BULKHEAD_FIRST_EVENT_SGI + 1)

/*
 * A virtio back end is woken straight from the interrupt. It sets the rate of its own events, since
 * EL2 posts the next only when it has answered the last.
 *
 * Any other event is passed on by a worker, at most so often. Until then the other kinds are muted:
 * they merge in EL2's ring and do not interrupt, whatever the cells do.
 */
#define REPORTS_PER_PERIOD 16
#define PERIOD (HZ / 50)
#define PACED_KINDS (~BIT_ULL(BULKHEAD_EVENT_VIRTIO))
/* Any more are left to the worker, so that cells cannot keep a CPU in the handler. */
#define EVENTS_PER_INTERRUPT BULKHEAD_MAX_CELLS

static struct ratelimit_state pace =
	RATELIMIT_STATE_INIT_FLAGS(pace, PERIOD, REPORTS_PER_PERIOD, RATELIMIT_MSG_ON_RELEASE);

/* Each of these is 0 while there is none. */
static u32 sgi;
static unsigned int irq;
static int online_state, dead_state;

/* Held while events are taken, so that EL2 is left with the latest `sgi` and `is_muted`. */
static DEFINE_SPINLOCK(take_lock);
/* An event has been taken that the worker has yet to report. */
static bool is_muted;

/* Linux wants an address for each CPU to identify the handler by. */
static DEFINE_PER_CPU(char, handler_id);

/* If there is no event, this asks for the SGI on whichever CPU it runs on. */
static bool take_event(void)
{
	struct arm_smccc_res result;

	arm_smccc_1_1_hvc(BULKHEAD_HYPERCALL_BASE + BULKHEAD_HC_EVENT_TAKE, (u64)sgi,
			  is_muted ? PACED_KINDS : 0, &result);
	if (result.a0 != BULKHEAD_ACCEPTED || result.a1 == BULKHEAD_EVENT_NONE)
		return false;

	if (result.a1 == BULKHEAD_EVENT_VIRTIO)
		ports_wake(result.a2);
	else
		is_muted = true;
	if (result.a1 == BULKHEAD_EVENT_STATE)
		watch_note_change(result.a2);
	return true;
}

/* Returns whether anything is left for the worker. */
static bool take_events(void)
{
	lockdep_assert_held(&take_lock);
	if (!sgi)
		return false;
	for (unsigned int n = 0; n < EVENTS_PER_INTERRUPT; n++) {
		if (!take_event())
			return is_muted;
	}
	return true;
}

static void drain(struct work_struct *work)
{
	while (__ratelimit(&pace)) {
		bool has_news, has_more;

		spin_lock_irq(&take_lock);
		has_news = is_muted;
		is_muted = false;
		has_more = take_events();
		spin_unlock_irq(&take_lock);

		if (has_news)
			event_count_advance();
		if (!has_more)
			return;
	}
	queue_delayed_work(system_dfl_wq, to_delayed_work(work), PERIOD);
}

static DECLARE_DELAYED_WORK(drain_work, drain);

static void drain_soon(void)
{
	queue_delayed_work(system_dfl_wq, &drain_work, 0);
}

static void answer_interrupt(struct irq_work *work)
{
	unsigned long flags;

	spin_lock_irqsave(&take_lock, flags);
	if (take_events())
		drain_soon();
	spin_unlock_irqrestore(&take_lock, flags);
}

static DEFINE_IRQ_WORK(interrupt_work, answer_interrupt);

/*
 * PREEMPT_RT gives a per-CPU interrupt no thread, and there a spinlock_t needs one.
 * PROVE_RAW_LOCK_NESTING applies that rule to other kernels too.
 */
static irqreturn_t on_interrupt(int number, void *id)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT) || IS_ENABLED(CONFIG_PROVE_RAW_LOCK_NESTING))
		irq_work_queue(&interrupt_work);
	else
		answer_interrupt(&interrupt_work);
	return IRQ_HANDLED;
}

static int on_cpu_online(unsigned int cpu)
{
	enable_percpu_irq(irq, IRQ_TYPE_NONE);
	return 0;
}

static int on_cpu_going(unsigned int cpu)
{
	disable_percpu_irq(irq);
	return 0;
}

/* That CPU may have been the one to get the SGI, so ask again from one that is left. */
static int on_cpu_dead(unsigned int cpu)
{
	drain_soon();
	return 0;
}

static u32 find_free_sgi(void)
{
	for (u32 n = 0; n < SGI_CHOICES; n++) {
		u32 id = BULKHEAD_FIRST_EVENT_SGI +
			 (PREFERRED_SGI - BULKHEAD_FIRST_EVENT_SGI + n) % SGI_CHOICES;

		if (!gic_find_irq(id))
			return id;
	}
	return 0;
}

static int request_sgi(void)
{
	unsigned int mapped;
	int error;

	sgi = find_free_sgi();
	mapped = sgi ? gic_map_sgi(sgi) : 0;
	if (!mapped) {
		pr_err("Linux has no SGI to spare for the hypervisor's events\n");
		return -EBUSY;
	}
	error = request_percpu_irq(mapped, on_interrupt, KBUILD_MODNAME "-events", &handler_id);
	if (error) {
		irq_dispose_mapping(mapped);
		return error;
	}
	irq = mapped;
	return 0;
}

int events_start(void)
{
	int result = request_sgi();

	if (result)
		return result;
	result = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, KBUILD_MODNAME "/events:online",
				   on_cpu_online, on_cpu_going);
	if (result < 0)
		return result;
	online_state = result;

	result = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, KBUILD_MODNAME "/events:dead",
					   NULL, on_cpu_dead);
	if (result < 0)
		return result;
	dead_state = result;

	drain_soon();
	return 0;
}

void events_stop(void)
{
	if (!irq)
		return;

	/* Withdraw the request while there is still a handler, so that no SGI is left pending. */
	spin_lock_irq(&take_lock);
	sgi = 0;
	take_event();
	spin_unlock_irq(&take_lock);

	if (dead_state)
		cpuhp_remove_state_nocalls(dead_state);
	if (online_state)
		cpuhp_remove_state(online_state);
	free_percpu_irq(irq, &handler_id);
	irq_dispose_mapping(irq);
	irq = online_state = dead_state = 0;

	irq_work_sync(&interrupt_work);
	cancel_delayed_work_sync(&drain_work);
	is_muted = false;
}
