// SPDX-License-Identifier: BSD-2-Clause
#include "json.h"

#include <stdio.h>

#include "text.h"

void json_string(const char *text)
{
	if (!*text) {
		fputs("null", stdout);
		return;
	}
	putchar('"');
	for (; *text; text++) {
		unsigned char c = (unsigned char)*text;

		if (c == '"' || c == '\\')
			printf("\\%c", c);
		else if (c < ' ')
			printf("\\u%04x", c);
		else
			putchar(c);
	}
	putchar('"');
}

void json_cpu_list(const char *list)
{
	const char *separator = "";
	unsigned int first, last;

	putchar('[');
	while (next_cpu_range(&list, &first, &last)) {
		for (unsigned int cpu = first; cpu <= last; cpu++, separator = ",")
			printf("%s%u", separator, cpu);
	}
	putchar(']');
}
