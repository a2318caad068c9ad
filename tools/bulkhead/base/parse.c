// SPDX-License-Identifier: BSD-2-Clause
#include "base/parse.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"

bool parse_number(const char *text, uint64_t *number)
{
	static const char digits[] = "0123456789abcdef";
	bool hexadecimal = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
	unsigned int base = hexadecimal ? 16 : 10;

	if (hexadecimal)
		text += 2;
	if (!isxdigit((unsigned char)*text))
		return false;
	for (*number = 0; *text; text++) {
		const char *digit = memchr(digits, tolower((unsigned char)*text), base);

		if (*text == '_')
			continue;
		if (!digit || __builtin_mul_overflow(*number, base, number) ||
		    __builtin_add_overflow(*number, digit - digits, number))
			return false;
	}
	return true;
}

struct unit {
	const char *suffix;
	double factor;
};

/* A decimal number and a unit. The result is rounded, and saturates. */
static bool parse_quantity(const char *text, const struct unit *units, size_t unit_count,
			   double divisor, uint64_t *quantity)
{
	const double largest = 1e15;
	size_t length = strspn(text, "0123456789.");
	char *end;
	double count = strtod(text, &end);

	if (!length || end != text + length)
		return false;
	/* One space may come before the unit. */
	if (end[0] == ' ' && end[1])
		end++;
	for (size_t i = 0; i < unit_count; i++) {
		double total = count * units[i].factor / divisor;

		if (strcmp(end, units[i].suffix) == 0) {
			*quantity = (uint64_t)(total < largest ? total + 0.5 : largest);
			return true;
		}
	}
	return false;
}

/* In microseconds. These are the units that a system file allows, and some longer ones. */
static const struct unit times[] = {
	{ "", 1e6 },	 { "us", 1 },	  { "\u00b5s", 1 }, { "\u03bcs", 1 },
	{ "ms", 1e3 },	 { "s", 1e6 },	  { "sec", 1e6 },   { "m", 60e6 },
	{ "min", 60e6 }, { "h", 3600e6 }, { "d", 86400e6 },
};

bool parse_milliseconds(const char *text, uint64_t *milliseconds)
{
	return parse_quantity(text, times, ARRAY_SIZE(times), US_PER_MS, milliseconds);
}

bool parse_microseconds(const char *text, uint64_t *microseconds)
{
	return parse_quantity(text, times, ARRAY_SIZE(times), 1, microseconds);
}

/* As in a system file, these are powers of 1024. The case matters: "Mb/s" would be bits. */
bool parse_rate(const char *text, uint64_t *bytes_per_second)
{
	static const struct unit rates[] = {
		{ "B/s", 1 },	    { "kB/s", 0x1p10 },	 { "KB/s", 0x1p10 }, { "KiB/s", 0x1p10 },
		{ "MB/s", 0x1p20 }, { "MiB/s", 0x1p20 }, { "GB/s", 0x1p30 }, { "GiB/s", 0x1p30 },
		{ "K/s", 0x1p10 },  { "M/s", 0x1p20 },	 { "G/s", 0x1p30 },
	};

	return parse_quantity(text, rates, ARRAY_SIZE(rates), 1, bytes_per_second);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit sizes[] = {
		{ "", 1 },	   { "K", 0x1p10 },  { "kB", 0x1p10 },	{ "KB", 0x1p10 },
		{ "KiB", 0x1p10 }, { "M", 0x1p20 },  { "MB", 0x1p20 },	{ "MiB", 0x1p20 },
		{ "G", 0x1p30 },   { "GB", 0x1p30 }, { "GiB", 0x1p30 },
	};

	return parse_quantity(text, sizes, ARRAY_SIZE(sizes), 1, bytes);
}

uint64_t keyed_number(const char *text, const char *key)
{
	size_t length = strlen(key);

	while (*text) {
		if (strncmp(text, key, length) == 0 && text[length] == ' ')
			return strtoull(text + length, NULL, 0);
		text += strcspn(text, "\n");
		text += *text == '\n';
	}
	return 0;
}

bool next_list_range(const char **list, unsigned int *first, unsigned int *last)
{
	char *end;

	if (!isdigit((unsigned char)**list))
		return false;
	*first = *last = (unsigned int)strtoul(*list, &end, 10);
	if (*end == '-')
		*last = (unsigned int)strtoul(end + 1, &end, 10);
	*list = end + (*end == ',');
	return true;
}
