/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * keep-state COMMAND...
 *
 * Holds SVE registers, pointer-authentication keys and MTE tags on every CPU while a command runs,
 * and fails if any of them changes. It prints the longest vector length.
 */
#include "common.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define MAX_VECTOR 256
#define STATE_SIZE(length) (32 * (length) + 17 * (length) / 8)
#define KEYS 5
#define TAG_SHIFT 56

void hold_vectors(const uint8_t *load, uint8_t *store, atomic_int *until, atomic_ulong *progress);
int vector_length(void);
void sign_with_each_key(uint64_t pointer, uint64_t signatures[KEYS]);
void store_tag(void *pointer);
void *load_tag(void *pointer);

static uint64_t signatures[KEYS];
static _Thread_local sigjmp_buf on_tag_fault;

static void handle_fault(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code == SEGV_MTESERR)
		siglongjmp(on_tag_fault, 1);
	signal(number, SIG_DFL);
}

static char *tagged_memory(int cpu)
{
	char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_MTE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mapping tagged memory");
	memory += (uint64_t)(1 + cpu % 7) << TAG_SHIFT;
	store_tag(memory);
	return memory;
}

static void check_tags(char *memory, int cpu)
{
	volatile char *mistagged = memory + (1UL << TAG_SHIFT);

	if (load_tag((void *)mistagged) != memory)
		errx(1, "CPU %d lost a memory tag", cpu);
	*(volatile char *)memory = 1;
	if (!sigsetjmp(on_tag_fault, true)) {
		*mistagged = 1;
		errx(1, "CPU %d no longer checks memory tags", cpu);
	}
}

static void check_keys(int cpu)
{
	uint64_t now[KEYS];

	sign_with_each_key((uint64_t)signatures, now);
	if (memcmp(now, signatures, sizeof(now)))
		errx(1, "CPU %d signs pointers differently", cpu);
}

static void hold(struct worker *self)
{
	_Alignas(16) uint8_t before[STATE_SIZE(MAX_VECTOR)], after[STATE_SIZE(MAX_VECTOR)];
	int length = vector_length(), size = STATE_SIZE(length), ffr = size - length / 8;
	char *memory = tagged_memory(self->cpu);
	unsigned int seed = self->cpu;

	for (int i = 0; i < ffr; i++)
		before[i] = rand_r(&seed);
	/* FFR must be a run of ones from its first bit. */
	memset(before + ffr, 0, size - ffr);
	before[ffr] = 0x1f;

	hold_vectors(before, after, &stopping, &self->progress);

	if (vector_length() != length || memcmp(before, after, size))
		errx(1, "CPU %d lost SVE state", self->cpu);
	check_keys(self->cpu);
	check_tags(memory, self->cpu);
}

int main(int argc, char **argv)
{
	static struct worker workers[MAX_CPUS];
	struct sigaction action = { .sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO };
	int cpus[MAX_CPUS], count = usable_cpus(cpus);

	if (argc < 2)
		errx(2, "usage: keep-state COMMAND...");
	if (!(getauxval(AT_HWCAP) & HWCAP_PACA))
		errx(1, "there is no pointer authentication");
	if (prctl(PR_SVE_SET_VL, MAX_VECTOR) < 0)
		err(1, "enabling SVE");
	if (prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0))
		err(1, "enabling MTE");
	sigaction(SIGSEGV, &action, NULL);
	sign_with_each_key((uint64_t)signatures, signatures);
	printf("%d bits\n", 8 * vector_length());

	for (int i = 0; i < count; i++)
		workers[i] = (struct worker){ .work = hold, .cpu = cpus[i] };
	return run_beside_workers(argv + 1, workers, count);
}
