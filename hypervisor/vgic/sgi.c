/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sending SGIs. Every guest's write to an SGI register traps, and its targets are looked up among
 * the sender's own cell's vCPUs, so no SGI reaches another cell.
 */
#include <bulkhead/hypercall.h>
#include <drivers/gic/cpu_interface.h>
#include <vcpu/binding.h>
#include <vgic/sgi.h>

/*
 * Returns the slot for the cluster that an ICC_SGI1R_EL1 value names, or the free one where it
 * would go. The search ends, since half of the slots are always free.
 */
static inline struct cluster *cluster_slot(struct vgic *vgic, u64 target)
{
	u64 key = (target & ICC_SGIR_CLUSTER) + 1;
	u64 slot = field(target, ICC_SGIR_AFF1) + 8 * field(target, ICC_SGIR_AFF2);

	for (;; slot++) {
		struct cluster *cluster = &vgic->clusters[slot % CLUSTER_SLOTS];
		u64 found = read_once(&cluster->key);

		if (likely(found == key) || !found)
			return cluster;
	}
}

COLD void cluster_set(struct vgic *vgic, const struct vcpu *vcpu, bool present)
{
	u64 target = gic_sgi_target(vcpu->affinity);
	u64 bit = target & ICC_SGIR_TARGETS;
	struct cluster *cluster = cluster_slot(vgic, target);

	/* Senders take no lock, so `present` is written last. */
	cluster->indexes[lowest_bit(bit)] = vcpu_cpu(vcpu)->index;
	atomic_write(&cluster->key, (target & ICC_SGIR_CLUSTER) + 1);
	atomic_write(&cluster->present, present ? cluster->present | bit : cluster->present & ~bit);
}

ALWAYS_INLINE struct vcpu *cluster_find(struct vgic *vgic, u64 affinity)
{
	u64 target = gic_sgi_target(affinity);
	const struct cluster *cluster = cluster_slot(vgic, target);

	if (!(atomic_read(&cluster->present) & target))
		return NULL;
	return bound_vcpus[cluster->indexes[lowest_bit(target)]];
}

ALWAYS_INLINE struct sgi_posting sgi_prepare(struct vcpu *target, irq_t sgi, unsigned int sources)
{
	return (struct sgi_posting){ target, &target->irq.posted_sgis.words[sgi / SGIS_PER_WORD],
				     sgi_set_bits(sgi, sources) };
}

ALWAYS_INLINE void sgi_post_prepared(struct sgi_posting posting)
{
	atomic_set_bits(posting.word, posting.bits);
	/* The post must be visible before the kick arrives. */
	dsb(ishst);
	gic_send_sgi(vcpu_gic(posting.target), KICK_SGI);
}

ALWAYS_INLINE void sgi_post(struct vcpu *target, irq_t sgi, unsigned int sources)
{
	sgi_post_prepared(sgi_prepare(target, sgi, sources));
}

/*
 * A direct guest's SGI is a physical one. It needs no barrier: the guest has ordered its own data
 * before the write that trapped.
 */
static ALWAYS_INLINE void send(const struct vgic *vgic, struct vcpu *target, irq_t sgi,
			       unsigned int source)
{
	if (vgic->direct)
		gic_send_sgi(vcpu_gic(target), sgi);
	else
		sgi_post(target, sgi, 1U << source);
}

static OUT_OF_LINE void send_to_several(struct vgic *vgic, u64 numbers, irq_t sgi,
					unsigned int source)
{
	for_each_bit(number, numbers) {
		struct vcpu *target = read_once(&vgic->vcpus[number]);

		if (target)
			send(vgic, target, sgi, source);
	}
}

void vgic_send_sgi(struct vcpu *self, u64 value)
{
	struct vgic *vgic = self->vgic;
	irq_t sgi = field(value, ICC_SGIR_INTID);
	const struct cluster *cluster;

	/* To all but the sender. */
	if (unlikely(value & ICC_SGIR_IRM)) {
		send_to_several(vgic, read_once(&vgic->members) & ~BIT(self->number), sgi, 0);
		return;
	}
	cluster = cluster_slot(vgic, value);
	for_each_bit(bit, value & atomic_read(&cluster->present))
		send(vgic, bound_vcpus[cluster->indexes[bit]], sgi, 0);
}

/* Returns 0, so that the caller can end with a tail call. The reserved filter names nobody. */
static OUT_OF_LINE u64 send_by_filter(struct vcpu *self, u64 filter, u8 list, irq_t sgi)
{
	u8 own = BIT(self->number);
	const u8 targets[4] = {
		[SGIR_TO_LIST] = list, [SGIR_TO_OTHERS] = ~own, [SGIR_TO_SELF] = own
	};

	send_to_several(self->vgic, targets[filter], sgi, self->number);
	return 0;
}

static u64 sgir_access(struct vcpu *self, struct mmio_access access, u64 value, void *unused)
{
	u64 targets = field(value, GICD_SGIR_TARGETS);
	u64 filter = field(value, GICD_SGIR_FILTER);
	irq_t sgi = field(value, GICD_SGIR_INTID);
	struct vcpu *target;

	if (unlikely(!access.write))
		return 0;
	if (unlikely(filter != SGIR_TO_LIST || has_several_bits(targets)))
		return send_by_filter(self, filter, targets, sgi);

	/* An empty list selects the entry after the last that a GICv2 can have, which is NULL. */
	target = read_once(&self->vgic->vcpus[lowest_bit(targets | BIT(GICV2_CPUS))]);
	if (target)
		send(self->vgic, target, sgi, self->number);
	return 0;
}

/* A guest must not send firmware's SGIs. GICD_NSACR may let EL2 do so, and QEMU's always does. */
static u64 filtered_sgir_access(struct vcpu *self, struct mmio_access access, u64 value,
				void *unused)
{
	if (unlikely((gic.secure_private >> field(value, GICD_SGIR_INTID)) & 1))
		return 0;
	return sgir_access(self, access, value, unused);
}

const struct mmio_device gicv2_sgir = {
	.widths = WIDTH_32,
	.exit_reason = BULKHEAD_EXIT_SGI,
	.priority = MMIO_PRIORITY_SGI,
	.access = sgir_access,
};

const struct mmio_device gicv2_filtered_sgir = {
	.widths = WIDTH_32,
	.exit_reason = BULKHEAD_EXIT_SGI,
	.priority = MMIO_PRIORITY_SGI,
	.access = filtered_sgir_access,
};
