/* SPDX-License-Identifier: BSD-2-Clause */
/* SHA-256 by Arm's instructions for it, which take a twentieth as many as portable code. */
#pragma once

#include "base/util.h"

/* Adds whole blocks of 64 bytes to the hash's state. Returns false if the CPU has no such means. */
bool sha256_arm_blocks(uint32_t state[8], const uint8_t *data, size_t count);
