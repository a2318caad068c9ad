/* SPDX-License-Identifier: BSD-2-Clause */
/* The fuzzer's input, a byte at a time. Past its end there are zeros. */
#pragma once

#include "base/util.h"

void input_start(const uint8_t *data, size_t size);
bool input_is_left(void);
uint8_t input_byte(void);
void input_bytes(void *data, size_t size);
