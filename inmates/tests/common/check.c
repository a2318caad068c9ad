/* SPDX-License-Identifier: BSD-2-Clause */
#include "check.h"

enum outcome {
	PASSED,
	FAILED,
	SKIPPED
};

static struct worker {
	void *escape[5]; /* for __builtin_longjmp */
	job_t job;
	unsigned int argument;
	bool on;
	bool dismissed;
} workers[CPU_MAX];

static struct test *tests, *current;
static enum outcome outcome;
static char context_text[160];
static void (*set_up_cpu)(void), (*tear_down_cpu)(void);

void add_test(struct test *test)
{
	struct test **link = &tests;

	while (*link && (*link)->line < test->line)
		link = &(*link)->next;
	test->next = *link;
	*link = test;
}

static _Noreturn __attribute__((noinline)) void escape(enum outcome how)
{
	STORE(outcome, how);
	__builtin_longjmp(workers[cpu_id()].escape, 1);
}

static __attribute__((noinline)) void attempt(job_t job, unsigned int argument)
{
	if (!__builtin_setjmp(workers[cpu_id()].escape))
		job(argument);
}

void context(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(context_text, sizeof(context_text), format, arguments);
	va_end(arguments);
}

void fail_at(int line, const char *format, ...)
{
	char text[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	printf("FAIL %s: line %d, CPU %u: %s%s%s\n", current->name, line, cpu_id(), context_text,
	       *context_text ? ": " : "", text);
	escape(FAILED);
}

void skip(const char *why)
{
	printf("skip %s: %s\n", current->name, why);
	escape(SKIPPED);
}

void skip_if_bare(void)
{
	if (cmdline_has("bare"))
		skip("it needs a hypervisor");
}

void expect_at(int line, const char *what, int64_t seen, int64_t expected)
{
	if (seen != expected)
		fail_at(line, "%s: expected %ld (%#lx), saw %ld (%#lx)", what, expected, expected,
			seen, seen);
}

void expect_text_at(int line, const char *seen, const char *expected)
{
	if (!seen || strcmp(seen, expected))
		fail_at(line, "expected '%s', saw '%s'", expected, seen);
}

uint64_t patience_ends(void)
{
	return timer_now() + PATIENCE_SECONDS * timer_frequency();
}

static void serve(void *argument)
{
	struct worker *worker = argument;

	while (!LOAD(worker->dismissed)) {
		job_t job = LOAD(worker->job);

		if (job) {
			attempt(job, worker->argument);
			STORE(worker->job, NULL);
		}
		cpu_relax();
	}
}

static void call_hook(unsigned int after)
{
	void (*hook)(void) = after ? tear_down_cpu : set_up_cpu;

	if (hook)
		hook();
}

static void post(unsigned int cpu, job_t job, unsigned int argument)
{
	workers[cpu].argument = argument;
	STORE(workers[cpu].job, job);
}

/* A job has patience of its own, and its failure says more than this would. */
static void await(unsigned int cpu)
{
	uint64_t end = timer_now() + 6 * PATIENCE_SECONDS * timer_frequency();

	while (LOAD(workers[cpu].job)) {
		if (timer_now() > end)
			panic("%s: CPU %u does not answer", current->name, cpu);
		cpu_relax();
	}
}

void finish_on_cpu(unsigned int cpu)
{
	await(cpu);
	if (LOAD(outcome) != PASSED)
		escape(outcome);
}

void bring_up(unsigned int cpu)
{
	if (workers[cpu].on)
		return;
	workers[cpu].dismissed = false;
	EXPECT(cpu_start(cpu, serve, &workers[cpu]), PSCI_SUCCESS);
	workers[cpu].on = true;
	post(cpu, call_hook, false);
	finish_on_cpu(cpu);
}

void begin_on_cpu(unsigned int cpu, job_t job, unsigned int argument)
{
	bring_up(cpu);
	post(cpu, job, argument);
}

void on_cpu(unsigned int cpu, job_t job, unsigned int argument)
{
	if (cpu == cpu_id()) {
		job(argument);
	} else {
		begin_on_cpu(cpu, job, argument);
		finish_on_cpu(cpu);
	}
}

static void run_current(unsigned int unused)
{
	call_hook(false);
	current->run();
	context("afterwards");
	for (unsigned int cpu = 0; cpu < cpu_count(); cpu++)
		if (cpu == 0 || workers[cpu].on)
			on_cpu(cpu, call_hook, true);
}

static void dismiss_workers(void)
{
	for (unsigned int cpu = 1; cpu < cpu_count(); cpu++) {
		if (!workers[cpu].on)
			continue;
		await(cpu);
		STORE(workers[cpu].dismissed, true);
		cpu_join(cpu);
		workers[cpu].on = false;
	}
}

int run_tests(void (*set_up)(void), void (*tear_down)(void))
{
	char only[128];
	int failures = 0;

	set_up_cpu = set_up;
	tear_down_cpu = tear_down;
	for (current = tests; current; current = current->next) {
		if (strcmp(cmdline_string("only", only, sizeof(only), current->name),
			   current->name))
			continue;
		outcome = PASSED;
		context_text[0] = '\0';
		attempt(run_current, 0);
		dismiss_workers();
		if (outcome == PASSED)
			printf("ok %s\n", current->name);
		failures += outcome == FAILED;
	}
	return failures;
}

static uint64_t first_esr;

static bool step_over(struct exception_frame *frame)
{
	if (!first_esr)
		first_esr = frame->esr;
	frame->pc += 4;
	return true;
}

uint64_t exception_from(void (*probe)(void))
{
	exception_handler_t previous;

	STORE(first_esr, 0);
	previous = exception_set_handler(step_over);
	probe();
	exception_set_handler(previous);
	return LOAD(first_esr);
}

/* Knuth's 64-bit linear congruential generator, of which only the high bits are good. */
unsigned int random_below(uint64_t *state, unsigned int limit)
{
	*state = *state * 6364136223846793005UL + 1442695040888963407UL;
	return (unsigned int)((*state >> 32) * limit >> 32);
}
