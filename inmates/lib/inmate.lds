/* SPDX-License-Identifier: BSD-2-Clause */
/* A static PIE at 0. Code, constants and data start on pages of their own, for the MMU's sake. */
OUTPUT_ARCH(aarch64)
ENTRY(_start)
EXTERN(_start)

PHDRS
{
	text PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
	dynamic PT_DYNAMIC;
}

SECTIONS
{
	. = 0;
	.text : {
		HIDDEN(inmate_image_start = .);
		KEEP(*(.text.head))
		*(.text .text.*)
		. = ALIGN(4096);
		HIDDEN(inmate_text_end = .);
	} :text

	.rodata : { *(.rodata .rodata.*) } :data
	.dynsym : { *(.dynsym) }
	.dynstr : { *(.dynstr) }
	.hash : { *(.hash) }
	.gnu.hash : { *(.gnu.hash) }
	.rela.dyn : ALIGN(8) {
		HIDDEN(inmate_rela_start = .);
		*(.rela .rela.*)
		HIDDEN(inmate_rela_end = .);
	}
	.init_array : ALIGN(8) {
		HIDDEN(inmate_constructors_start = .);
		KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
		HIDDEN(inmate_constructors_end = .);
	}
	.data.rel.ro : { *(.data.rel.ro .data.rel.ro.*) }
	.got : { *(.got .got.plt) }
	.dynamic : { *(.dynamic) } :data :dynamic

	.data : ALIGN(4096) {
		HIDDEN(inmate_rodata_end = .);
		*(.data .data.*)
	} :data

	.bss : ALIGN(16) {
		HIDDEN(inmate_bss_start = .);
		*(.bss .bss.* COMMON)
		. = ALIGN(4096);
		HIDDEN(inmate_bss_end = .);
		. += 0x10000;
		HIDDEN(inmate_image_end = .);
	}

	/DISCARD/ : { *(.interp .eh_frame .eh_frame_hdr .note .note.* .comment) }
}
