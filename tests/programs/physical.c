/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reserved memory, as the root sees it through /dev/mem.
 *
 *	physical fill BASE SIZE			writes a pattern that depends on the address
 *	physical survey BASE SIZE		prints runs of pages: pattern, zero, other or abort
 *	physical use BASE SIZE COMMAND...	rewrites and checks the pattern while a command runs
 */
#include "common.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#define PAGE_WORDS 512

static volatile uint64_t *memory;
static uint64_t base, words;
static sigjmp_buf on_abort;

static uint64_t pattern(uint64_t word)
{
	return ~(base + 8 * word);
}

static void handle_abort(int number)
{
	siglongjmp(on_abort, number);
}

static const char *classify(uint64_t first)
{
	if (sigsetjmp(on_abort, true))
		return "abort";

	bool patterned = true, zero = true;

	for (uint64_t word = first; word < first + PAGE_WORDS; word++) {
		patterned &= memory[word] == pattern(word);
		zero &= !memory[word];
	}
	return patterned ? "pattern" : zero ? "zero" : "other";
}

static void survey(void)
{
	const char *run = "";

	signal(SIGBUS, handle_abort);
	for (uint64_t word = 0; word < words; word += PAGE_WORDS) {
		const char *kind = classify(word);

		if (strcmp(kind, run))
			printf("%#lx %s\n", base + 8 * word, kind);
		run = kind;
	}
}

static void use(struct worker *self)
{
	while (!stopping) {
		for (uint64_t word = 0; word < words; word += PAGE_WORDS / 4) {
			if (memory[word] != pattern(word))
				errx(1, "the word at %#lx has changed", base + 8 * word);
			memory[word] = pattern(word);
		}
		self->progress++;
	}
}

int main(int argc, char **argv)
{
	static struct worker workers[MAX_CPUS];
	int cpus[MAX_CPUS], count = usable_cpus(cpus);

	if (argc < 4)
		errx(2, "usage: physical fill|survey|use BASE SIZE [COMMAND...]");
	base = strtoull(argv[2], NULL, 0);
	words = strtoull(argv[3], NULL, 0) / 8;
	memory = mmap(NULL, 8 * words, PROT_READ | PROT_WRITE, MAP_SHARED,
		      open("/dev/mem", O_RDWR | O_CLOEXEC), base);
	if (memory == MAP_FAILED)
		err(1, "mapping %s", argv[2]);

	if (!strcmp(argv[1], "fill")) {
		for (uint64_t word = 0; word < words; word++)
			memory[word] = pattern(word);
	} else if (!strcmp(argv[1], "survey")) {
		survey();
	} else {
		for (int i = 0; i < count; i++)
			workers[i] = (struct worker){ .work = use, .cpu = cpus[i] };
		return run_beside_workers(argv + 4, workers, count);
	}
	return 0;
}
