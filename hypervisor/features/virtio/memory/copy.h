/* SPDX-License-Identifier: BSD-2-Clause */
#pragma once

#include <stddef.h>

/* A memcpy() for long runs of Normal memory. It reads and writes each byte once, and no other. */
void arch_copy(void *to, const void *from, size_t size);
