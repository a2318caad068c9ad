/* SPDX-License-Identifier: BSD-2-Clause */
/* See stubs.h. */
#define MASKED_AT_EL1H 0x3c5

	.macro	each_register op, base
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29
	\op	x\n, [\base, #8 * \n]
	.endr
	.endm

	.text
	.global	run_stub
run_stub:
	sub	sp, sp, #512			/* the caller's registers, then the stub's */
	each_register str, sp
	mrs	x2, daif
	stp	x30, x2, [sp, #240]
	msr	daifset, #0xf
	ldr	x2, [x0, #248]
	add	x2, x2, #MASKED_AT_EL1H
	msr	spsr_el1, x2
	msr	elr_el1, x1
	mov	x30, x0
	each_register ldr, x30
	ldr	x30, [x30, #240]
	eret					/* the one jump that needs no register */

back:
	str	x30, [sp, #256]
	ldr	x30, [sp]
	each_register str, x30
	ldr	x0, [sp, #256]
	mrs	x1, nzcv
	stp	x0, x1, [x30, #240]
	ldp	x30, x2, [sp, #240]
	msr	daif, x2
	each_register ldr, sp
	add	sp, sp, #512
	ret

	.macro	stub name, instruction:vararg
	.global	\name
\name:
	\instruction
	b	back
	.endm

	/* Rt is in bits 0 to 4 of each of these instructions, and a load's or store's Rn in 5 to 9. */
	.macro	stubs name, encoding, has_base=0
	.global	\name
\name:
	.set	n, 0
	.rept	31
	.inst	\encoding | n | (\has_base * ((n + 1) % 31) << 5)
	b	back
	.set	n, n + 1
	.endr
	.endm

	stubs	load_stubs, 0xb9400000, 1	/* ldr wN, [xM] */
	stubs	store_stubs, 0xb9000000, 1	/* str wN, [xM] */
	stubs	read_id_stubs, 0xd5380400	/* mrs xN, id_aa64pfr0_el1 */
	stubs	read_pmr_stubs, 0xd5384600	/* mrs xN, icc_pmr_el1 */
	stubs	write_pmr_stubs, 0xd5184600	/* msr icc_pmr_el1, xN */
	stubs	send_sgi_stubs, 0xd518cba0	/* msr icc_sgi1r_el1, xN */
	stub	hvc_stub, hvc #0
	stub	smc_stub, smc #0
	stub	wfi_stub, wfi

	.section .note.GNU-stack, "", %progbits
