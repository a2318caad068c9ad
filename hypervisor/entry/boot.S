/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The start of the image: its header, and the code that turns the MMU on. That code is
 * position-independent, and its page is mapped at its physical address too.
 */
#include <arch/layout.h>
#include <arch/sysregs.h>
#include <bulkhead/boot.h>
#include <entry/offsets.h>

#define SCTLR_ON (SCTLR_EL2_RES1 | SCTLR_M | SCTLR_C | SCTLR_SA | SCTLR_I | SCTLR_WXN)

	.section .head, "ax"

/* This is struct bulkhead_image. The driver fills in the fields that are zero here. */
header:
	b	from_stub
	.long	0
	.quad	image, text_size, rodata_size, memory_size
	.quad	0, 0
root_table:
	.quad	0, 0, 0, 0, 0, 0, 0, 0, 0
	.fill	BULKHEAD_BOOT_CPUS, 1, 0

/* Firmware starts a CPU here, with its index in x0. Out of reset, HCR_EL2.E2H may be set. */
	.global	cold_entry
cold_entry:
	mov	x1, x0
	mov	x0, #BOOT_COLD
	mov	x4, #HCR_RW
	msr	hcr_el2, x4
	isb
	b	mmu_on

/* The kernel's stub jumps here, with the step in x0 and the CPU's index in x1. VHE is refused. */
from_stub:
	mrs	x4, hcr_el2
	tbz	x4, #HCR_E2H_SHIFT, mmu_on
	mov	x0, #REFUSED_CPU_UNSUPPORTED
	eret

mmu_on:
	mrs	x2, vbar_el2
	mrs	x3, sctlr_el2
	ldr	w4, =MAIR_EL2_VALUE
	msr	mair_el2, x4
	mrs	x5, id_aa64mmfr0_el1
	and	x5, x5, #MMFR0_PARANGE
	mov	x4, #PARANGE_48_BITS
	cmp	x5, x4
	csel	x5, x5, x4, lo
	ldr	x4, =TCR_EL2_RES1 | TCR_WALK_CACHED | TCR_T0SZ(48)
	orr	x4, x4, x5, lsl #TCR_PS_SHIFT
	msr	tcr_el2, x4
	ldr	x4, root_table
	msr	ttbr0_el2, x4
	/* Before the MMU is on, drop whatever an earlier user of EL2 left in the TLB and I-cache. */
	isb
	tlbi	alle2
	ic	iallu
	dsb	nsh
	isb
	ldr	x4, =SCTLR_ON
	msr	sctlr_el2, x4
	isb
	ldr	x4, =linked
	br	x4

	.ltorg

	.text

/* Now at the link address. PREPARE makes the CPUs' stacks, so it runs on boot_stack itself. */
linked:
	adr	x4, vectors_gicv3
	msr	vbar_el2, x4
	isb
	cmp	x1, #MAX_CPUS
	b.hs	1f
	adr	x4, bound_vcpus
	ldr	x4, [x4, x1, lsl #3]
	cbnz	x4, 2f
1:	adr	x4, boot_stack + BOOT_STACK_SIZE
2:	mov	sp, x4
	b	boot_step

	.bss
	.balign	16
boot_stack:
	.space	BOOT_STACK_SIZE
