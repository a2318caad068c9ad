/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks, and a repeatable series of messages. */
#ifndef TESTS_LINK_COMMON_H
#define TESTS_LINK_COMMON_H

#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST 3000
#define EXPECT(actual, expected) expect((long)(actual), (long)(expected), #actual, __LINE__)

struct message {
	const uint8_t *data;
	uint32_t length;
};

/* Every message is some part of this. */
static uint8_t text[2 * LONGEST];

static void expect(long actual, long expected, const char *what, int line)
{
	if (actual != expected)
		errx(1, "line %d: %s is %ld, not %ld", line, what, actual, expected);
}

static uint32_t below(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)((*seed >> 32) % limit);
}

static void make_text(void)
{
	uint64_t seed = 0;

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (uint8_t)below(&seed, 256);
}

static struct message next_message(uint64_t *seed)
{
	uint32_t length = below(seed, below(seed, 16) ? 100 : LONGEST + 1);

	return (struct message){ text + below(seed, LONGEST), length };
}

static void expect_message(uint64_t *seed, const void *data, long length)
{
	struct message message = next_message(seed);

	EXPECT(length, message.length);
	EXPECT(memcmp(data, message.data, message.length), 0);
}

#endif
