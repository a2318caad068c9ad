/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading numbers from the command line and from sysfs. */
#pragma once

#include "base/util.h"

/* Decimal, or hexadecimal after 0x. Underscores may group the digits. */
bool parse_number(const char *text, uint64_t *number);

/* Seconds, such as "2" or "0.5", or a number with a unit: us, ms, s, m, h or d. */
bool parse_milliseconds(const char *text, uint64_t *milliseconds);
bool parse_microseconds(const char *text, uint64_t *microseconds);

/* Bytes, or a number with a unit, such as "4MiB". */
bool parse_size(const char *text, uint64_t *bytes);

/* "200MB/s" or "1.5 GiB/s". */
bool parse_rate(const char *text, uint64_t *bytes_per_second);

/* Looks a key up in lines of "KEY NUMBER". Returns 0 if no line has it. */
uint64_t keyed_number(const char *text, const char *key);

/* Steps through a list such as "0,2-5". Returns false at its end. */
bool next_list_range(const char **list, unsigned int *first, unsigned int *last);
