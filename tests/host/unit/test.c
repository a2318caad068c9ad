/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unit/test.h>

#define TIME_LIMIT_SECONDS 300

static struct test {
	char *name;
	void (*body)(void);
	unsigned int gic_version;
} tests[1024];
static size_t test_count;
static u64 first_seed;

void test_register(const char *file, const char *name, void (*body)(void), unsigned int versions)
{
	const char *stem = strrchr(file, '/') + 1;

	for_each_bit(version, versions) {
		REQUIRE(test_count < ARRAY_SIZE(tests), "there is no room for the test %s", name);

		struct test *test = &tests[test_count++];
		const char *suffix = versions == BIT(3) ? "" : version == 2 ? "-gicv2" : "-gicv3";

		*test = (struct test){ .body = body, .gic_version = version };
		CHECK(asprintf(&test->name, "%.*s.%s%s", (int)strcspn(stem, "."), stem, name,
			       suffix) > 0);
	}
}

static bool succeeds(pid_t child)
{
	int status;

	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

unsigned int fork_each(unsigned int count)
{
	for (unsigned int n = 0; n < count; n++) {
		pid_t child = fork();

		if (!child) {
			alarm(TIME_LIMIT_SECONDS);
			random_seed(first_seed + n);
			return n;
		}
		if (!succeeds(child)) {
			fprintf(stderr, "in case %u of %u\n", n, count);
			exit(1);
		}
	}
	return count;
}

static bool passes(const struct test *test)
{
	pid_t child = fork();

	if (child)
		return succeeds(child);
	alarm(TIME_LIMIT_SECONDS);
	random_seed(first_seed);
	describe_board(test->gic_version, USUAL_CORES);
	test->body();
	exit(0);
}

void list_tests(void)
{
	for (const struct test *test = tests; test < tests + test_count; test++)
		puts(test->name);
}

bool run_tests(const char *prefix, u64 seed)
{
	unsigned int ran = 0, failed = 0;

	first_seed = seed;
	for (const struct test *test = tests; test < tests + test_count; test++) {
		if (strncmp(test->name, prefix, strlen(prefix)))
			continue;
		ran++;
		if (!passes(test)) {
			failed++;
			fprintf(stderr, "failed: %s\n\n", test->name);
		}
	}
	printf("%u of %u passed\n", ran - failed, ran);
	return ran && !failed;
}
