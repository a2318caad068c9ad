/* SPDX-License-Identifier: BSD-2-Clause */
/* The hypervisor's log: kept for the root to read, and copied to a UART if there is one. */
#ifndef LIB_LOG_H
#define LIB_LOG_H

#include <bulkhead/descriptor.h>
#include <lib/transcript.h>

extern struct transcript log_transcript;

/* `page` is where the page with the UART's registers is mapped. */
void log_to_uart(const struct bulkhead_debug_uart_record *uart, u8 *page);

/* Writes one line. The format knows %s, %u, %lu and %#lx. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Writes one line, even if this CPU was in the middle of another, and stops this CPU. */
__attribute__((format(printf, 1, 2))) _Noreturn void panic(const char *format, ...);

#endif
