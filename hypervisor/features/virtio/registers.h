/* SPDX-License-Identifier: BSD-2-Clause */
#pragma once

#include <lib/mmio.h>

/* A cell's row of transports. Its state is the array of its devices. */
extern const struct mmio_device virtio_registers;
