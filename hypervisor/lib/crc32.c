/* SPDX-License-Identifier: BSD-2-Clause */
#include <lib/crc32.h>

#define REVERSED_POLYNOMIAL 0xedb88320

static u32 table[256];

static void fill_table(void)
{
	for (u32 byte = 0; byte < ARRAY_SIZE(table); byte++) {
		u32 crc = byte;

		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? REVERSED_POLYNOMIAL : 0);
		table[byte] = crc;
	}
}

u32 crc32_of(const void *data, size_t size)
{
	const u8 *bytes = data;
	u32 crc = UINT32_MAX;

	if (!table[1])
		fill_table();
	for (size_t i = 0; i < size; i++)
		crc = crc >> 8 ^ table[(u8)crc ^ bytes[i]];
	return ~crc;
}
