/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of the daemon's fuzzer share: the input, and stand-ins for both of its peers. */
#pragma once

#include "virtio/device.h"

#define FUZZ_QUEUE_SIZE 16
#define FUZZ_AREA_SIZE (2 * MIB)
/* Bytes that must never reach the guest, and bytes that may. */
#define SECRET 0xa5
#define HARMLESS 0x11

/* Past the end of the input, these give zeros. */
void input_start(const uint8_t *data, size_t size);
bool input_is_left(void);
uint8_t input_byte(void);
void input_bytes(void *data, size_t size);

/* The driver, the hypervisor and the guest. `payload` fills a chain's bytes after its head. */
void guest_start(uint8_t *area, uint8_t payload);
void guest_reset(uint64_t features);
void guest_post(unsigned int queue, uint32_t readable, uint32_t writable);

/* A vhost-user back end. */
int peer_connect(unsigned int device);
void peer_use(void);
void peer_stop(void);
