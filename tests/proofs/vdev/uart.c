/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * property: No access to the UART, and no input from the root, indexes outside its registers or its
 *   queue of input. The queue never holds more than its size.
 * bounds: One access, or up to 4 bytes of input, from any state. A console of 8 bytes.
 * sources: hypervisor/lib/ring_buffer.c
 * options: --unwind 6
 * speed: quick
 *
 * mutant: hypervisor/vdev/pl011.c
 *   - } else if (index < PL011_REGISTERS) {
 *   + } else if (index <= PL011_REGISTERS) {
 * mutant: hypervisor/vdev/pl011.c
 *   - return uart->registers[index];
 *   + return uart->registers[index + 1];
 * mutant: hypervisor/vdev/pl011.c
 *   - uart->consumed % PL011_INPUT_SIZE
 *   + uart->consumed % (2 * PL011_INPUT_SIZE)
 * mutant: hypervisor/vdev/pl011.c
 *   - PL011_INPUT_SIZE - queued
 *   + PL011_INPUT_SIZE
 */
#include "access.h"
#include <vdev/pl011.c>

void vgic_set_line(struct vcpu *self, struct vgic *vgic, irq_t irq, bool level)
{
}

void console_stamp(struct console *console)
{
}

void console_announce(struct console *console)
{
}

PROOF()
{
	struct register_access access = any_register_access(pl011_vdev.size);
	u64 index = access.offset / sizeof(u32);
	struct pl011 uart = any(struct pl011), before;
	u8 text[8], bytes[4];
	u64 value;

	uart.lock = (struct lock){ 0 };
	uart.output.buffer.text = text;
	uart.output.buffer.size = sizeof(text);
	assume(uart.received - uart.consumed <= PL011_INPUT_SIZE);
	before = uart;

	if (any_bool()) {
		value = pl011_read(NULL, access, &uart);
		claim(!is_reserved(access.offset, UARTDMACR * sizeof(u32)) || value == 0,
		      "a read beyond the registers shows nothing");
		claim(index != UARTDMACR || value == before.registers[UARTDMACR],
		      "the last register is the array's last");
		reachable(uart.consumed != before.consumed, "a read that takes input");
	} else if (any_bool()) {
		pl011_write(NULL, access, any(u32) & access.lanes, &uart);
		claim(uart.received == before.received && uart.consumed == before.consumed,
		      "a write leaves the queue alone");
	} else {
		pl011_receive(&uart, bytes, any(size_t) % (sizeof(bytes) + 1));
	}
	claim(uart.received - uart.consumed <= PL011_INPUT_SIZE, "the queue does not overflow");
	claim(uart.output.buffer.text == text && uart.output.buffer.size == sizeof(text) &&
		      uart.line.irq == before.line.irq,
	      "the arrays' neighbours are unchanged");
}
