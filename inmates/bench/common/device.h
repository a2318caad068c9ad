/* SPDX-License-Identifier: BSD-2-Clause */
/* A real device, whose level interrupt one register write raises and another lowers. */
#ifndef BENCH_DEVICE_H
#define BENCH_DEVICE_H

#include "measure.h"

#define NO_DEVICE "it needs a PL031, or device_irq=N raise=ADDRESS lower=ADDRESS"

struct device {
	unsigned int irq;
	struct {
		uintptr_t address;
		uint32_t value;
	} raise, lower;
};

/* Takes the device that the command line describes, or else the device tree's PL031. */
bool device_find(struct device *device);

#endif
