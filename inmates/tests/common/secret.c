/* SPDX-License-Identifier: BSD-2-Clause */
#include "secret.h"

#define HIGHEST_BITS 0x8080808080808080UL
#define PUBLIC_VALUES 101
#define WIDEST_GAP 40

static uint8_t arena[0x10000] __attribute__((aligned(8)));
static size_t used;
static uint64_t gaps = 1;

static uint64_t secret(void)
{
	return cmdline_int("secret", 0) | HIGHEST_BITS;
}

static uint8_t byte_at(uint64_t word, const uint8_t *place)
{
	return word >> 8 * ((uintptr_t)place % sizeof(word));
}

void secret_start_over(void)
{
	const uint64_t word = secret();

	for (size_t i = 0; i < sizeof(arena); i++)
		arena[i] = byte_at(word, &arena[i]);
	used = 0;
}

struct virtio_buffer secret_buffer(uint32_t size)
{
	used += 1 + random_below(&gaps, WIDEST_GAP) + size;
	if (used >= sizeof(arena))
		panic("the buffers do not fit");
	return (struct virtio_buffer){ arena + used - size, size };
}

void fill_public(const struct virtio_buffer *buffers, size_t size)
{
	for (size_t done = 0; done < size; buffers++) {
		for (size_t i = 0; i < buffers->size && done < size; i++)
			((uint8_t *)buffers->data)[i] = done++ % PUBLIC_VALUES;
	}
}

size_t secret_overwritten(void)
{
	const uint64_t word = secret();
	size_t count = 0;

	for (size_t i = 0; i < sizeof(arena); i++)
		count += arena[i] != byte_at(word, &arena[i]);
	return count;
}
