// SPDX-License-Identifier: BSD-2-Clause
#include "logs/entry.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "logs/quota.h"

#define ESCAPE 0x1b

/* The length of the sequence that sets colors (SGR) at the start of the text, or 0. */
static size_t color_length(const char *text, size_t size)
{
	size_t length = 2;

	if (size < 3 || text[0] != ESCAPE || text[1] != '[')
		return 0;
	while (length < size && text[length] >= '0' && text[length] <= ';')
		length++;
	return length < size && text[length] == 'm' ? length + 1 : 0;
}

void entry_set_text(struct entry *entry, struct bytes text)
{
	const char *next = (const char *)text.data;
	const char *end = next + min_u64(text.size, ENTRY_MOST_BYTES);
	char *out = entry->text;

	while (next < end && *next == '\r')
		next++;
	while (next < end && end[-1] == '\r')
		end--;
	while (next < end) {
		size_t left = (size_t)(end - next);
		size_t length = *next == '\t' ? 1 : (size_t)printable_utf8(next, left);

		if (length && length <= left) {
			out = mempcpy(out, next, length);
			next += length;
		} else if (color_length(next, left)) {
			next += color_length(next, left);
		} else {
			out += sprintf(out, "\\x%02x", (unsigned char)*next++);
		}
	}
	*out = '\0';
}

/* The words may have a path in them, so they are escaped too. */
void entry_set_words(struct entry *entry, const char *format, ...)
{
	char words[ENTRY_MOST_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	entry_set_text(entry, (struct bytes){ (const uint8_t *)words, strlen(words) });
}

static char sign_of(enum entry_kind kind)
{
	switch (kind) {
	case ENTRY_LINE:
		return '|';
	case ENTRY_REST_OF_LINE:
		return '+';
	case ENTRY_EARLIER_LINE:
		return '<';
	default:
		return '*';
	}
}

size_t entry_format(char line[ENTRY_LINE_SIZE], const struct entry *entry, uint64_t real_time)
{
	time_t seconds = (time_t)(real_time / NS_PER_SECOND);
	unsigned int microseconds = (unsigned int)(real_time % NS_PER_SECOND / NS_PER_US);
	struct tm utc;
	size_t length =
		strftime(line, ENTRY_LINE_SIZE, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));

	return length + (size_t)snprintf(line + length, ENTRY_LINE_SIZE - length, ".%06uZ %c %s\n",
					 microseconds, sign_of(entry->kind), entry->text);
}
