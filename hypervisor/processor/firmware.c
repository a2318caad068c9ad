/* SPDX-License-Identifier: BSD-2-Clause */
#include <arch/routines.h>
#include <processor/firmware.h>

#define STANDARD_32(number) (SMCCC_STANDARD | (number))
#define STANDARD_64(number) (SMCCC_STANDARD | SMCCC_64 | (number))
#define PSCI_VERSION_1_0 0x10000
#define SDEI_SIGNAL_EVENT 0

static bool has_smccc_1_1, has_sdei;

s64 firmware_call(u32 function, u64 a, u64 b, u64 c)
{
	u64 x[SMCCC_REGISTERS] = { function, a, b, c };

	arch_call_firmware(x);
	return function & SMCCC_64 ? (s64)x[0] : (int32_t)x[0];
}

void firmware_probe(void)
{
	has_smccc_1_1 = firmware_call(STANDARD_32(PSCI_VERSION), 0, 0, 0) >= PSCI_VERSION_1_0 &&
			firmware_call(STANDARD_32(PSCI_FEATURES), SMCCC_VERSION, 0, 0) >= 0 &&
			firmware_call(SMCCC_VERSION, 0, 0, 0) >= SMCCC_VERSION_1_1;
	/* Older firmware may answer an unknown call with -1 in w0 alone. */
	has_sdei = has_smccc_1_1 && firmware_call(STANDARD_64(SDEI_VERSION), 0, 0, 0) > UINT32_MAX;
}

int firmware_arch_feature(u32 function)
{
	return has_smccc_1_1 ? (int)firmware_call(SMCCC_ARCH_FEATURES, function, 0, 0) :
			       SMCCC_NOT_SUPPORTED;
}

int firmware_cpu_on(u64 mpidr, unsigned int index)
{
	physical_t entry = image.physical + ((uintptr_t)cold_entry - (uintptr_t)&image);

	/* The new CPU reads what this one has prepared for it. */
	dsb(ish);
	return (int)firmware_call(STANDARD_64(PSCI_CPU_ON), mpidr, entry, index);
}

int firmware_cpu_off(void)
{
	return (int)firmware_call(STANDARD_32(PSCI_CPU_OFF), 0, 0, 0);
}

bool firmware_cpu_is_off(u64 mpidr)
{
	return (int)firmware_call(STANDARD_64(PSCI_AFFINITY_INFO), mpidr, 0, 0) ==
	       PSCI_AFFINITY_OFF;
}

bool firmware_has_sdei(void)
{
	return has_sdei;
}

bool firmware_sdei_listen(void)
{
	return has_sdei &&
	       !firmware_call(STANDARD_64(SDEI_EVENT_REGISTER), SDEI_SIGNAL_EVENT,
			      (uintptr_t)sdei_entry, 0) &&
	       !firmware_call(STANDARD_64(SDEI_EVENT_ENABLE), SDEI_SIGNAL_EVENT, 0, 0) &&
	       !firmware_call(STANDARD_64(SDEI_PE_UNMASK), 0, 0, 0);
}

void firmware_sdei_ignore(void)
{
	firmware_call(STANDARD_64(SDEI_PE_MASK), 0, 0, 0);
	firmware_call(STANDARD_64(SDEI_PRIVATE_RESET), 0, 0, 0);
}

void firmware_sdei_signal(u64 mpidr)
{
	/* The target must see why it was signalled. */
	dsb(ish);
	firmware_call(STANDARD_64(SDEI_EVENT_SIGNAL), SDEI_SIGNAL_EVENT, mpidr, 0);
}
