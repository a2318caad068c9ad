/* SPDX-License-Identifier: BSD-2-Clause */
/* Getting another CPU's attention. */
#include <irq/state.h>

struct vgic_cpu *vgic_cpus[BULKHEAD_MAX_CPUS];

void kick(struct vgic_cpu *target)
{
	/* On a direct CPU the SGI is the guest's, except while the CPU is parked. */
	if (target->vgic->direct && atomic_swap(&target->kicked, true))
		return;
	/* The reason for the kick must be visible before the kick arrives. */
	dsb(ishst);
	gic_send_sgi(&target->gic, KICK_SGI);
	/* The caller may go on to wait for the answer, so the SGI must leave now. */
	isb();
}

void request(struct vgic_cpu *target, u32 requests)
{
	atomic_set_bits(&target->requests, requests);
	kick(target);
}
