/* SPDX-License-Identifier: BSD-2-Clause */
/* See copy.h. The SIMD registers are the root's, so the widest access is a pair of general ones. */

#define STRIDE 256

	.text

/* Copies so many bytes, a power of two from 16, and advances both pointers. */
	.macro	block size
	ldp	x3, x4, [x1], #\size
	stp	x3, x4, [x0], #\size
	.if	\size > 16
	.set	at, 16 - \size
	.rept	(\size - 16) / 32
	ldp	x3, x4, [x1, #at]
	ldp	x5, x6, [x1, #at + 16]
	stp	x3, x4, [x0, #at]
	stp	x5, x6, [x0, #at + 16]
	.set	at, at + 32
	.endr
	ldp	x3, x4, [x1, #-16]
	stp	x3, x4, [x0, #-16]
	.endif
	.endm

/* Copies one register's worth, if the size has that bit. */
	.macro	single bit, load, store, register
	tbz	x2, #\bit, 1f
	\load	\register, [x1], #1 << \bit
	\store	\register, [x0], #1 << \bit
1:
	.endm

	.global	arch_copy
	.type	arch_copy, %function
arch_copy:
	cmp	x2, #32
	b.lo	below_32
	/* Taking whole strides from the size leaves its low bits as they are, even below zero. */
	subs	x2, x2, #STRIDE
	b.lo	2f
1:	block	STRIDE
	subs	x2, x2, #STRIDE
	b.hs	1b
	tst	x2, #STRIDE - 1
	b.eq	done
2:	.irp	bit, 7, 6, 5
	tbz	x2, #\bit, 1f
	block	(1 << \bit)
1:
	.endr
below_32:
	tbz	x2, #4, 1f
	block	16
1:	tst	x2, #15
	b.eq	done
	single	3, ldr, str, x3
	single	2, ldr, str, w3
	single	1, ldrh, strh, w3
	single	0, ldrb, strb, w3
done:
	ret
