/* SPDX-License-Identifier: BSD-2-Clause */
/* What the benchmarks stand on: bare handlers, a second CPU, and spare interrupts. */
#ifndef BENCH_RIG_H
#define BENCH_RIG_H

#include "measure.h"

#define CNTV_CTL_ENABLE 0x1
#define SPARE_SPIS 16
#define NO_SPARE_SPIS "it needs spi=N, the first of 16 spare SPIs"
#define NO_PARTNER "it needs a second CPU"

/*
 * The handler of every interrupt on a CPU that has bench_vectors. It is given the counter as the
 * vector's first instruction read it, and does its own acknowledging and completing.
 */
extern void (*volatile bench_handler)(uint64_t arrival);
extern const char bench_vectors[];

/* The first of the SPIs that spi=N names, set up as edge-triggered for this CPU; or 0. */
unsigned int spare_spis(void);

/* Where an interrupt's bit is, in a bank such as GICD_ISENABLER. */
static inline uintptr_t bank_word(unsigned int irq, unsigned int bank)
{
	return gic_registers(irq) + bank + irq / 32 * 4UL;
}

static inline uint32_t bank_bit(unsigned int irq)
{
	return 1U << irq % 32;
}

/*
 * Runs `work` on CPU 1, with bench_vectors, until partner_stop(). It returns once `work` has
 * called partner_wanted(), which it must do over and over. SGI PARTNER_SGI is enabled there.
 */
#define PARTNER_CPU 1
#define PARTNER_SGI 1
void partner_start(void (*work)(void));
bool partner_wanted(void);
void partner_stop(void);

/* Kinds of `work`: to wait for interrupts, running or asleep. */
void partner_spin(void);
void partner_sleep(void);

/*
 * Writes a register, lets another CPU run, and returns the counter from before the write. As in
 * any small function, the value is in a low register, for which an exit saves less.
 */
uint64_t stamp_and_write(uintptr_t address, uint32_t value);

/* The same for an SGI. */
uint64_t stamp_and_send(uint64_t value);

/* Lets the other CPU finish what it was doing, and fall asleep if it means to. */
void settle(void);

#endif
