/* SPDX-License-Identifier: BSD-2-Clause */
	.arch	armv8.5-a+sve+memtag

	.macro	function name
	.global	\name
	.type	\name, %function
\name:
	.endm

/* The layout: Z0 to Z31, then P0 to P15, then FFR, each as long as the register is. */
	.macro	each_register operation, base
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\operation z\n, [\base, #\n, mul vl]
	.endr
	addvl	x9, \base, #16
	addvl	x9, x9, #16
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\operation p\n, [x9, #\n, mul vl]
	.endr
	.endm

/* No system call may come between the loads and the stores: it would discard the state. */
function hold_vectors
	stp	d8, d9, [sp, #-64]!
	stp	d10, d11, [sp, #16]
	stp	d12, d13, [sp, #32]
	stp	d14, d15, [sp, #48]

	addvl	x9, x0, #16
	addvl	x9, x9, #16
	ldr	p0, [x9, #16, mul vl]
	wrffr	p0.b
	each_register ldr, x0

1:	mov	x9, #1
	stadd	x9, [x3]
	yield
	ldar	w9, [x2]
	cbz	w9, 1b

	each_register str, x1
	rdffr	p0.b
	str	p0, [x9, #16, mul vl]

	ldp	d10, d11, [sp, #16]
	ldp	d12, d13, [sp, #32]
	ldp	d14, d15, [sp, #48]
	ldp	d8, d9, [sp], #64
	ret

function vector_length
	rdvl	x0, #1
	ret

function sign_with_each_key
	mov	x2, #42
	.irp	instruction, pacia, pacib, pacda, pacdb
	mov	x3, x0
	\instruction x3, x2
	str	x3, [x1], #8
	.endr
	pacga	x3, x0, x2
	str	x3, [x1]
	ret

function store_tag
	stg	x0, [x0]
	ret

function load_tag
	ldg	x0, [x0]
	ret

	.section .note.GNU-stack, "", %progbits
