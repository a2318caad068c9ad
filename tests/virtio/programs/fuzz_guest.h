/* SPDX-License-Identifier: BSD-2-Clause */
/* A stand-in for the driver, the hypervisor and the guest. */
#pragma once

#include "virtio/port.h"

#define FUZZ_QUEUE_SIZE 16
#define FUZZ_AREA_SIZE (2 * MIB)
/* Bytes that must never reach the guest, and bytes that may. */
#define SECRET 0xa5
#define HARMLESS 0x11

/* `payload` fills a chain's bytes after its head. */
void guest_start(uint8_t *area, uint8_t payload);
void guest_reset(uint64_t features);
void guest_post(unsigned int queue, uint32_t readable, uint32_t writable);
