// SPDX-License-Identifier: BSD-2-Clause
#include "fuzz_input.h"

static struct bytes input;

void input_start(const uint8_t *data, size_t size)
{
	input = (struct bytes){ data, size };
}

bool input_is_left(void)
{
	return input.size;
}

uint8_t input_byte(void)
{
	if (!input.size)
		return 0;
	input.size--;
	return *input.data++;
}

void input_bytes(void *data, size_t size)
{
	for (size_t index = 0; index < size; index++)
		((uint8_t *)data)[index] = input_byte();
}
