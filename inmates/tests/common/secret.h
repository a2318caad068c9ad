/* SPDX-License-Identifier: BSD-2-Clause */
/* Virtio chains whose buffers lie amid a secret, which `secret=N` on the command line gives. */
#ifndef TESTS_SECRET_H
#define TESTS_SECRET_H

#include <inmate/virtio.h>
#include "check.h"

/* Fills the memory for buffers with it. Each of its bytes has the highest bit, and no public one has. */
void secret_start_over(void);

/* The next buffer, at any alignment and with a gap before it. It holds the secret. */
struct virtio_buffer secret_buffer(uint32_t size);

/* Overwrites buffers, end to end, with the first `size` of the public bytes 0, 1... 100, 0, 1... */
void fill_public(const struct virtio_buffer *buffers, size_t size);

/* How many bytes of the memory for buffers are not the secret's. */
size_t secret_overwritten(void);

#endif
