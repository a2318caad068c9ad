/* SPDX-License-Identifier: BSD-2-Clause */
/* See calls.h. */
	.text
	.global	call_hvc, call_smc, visitor_entry, visitor
call_hvc:
	hvc	#0
	ret

call_smc:
	smc	#0
	ret

visitor_entry:
	adrp	x1, visitor
	add	x1, x1, :lo12:visitor
	ldr	x2, [x1, #16]
	add	x2, x2, x0
	stp	x0, x2, [x1, #8]
	mrs	x2, sctlr_el1
	mrs	x3, daif
	mrs	x4, currentel
	mrs	x5, spsel
	orr	x3, x3, x4
	orr	x3, x3, x5
	stp	x2, x3, [x1, #24]
	mrs	x2, mpidr_el1
	str	x2, [x1, #40]
	ldr	x2, [x1]
	add	x2, x2, #1
	dsb	sy
	str	x2, [x1]
1:	yield
	ldr	x2, [x1, #48]
	cbnz	x2, 1b
	dsb	sy
	ldr	w0, =0x84000002		/* CPU_OFF */
	hvc	#0
	b	.

	.bss
	.balign	256
visitor:
	.space	256

	.section .note.GNU-stack, "", %progbits
