/* SPDX-License-Identifier: BSD-2-Clause */
/* The largest machine, and one step beyond it. */
#include <unit/test.h>

TEST(one_cpu_too_many_is_refused_at_enable)
{
	struct descriptor system;

	describe_board(3, BULKHEAD_MAX_CPUS);
	system = system_descriptor();
	append(&system, FIRST(&system, cpu));
	power_on(BIT(0));
	CHECK_CAUSE(try_enable(&system), TOO_MANY_RECORDS, BULKHEAD_RECORD_CPU, BULKHEAD_MAX_CPUS);
}

TEST(full_machine_refuses_one_more_cell_until_another_is_destroyed)
{
	const unsigned int cells = 31;
	struct descriptor system, extra;
	u64 before;

	describe_board(3, cells + 1);
	system = system_descriptor();
	/* What descriptor.h asks for so many CPUs and cells, each with a region and a donation. */
	FIRST(&system, hypervisor)->size = (768 + (16 + 40 + 2 * 16) * (cells + 1)) * KIB;
	power_on(BIT(0));
	CHECK_ACCEPTED(try_enable(&system));
	for (unsigned int n = 1; n <= cells; n++)
		run_on(n, BIT(n));
	before = ownership();
	extra = cell_descriptor(cells + 1, BIT(0));
	CHECK_REFUSED(try_create(&extra), CPU_ONLINE);
	extra = cell_descriptor(cells + 1, BIT(cells));
	CHECK_CLASH(try_create(&extra), CPU_TAKEN, cells, 0, cells);
	CHECK_EQUAL(ownership(), before);
	order(BULKHEAD_HC_CELL_DESTROY, cells);
	CHECK_EQUAL(create(&extra), cells);
}
