// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Debian's kernels are built without SME, so this module uses it in their stead, and they leave
 * its state alone. Writing to the parameter `state` fills ZA and TPIDR2_EL0 on each online CPU;
 * reading it says, for each, how long a row is and whether all is as it was left.
 */
#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/smp.h>

#define SME ".arch armv9-a+sme\n"
#define CPACR_SMEN_EL1 BIT(24)
#define SMCR_LONGEST 0xf
#define MAX_ROW 256

struct finding {
	unsigned long length;
	bool intact;
};

static unsigned long row_length(void)
{
	unsigned long length;

	asm volatile(SME "rdsvl %0, #1" : "=r"(length));
	return length;
}

static u8 pattern(unsigned int row, unsigned int column)
{
	return smp_processor_id() + 3 * row + 7 * column;
}

static void fill(void *unused)
{
	u8 bytes[MAX_ROW] __aligned(16);

	sysreg_clear_set(cpacr_el1, 0, CPACR_SMEN_EL1);
	isb();
	write_sysreg_s(SMCR_LONGEST, SYS_SMCR_EL1);
	write_sysreg_s(~(u64)smp_processor_id(), SYS_TPIDR2_EL0);
	asm volatile(SME "smstart za");

	for (unsigned int row = 0; row < row_length(); row++) {
		for (unsigned int column = 0; column < MAX_ROW; column++)
			bytes[column] = pattern(row, column);
		asm volatile(SME "mov w12, %w0\n ldr za[w12, 0], [%1]"
			     :
			     : "r"(row), "r"(bytes)
			     : "x12", "memory");
	}
}

static void inspect(void *result)
{
	struct finding *finding = result;
	u8 bytes[MAX_ROW] __aligned(16);

	finding->length = row_length();
	finding->intact = read_sysreg_s(SYS_TPIDR2_EL0) == ~(u64)smp_processor_id();
	for (unsigned int row = 0; row < finding->length; row++) {
		asm volatile(SME "mov w12, %w0\n str za[w12, 0], [%1]"
			     :
			     : "r"(row), "r"(bytes)
			     : "x12", "memory");
		for (unsigned int column = 0; column < finding->length; column++)
			finding->intact &= bytes[column] == pattern(row, column);
	}
}

static int set_state(const char *value, const struct kernel_param *parameter)
{
	on_each_cpu(fill, NULL, true);
	return 0;
}

static int get_state(char *text, const struct kernel_param *parameter)
{
	struct finding finding;
	int cpu, size = 0;

	for_each_online_cpu(cpu) {
		smp_call_function_single(cpu, inspect, &finding, true);
		size += scnprintf(text + size, PAGE_SIZE - size, "%lu bits %s\n",
				  8 * finding.length, finding.intact ? "intact" : "changed");
	}
	return size;
}

static const struct kernel_param_ops state_operations = { .set = set_state, .get = get_state };
module_param_cb(state, &state_operations, NULL, 0600);

MODULE_DESCRIPTION("Holds SME state for Bulkhead's tests");
MODULE_LICENSE("Dual BSD/GPL");
