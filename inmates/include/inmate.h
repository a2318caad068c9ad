/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The inmate library: everything a bare-metal program in a cell needs.
 *
 * main() is called at EL1 on CPU 0, with the MMU, the caches and the FPU on, and RAM
 * identity-mapped. Interrupts are unmasked, but each is disabled in the GIC. Returning 0 from
 * main() powers the cell off. Any other status stops the cell as failed.
 */
#ifndef INMATE_H
#define INMATE_H

#include <inmate/arch.h>
#include <inmate/clock.h>
#include <inmate/cmdline.h>
#include <inmate/console.h>
#include <inmate/cpu.h>
#include <inmate/dt.h>
#include <inmate/exception.h>
#include <inmate/irq.h>
#include <inmate/link.h>
#include <inmate/log.h>
#include <inmate/memory.h>
#include <inmate/psci.h>
#include <inmate/shutdown.h>
#include <inmate/spinlock.h>
#include <inmate/string.h>
#include <inmate/timer.h>
#include <inmate/watchdog.h>

#if !__STDC_HOSTED__
int main(void);
#endif

#endif
