// SPDX-License-Identifier: BSD-2-Clause
/*
 * The doorbell that goes with the ring of events. It is a virtual SGI, which needs no line of the
 * board's. It rings once each time that the root arms it, so the root alone sets the rate of its
 * interrupts, and a root that has died gets at most one.
 */
#include <lib/lock.h>
#include <vdev/event_ring.h>
#include <vdev/events.h>
#include <vgic/sgi.h>

enum doorbell_state {
	DOORBELL_OFF,
	DOORBELL_ARMED,
	DOORBELL_RINGING, /* one CPU is sending the interrupt, and will then turn it off */
};

static struct {
	enum doorbell_state state;
	/* These change only while it is off. */
	struct sgi_posting sgi; /* to the listener */
	u32 muted; /* a bit for each kind of event that does not ring it */
} doorbell;

/* Among the root's CPUs, for taking events and for arming. No other cell's CPU takes it. */
static struct lock reader_lock;

/* If the doorbell is armed, moves it to `next`. Returns the state that it was in. */
static enum doorbell_state leave_armed(enum doorbell_state next)
{
	enum doorbell_state state = DOORBELL_ARMED;

	__atomic_compare_exchange_n(&doorbell.state, &state, next, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_SEQ_CST);
	return state;
}

static void ring_doorbell(void)
{
	if (unlikely(leave_armed(DOORBELL_RINGING) != DOORBELL_ARMED))
		return;
	sgi_post_prepared(doorbell.sgi);
	/* The kick must have reached the GIC before the listener's CPU can go to another owner. */
	isb();
	dsb(sy);
	atomic_write(&doorbell.state, DOORBELL_OFF);
}

/* This waits only for the few instructions of ring_doorbell(), which no guest can interrupt. */
static void disarm(void)
{
	while (leave_armed(DOORBELL_OFF) == DOORBELL_RINGING)
		cpu_relax();
}

static void arm(struct vcpu *listener, irq_t sgi, u32 muted)
{
	/* On GICv2 an SGI has a source. This one seems to come from the root's CPU 0. */
	doorbell.sgi = sgi_prepare(listener, sgi, BIT(0));
	atomic_write(&doorbell.muted, muted);
	/*
	 * A poster fills its slot and then reads `muted` and the state, and this does the reverse.
	 * All these are sequentially consistent, so at least one side sees the other, and rings.
	 */
	atomic_write(&doorbell.state, DOORBELL_ARMED);
	if (!event_ring_is_empty())
		ring_doorbell();
}

void event_post(enum bulkhead_event kind, unsigned int cell_id)
{
	if (likely(event_ring_put((struct root_event){ kind, cell_id })) &&
	    likely(!(atomic_read(&doorbell.muted) & BIT(kind))))
		ring_doorbell();
}

struct verdict event_take(const struct call *call)
{
	u64 sgi = call->arguments[0];
	struct root_event event;

	if (sgi && (sgi < BULKHEAD_FIRST_EVENT_SGI || sgi > BULKHEAD_LAST_EVENT_SGI))
		return refuse(BULKHEAD_REFUSED_BAD_RANGE, sgi, 1);

	lock(&reader_lock);
	disarm();
	event = event_ring_take();
	if (event.kind == BULKHEAD_EVENT_NONE && sgi)
		arm(call->self, sgi, call->arguments[1]);
	unlock(&reader_lock);
	return accept_with(event.kind, event.cell);
}

void events_forget_vcpu(const struct vcpu *self)
{
	lock(&reader_lock);
	if (doorbell.sgi.target == self)
		disarm();
	unlock(&reader_lock);
}
