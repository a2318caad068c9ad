/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of the C library that the compiler expects. Normal memory needs no alignment. */
#include <lib/base.h>

struct chunk {
	u64 words[4];
} __attribute__((packed, may_alias));

void *memcpy(void *to, const void *from, size_t size)
{
	const u8 *source = from;
	u8 *target = to;

	for (; size >= sizeof(struct chunk); size -= sizeof(struct chunk)) {
		*(struct chunk *)target = *(const struct chunk *)source;
		target += sizeof(struct chunk);
		source += sizeof(struct chunk);
	}
	while (size--)
		*target++ = *source++;
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	u64 word = (u8)byte * (UINT64_MAX / UINT8_MAX);
	u8 *target = to;

	for (; size >= sizeof(struct chunk); size -= sizeof(struct chunk)) {
		*(struct chunk *)target = (struct chunk){ { word, word, word, word } };
		target += sizeof(struct chunk);
	}
	while (size--)
		*target++ = byte;
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	const u8 *left = a, *right = b;

	for (size_t i = 0; i < size; i++)
		if (left[i] != right[i])
			return left[i] - right[i];
	return 0;
}
