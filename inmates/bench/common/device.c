/* SPDX-License-Identifier: BSD-2-Clause */
#include "device.h"

#define RTCDR 0x00
#define RTCMR 0x04
#define RTCCR 0x0c
#define RTCIMSC 0x10
#define RTCRIS 0x14
#define RTCCR_START 0x1
#define POLL_US 1000

static uintptr_t named_register(const char *key)
{
	uintptr_t address = cmdline_int(key, 0);

	if (!address || address % sizeof(uint32_t) ||
	    !memory_map(address, sizeof(uint32_t), MAP_DEVICE))
		panic("device_irq= needs %s=ADDRESS, a 32-bit register of the device", key);
	return address;
}

/* Its alarm goes off once and is never cleared, so its mask alone moves the line. */
static bool find_pl031(struct device *device)
{
	int node = dt_find_compatible(DT_NONE, "arm,pl031"), irq = dt_irq(node, 0, NULL);
	uintptr_t base = dt_map(node, 0);

	if (!base || irq < 0)
		return false;
	mmio_write32(base + RTCIMSC, 0);
	/* Starting a clock that already runs would reset it. */
	if (!(mmio_read32(base + RTCCR) & RTCCR_START))
		mmio_write32(base + RTCCR, RTCCR_START);
	/* An alarm for this very second may be ignored, so a later round asks for the next. */
	for (uint32_t ahead = 0; !mmio_read32(base + RTCRIS); ahead = 1) {
		mmio_write32(base + RTCMR, mmio_read32(base + RTCDR) + ahead);
		timer_delay_us(POLL_US);
	}
	*device = (struct device){ irq, { base + RTCIMSC, 1 }, { base + RTCIMSC, 0 } };
	return true;
}

bool device_find(struct device *device)
{
	if (!cmdline_has("device_irq"))
		return find_pl031(device);
	*device = (struct device){
		.irq = cmdline_int("device_irq", 0),
		.raise = { named_register("raise"), cmdline_int("raise_value", 1) },
		.lower = { named_register("lower"), cmdline_int("lower_value", 0) },
	};
	return true;
}
