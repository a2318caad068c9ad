/* SPDX-License-Identifier: BSD-2-Clause */
/* find-in-process PID HEX...: prints how often each string of bytes is in a process's memory. */
#include <fcntl.h>
#include "common.h"

#define LONGEST 32
#define MOST_PATTERNS 16
#define CHUNK 0x10000

static struct pattern {
	uint8_t bytes[LONGEST];
	size_t size;
	unsigned long count;
} patterns[MOST_PATTERNS];
static int pattern_count;

static void add_pattern(const char *hex)
{
	struct pattern *pattern = &patterns[pattern_count++];

	while (pattern->size < LONGEST &&
	       sscanf(hex + 2 * pattern->size, "%2hhx", &pattern->bytes[pattern->size]) == 1)
		pattern->size++;
}

/* Counts those that start within the chunk. */
static void search(const uint8_t *bytes, size_t size)
{
	static const uint8_t zeros[CHUNK + LONGEST];

	if (!memcmp(bytes, zeros, size))
		return;
	for (struct pattern *each = patterns; each < patterns + pattern_count; each++) {
		const uint8_t *at = bytes;

		while ((at = memmem(at, bytes + size - at, each->bytes, each->size)) &&
		       at++ < bytes + CHUNK)
			each->count++;
	}
}

int main(int argc, char **argv)
{
	static uint8_t bytes[CHUNK + LONGEST];
	unsigned long start, end;
	char path[64], rights;
	FILE *maps;
	int memory;

	if (argc < 3 || argc - 2 > MOST_PATTERNS)
		errx(2, "usage: find-in-process PID HEX...");
	for (int i = 2; i < argc; i++)
		add_pattern(argv[i]);
	snprintf(path, sizeof(path), "/proc/%s/maps", argv[1]);
	maps = fopen(path, "r");
	snprintf(path, sizeof(path), "/proc/%s/mem", argv[1]);
	memory = open(path, O_RDONLY);
	if (!maps || memory < 0)
		err(1, "%s", path);

	while (fscanf(maps, "%lx-%lx %c%*[^\n]", &start, &end, &rights) == 3) {
		for (; rights == 'r' && start < end; start += CHUNK) {
			size_t wanted = end - start < sizeof(bytes) ? end - start : sizeof(bytes);
			ssize_t size = pread(memory, bytes, wanted, start);

			if (size > 0)
				search(bytes, size);
		}
	}
	fclose(maps);
	for (int i = 0; i < pattern_count; i++)
		printf("%lu\n", patterns[i].count);
	return 0;
}
