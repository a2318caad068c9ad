/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reaches interrupts that another CPU of the same cell holds, by asking it. That
 * CPU answers at once, since nothing its guest does can mask a kick, and a CPU
 * that waits for an answer gives answers meanwhile.
 */
#include <irq/state.h>

void visit_answer(struct vgic_cpu *self)
{
	for_each_bit(index, atomic_swap(&self->callers, 0)) {
		struct vgic_cpu *caller = vgic_cpus[index];

		caller->result =
			self->running ? held_apply(self, caller->call) : (struct held){ 0 };
		/* What this did to the physical GIC comes before the caller's next access to it. */
		dsb(sy);
		atomic_write(&caller->answered, true);
	}
}

struct held visit_cpu(struct vgic_cpu *self, struct vgic_cpu *holder, struct held_call call)
{
	if (!holder || !atomic_read(&holder->running))
		return (struct held){ 0 };
	if (holder == self)
		return held_apply(self, call);

	self->call = call;
	self->answered = false;
	atomic_set_bits(&holder->callers, BIT(self->index));
	request(holder, REQUEST_CALL);
	while (!atomic_read(&self->answered)) {
		/* A CPU that has stopped holds nothing. Withdraw the call, unless it has taken it. */
		if (!atomic_read(&holder->running) &&
		    atomic_clear_bits(&holder->callers, BIT(self->index)) & BIT(self->index))
			return (struct held){ 0 };
		if (atomic_read(&self->callers))
			visit_answer(self);
		cpu_relax();
	}
	return self->result;
}

/* The usual reason for an interrupt to be held: this CPU is in its handler. */
static u32 active_here(struct vgic_cpu *self, const struct irq_bank *bank)
{
	u32 bits = 0;

	gic_lists_synchronise();
	for_each_bit(list, gic_lists_used(&self->gic)) {
		u64 entry = gic_list_read(list);
		irq_t irq = field(entry, LR_VINTID);

		if ((entry & LR_STATE) == LR_ACTIVE && irq >= SGI_COUNT &&
		    irq / BANK_SIZE == bank->index)
			bits |= irq_bit(irq);
	}
	return bits;
}

static OUT_OF_LINE struct held visit_holders(struct vgic_cpu *self, struct held_call call,
					     struct held found)
{
	struct vgic *vgic = self->vgic;
	struct held held = visit_cpu(self, call.bank->cpu ?: self, call);

	for_each_bit(number, call.bank->cpu ? 0 : read_once(&vgic->members) & ~BIT(self->number)) {
		call.argument &= ~(held.pending | held.active);
		found = (struct held){ found.pending | held.pending, found.active | held.active };
		if (!call.argument)
			break;
		held = visit_cpu(self, read_once(&vgic->cpus[number]), call);
	}
	return (struct held){ found.pending | held.pending, found.active | held.active };
}

/* Asks only about those that their source shows as taken; an SGI has no source to ask. */
struct held visit(struct vgic_cpu *self, enum held_operation operation, struct irq_bank *bank,
		  u32 bits)
{
	struct held found = { 0 };

	if (self->vgic->direct || !bits)
		return found;
	bits &= bank_read(bank, GICD_ISACTIVER) |
		(bank->cpu ? bank->soft : atomic_read(&bank->taken));
	if (bits && operation != HELD_DEACTIVATE && (!bank->cpu || bank->cpu == self))
		found.active = bits & active_here(self, bank);
	if (bits == found.active)
		return found;
	return visit_holders(self, (struct held_call){ operation, bank, bits & ~found.active },
			     found);
}
