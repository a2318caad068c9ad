/* SPDX-License-Identifier: BSD-2-Clause */
/* The cell's CPUs, numbered from 0 in the device tree's order; 0 is the one that boots. */
#ifndef INMATE_CPU_H
#define INMATE_CPU_H

#include <inmate/arch.h>

#define CPU_MAX 64
#define CPU_STACK_SIZE 0x10000

unsigned int cpu_count(void);

/* The calling CPU's number. The library keeps it in TPIDR_EL1. */
static inline unsigned int cpu_id(void)
{
	return (unsigned int)sysreg_read(tpidr_el1);
}

/* The affinity fields of a CPU's MPIDR_EL1. */
uint64_t cpu_mpidr(unsigned int cpu);

/*
 * Runs `function` on a CPU that is off, set up as for main(), with a stack from the
 * heap. The CPU turns off when the function returns, and can then be started again.
 * Returns PSCI_SUCCESS or another value of enum psci_result.
 */
int cpu_start(unsigned int cpu, void (*function)(void *argument), void *argument);

/* Waits until a CPU is off. What it wrote is then visible to the caller. */
void cpu_join(unsigned int cpu);

/* Turns the calling CPU off. */
_Noreturn void cpu_stop(void);

#endif
