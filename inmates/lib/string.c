/* SPDX-License-Identifier: BSD-2-Clause */
/* These also run with the MMU off, when an unaligned access faults. */
#include <stdint.h>
#include <inmate/string.h>

typedef uint64_t __attribute__((may_alias)) word_t;

#define MISALIGNMENT(pointer) ((uintptr_t)(pointer) % sizeof(word_t))

static void copy_upwards(char *to, const char *from, size_t size)
{
	if (MISALIGNMENT(to) == MISALIGNMENT(from)) {
		for (; size && MISALIGNMENT(to); size--)
			*to++ = *from++;
		for (; size >= sizeof(word_t); size -= sizeof(word_t)) {
			*(word_t *)to = *(const word_t *)from;
			to += sizeof(word_t);
			from += sizeof(word_t);
		}
	}
	while (size--)
		*to++ = *from++;
}

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	copy_upwards(to, from, size);
	return to;
}

void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size) {
		copy_upwards(to, from, size);
		return to;
	}
	while (size--)
		((char *)to)[size] = ((const char *)from)[size];
	return to;
}

void *memset(void *to, int value, size_t size)
{
	word_t word = (uint8_t)value * 0x0101010101010101UL;
	char *next = to;

	for (; size && MISALIGNMENT(next); size--)
		*next++ = (char)value;
	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word))
		*(word_t *)next = word;
	while (size--)
		*next++ = (char)value;
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	const uint8_t *left = a, *right = b;

	for (size_t i = 0; i < size; i++)
		if (left[i] != right[i])
			return left[i] - right[i];
	return 0;
}

size_t strnlen(const char *text, size_t limit)
{
	size_t length = 0;

	while (length < limit && text[length])
		length++;
	return length;
}

size_t strlen(const char *text)
{
	return strnlen(text, SIZE_MAX);
}

int strncmp(const char *a, const char *b, size_t limit)
{
	for (size_t i = 0; i < limit; i++)
		if (a[i] != b[i] || !a[i])
			return (uint8_t)a[i] - (uint8_t)b[i];
	return 0;
}

int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, SIZE_MAX);
}
