/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding and setting up the GIC, and what differs between its versions. */
#include <inmate/gic.h>
#include "internal.h"

struct gic gic;

static int node = DT_NONE;
static uintptr_t redistributors[CPU_MAX];
static uint8_t target_masks[CPU_MAX];
static bool distributor_ready;

static const struct {
	const char *compatible;
	unsigned int version;
} models[] = {
	{ "arm,gic-v3", 3 },
	{ "arm,gic-400", 2 },
	{ "arm,cortex-a15-gic", 2 },
	{ "arm,cortex-a7-gic", 2 },
};

int inmate_gic_node(void)
{
	return node;
}

/* As GICR_TYPER has it: Aff3 next to Aff2. */
static uint64_t packed_affinity(uint64_t mpidr)
{
	return (mpidr & 0xffffff) | (mpidr >> 32) << 24;
}

static void scan_redistributors(unsigned int region)
{
	uint64_t stride = dt_number(node, "redistributor-stride", 0), base, size, typer = 0;

	if (!dt_reg(node, 1 + region, &base, &size) || !dt_map(node, 1 + region))
		return;

	for (uint64_t at = base; at < base + size && !(typer & GICR_TYPER_LAST);) {
		typer = mmio_read64(at + GICR_TYPER);
		for (unsigned int cpu = 0; cpu < cpu_count(); cpu++)
			if (typer >> 32 == packed_affinity(cpu_mpidr(cpu)))
				redistributors[cpu] = at;
		at += stride ? stride : (typer & GICR_TYPER_VLPIS ? 4 : 2) * GICR_FRAME_SIZE;
	}
}

void inmate_gic_probe(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(models) && node == DT_NONE; i++) {
		node = dt_find_compatible(DT_NONE, models[i].compatible);
		gic.version = models[i].version;
	}
	gic.distributor = dt_map(node, 0);
	if (!gic.distributor)
		panic("the device tree has no GICv2 or GICv3");

	if (gic.version == 2)
		gic.cpu_interface = dt_map(node, 1);
	else
		for (unsigned int i = 0; i < dt_number(node, "#redistributor-regions", 1); i++)
			scan_redistributors(i);
}

unsigned int gic_irq_count(void)
{
	unsigned int lines = mmio_read32(gic.distributor + GICD_TYPER) & GICD_TYPER_IT_LINES;

	return lines == GICD_TYPER_IT_LINES ? IRQ_LIMIT : 32 * (lines + 1);
}

uintptr_t gic_redistributor(unsigned int cpu)
{
	if (cpu >= CPU_MAX || !redistributors[cpu])
		panic("CPU %u has no redistributor", cpu);
	return redistributors[cpu];
}

uint8_t gic_target_mask(unsigned int cpu)
{
	if (cpu >= cpu_count())
		panic("there is no CPU %u: this cell has %u", cpu, cpu_count());
	return __atomic_load_n(&target_masks[cpu], __ATOMIC_RELAXED);
}

uintptr_t gic_registers(unsigned int irq)
{
	if (irq >= IRQ_LIMIT)
		panic("there is no interrupt %d", (int)irq);
	if (gic.version == 3 && irq < IRQ_FIRST_SPI)
		return gic_redistributor(cpu_id()) + GICR_FRAME_SIZE;
	return gic.distributor;
}

static void wait_until_clear(uintptr_t address, uint32_t bit)
{
	while (mmio_read32(address) & bit)
		cpu_relax();
}

void gic_wait_for_write(unsigned int irq)
{
	if (gic.version == 2)
		dsb(sy);
	else if (irq < IRQ_FIRST_SPI)
		wait_until_clear(gic_redistributor(cpu_id()) + GICR_CTLR, GICR_CTLR_RWP);
	else
		wait_until_clear(gic.distributor + GICD_CTLR, GICD_CTLR_RWP);
}

uint64_t gic_sgi_value(unsigned int cpu, unsigned int sgi)
{
	uint64_t mpidr = cpu_mpidr(cpu), aff0 = mpidr & 0xff;

	/* A GICv2 with one CPU has no target masks. */
	if (gic.version == 2)
		return sgi |
		       (cpu_count() == 1 ? GICD_SGIR_SELF : (uint32_t)gic_target_mask(cpu) << 16);

	return (mpidr >> 32) << 48 | (aff0 / 16) << 44 | (mpidr >> 16 & 0xff) << 32 |
	       (uint64_t)sgi << 24 | (mpidr >> 8 & 0xff) << 16 | 1UL << aff0 % 16;
}

void gic_set_eoi_mode(bool split)
{
	if (gic.version == 2) {
		mmio_write32(gic.cpu_interface + GICC_CTLR,
			     GICC_CTLR_ENABLE | (split ? GICC_CTLR_EOIMODE : 0));
	} else {
		sysreg_write(icc_ctlr_el1, split ? ICC_CTLR_EOIMODE : 0);
		isb();
	}
}

/* Leaves the 32 interrupts from `first` disabled and inactive, and signalled as IRQ. */
static void reset_interrupts(unsigned int first)
{
	uintptr_t word = gic_registers(first) + first / 8;

	mmio_write32(word + GICD_ICENABLER, ~0U);
	mmio_write32(word + GICD_ICACTIVER, ~0U);
	if (gic.version == 3)
		mmio_write32(word + GICD_IGROUPR, ~0U);
	gic_wait_for_write(first);
}

static void init_distributor(void)
{
	unsigned int count = gic_irq_count();

	if (gic.version == 3) {
		/* ARE may only be set while the groups are disabled. */
		mmio_write32(gic.distributor + GICD_CTLR, GICD_CTLR_ARE);
		gic_wait_for_write(IRQ_FIRST_SPI);
	}
	for (unsigned int first = IRQ_FIRST_SPI; first < count; first += 32)
		reset_interrupts(first);
	mmio_write32(gic.distributor + GICD_CTLR, gic.version == 2 ?
							  GICD_CTLR_ENABLE_V2 :
							  GICD_CTLR_ARE | GICD_CTLR_ENABLE_GRP1);
	gic_wait_for_write(IRQ_FIRST_SPI);
}

static void init_cpu_v2(void)
{
	__atomic_store_n(&target_masks[cpu_id()], mmio_read8(gic.distributor + GICD_ITARGETSR),
			 __ATOMIC_RELAXED);
	reset_interrupts(0);
	mmio_write32(gic.cpu_interface + GICC_BPR, 0);
}

static void init_cpu_v3(void)
{
	uintptr_t waker = gic_redistributor(cpu_id()) + GICR_WAKER;

	mmio_write32(waker, mmio_read32(waker) & ~GICR_WAKER_PROCESSOR_SLEEP);
	wait_until_clear(waker, GICR_WAKER_CHILDREN_ASLEEP);
	reset_interrupts(0);

	sysreg_write(icc_sre_el1, sysreg_read(icc_sre_el1) | ICC_SRE_SRE);
	isb();
	sysreg_write(icc_bpr1_el1, 0);
	sysreg_write(icc_igrpen1_el1, 1);
}

void irq_init(void)
{
	if (!distributor_ready) {
		distributor_ready = true;
		init_distributor();
	}
	if (gic.version == 2)
		init_cpu_v2();
	else
		init_cpu_v3();
	irq_set_priority_mask(0xff);
	gic_set_eoi_mode(false);
}
