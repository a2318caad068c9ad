/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Test guests. Each TEST prints "ok NAME", "skip NAME: why" or "FAIL NAME: what was
 * expected and seen", and ends at its first failure. On the command line, `only=NAME`
 * picks one, and `bare` says that there is no hypervisor.
 */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <inmate.h>

/* For what must happen. It is long, because the host may be very busy. */
#define PATIENCE_SECONDS 20

struct test {
	const char *name;
	void (*run)(void);
	int line;
	struct test *next;
};

void add_test(struct test *test);

#define TEST(name)                                                         \
	static void name(void);                                            \
	__attribute__((constructor)) static void add_##name(void)          \
	{                                                                  \
		static struct test test = { #name, name, __LINE__, NULL }; \
		add_test(&test);                                           \
	}                                                                  \
	static void name(void)

/* Runs the tests in the order of the source. The hooks, or NULL, run on each CPU that one uses. */
int run_tests(void (*set_up)(void), void (*tear_down)(void));

_Noreturn void fail_at(int line, const char *format, ...) INMATE_PRINTF(2, 3);
_Noreturn void skip(const char *why);
void skip_if_bare(void);

/* Words for the next failure, such as which turn of a loop this is. */
void context(const char *format, ...) INMATE_PRINTF(1, 2);

void expect_at(int line, const char *what, int64_t seen, int64_t expected);
void expect_text_at(int line, const char *seen, const char *expected);

#define FAIL(...) fail_at(__LINE__, __VA_ARGS__)
#define EXPECT(seen, expected) expect_at(__LINE__, #seen, (int64_t)(seen), (int64_t)(expected))
#define EXPECT_TEXT(seen, expected) expect_text_at(__LINE__, seen, expected)

uint64_t patience_ends(void);

/* Polls until `seen` is as expected, or patience ends. */
#define EVENTUALLY(seen, expected)                                                   \
	do {                                                                         \
		uint64_t end_ = patience_ends();                                     \
		int64_t seen_, expected_ = (int64_t)(expected);                      \
		while ((seen_ = (int64_t)(seen)) != expected_ && timer_now() < end_) \
			cpu_relax();                                                 \
		expect_at(__LINE__, "after a long wait, " #seen, seen_, expected_);  \
	} while (0)

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define INCREMENT(variable) __atomic_add_fetch(&(variable), 1, __ATOMIC_ACQ_REL)

/*
 * Runs a function, which may fail the test, on another CPU. That is started if need be,
 * and stays on until the test ends. on_cpu() is begin_on_cpu() and finish_on_cpu().
 */
typedef void (*job_t)(unsigned int argument);
void begin_on_cpu(unsigned int cpu, job_t job, unsigned int argument);
void finish_on_cpu(unsigned int cpu);
void on_cpu(unsigned int cpu, job_t job, unsigned int argument);
void bring_up(unsigned int cpu);

/* Calls `probe`, stepping over instructions that raise an exception; returns the first's ESR, or 0. */
uint64_t exception_from(void (*probe)(void));

/* A number below `limit`, from a sequence that depends only on the first `*state`. */
unsigned int random_below(uint64_t *state, unsigned int limit);

#endif
