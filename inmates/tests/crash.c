/* SPDX-License-Identifier: BSD-2-Clause */
/* Each of these, chosen by `only=`, must end in the library's report. */
#include "common/check.h"

TEST(null_pointer)
{
	mmio_write32(8, 0);
}

TEST(undefined_instruction)
{
	__asm__ volatile("udf #0");
}

TEST(fault_within_printf)
{
	static const char *volatile wild = (const char *)0x10;

	printf("%s", wild);
}

TEST(interrupt_without_handler)
{
	irq_enable(5);
	ipi_send(0, 5);
	timer_sleep_us(PATIENCE_SECONDS * 1000000);
}

TEST(double_free)
{
	static void *volatile block;

	block = malloc(8);
	free(block);
	// cppcheck-suppress doubleFree
	free(block);
}

TEST(bad_number)
{
	cmdline_int("only", 0);
}

int main(void)
{
	return run_tests(NULL, NULL);
}
