/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef BENCH_MARK_H
#define BENCH_MARK_H

/* `movz xzr, #0xb17c`, which does nothing but tell the plugin that a measurement starts or ends. */
#define OPCODE_MARK 0xd2962f9f

#endif
