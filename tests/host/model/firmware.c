/* SPDX-License-Identifier: BSD-2-Clause */
/* PSCI, SMCCC and SDEI, as EL3 serves them. */
#include <arch/routines.h>
#include <model/machine.h>
#include <processor/smccc.h>

#define STANDARD(number) (SMCCC_STANDARD | (number))
#define PSCI_INTERNAL_FAILURE (-6)
#define SDEI_VERSION_1_0 BIT(48)

static struct core *core_with(u64 affinity)
{
	for_each_core(core)
		if ((core->registers[R_mpidr_el1] & MPIDR_AFFINITY) == affinity)
			return core;
	return NULL;
}

static s64 cpu_on(struct core *core, physical_t entry, u64 argument)
{
	REQUIRE(entry == image.physical + ((uintptr_t)cold_entry - (uintptr_t)&image),
		"firmware was told to run %#lx at EL2", entry);
	if (!core)
		return PSCI_INVALID_PARAMETERS;
	if (core->state != CORE_OFF)
		return core->state == CORE_BOOTING ? PSCI_ON_PENDING : PSCI_ALREADY_ON;
	if (core->refuses_on)
		return PSCI_INTERNAL_FAILURE;
	registers_reset(core);
	core->boot_argument = argument;
	core->state = CORE_BOOTING;
	machine.effects++;
	return PSCI_SUCCESS;
}

static s64 affinity_info(const struct core *core)
{
	if (!core)
		return PSCI_INVALID_PARAMETERS;
	if (core->state == CORE_BOOTING)
		return PSCI_AFFINITY_ON_PENDING;
	return core->state == CORE_OFF ? PSCI_AFFINITY_OFF : PSCI_AFFINITY_ON;
}

static s64 workaround(u32 function)
{
	bool has = (function == SMCCC_ARCH_WORKAROUND_1 && machine.board.workaround_1) ||
		   (function == SMCCC_ARCH_WORKAROUND_3 && machine.board.workaround_3);

	return has ? 0 : SMCCC_NOT_SUPPORTED;
}

static s64 sdei(u32 number, struct core *target)
{
	if (!machine.board.sdei)
		return UINT32_MAX;
	if (number == SDEI_VERSION)
		return SDEI_VERSION_1_0;
	if (number == SDEI_PE_UNMASK || number == SDEI_PE_MASK)
		current->sdei_listens = number == SDEI_PE_UNMASK;
	if (number == SDEI_EVENT_SIGNAL)
		target->sdei_pending = target->sdei_listens;
	return 0;
}

static s64 serve(const u64 *x)
{
	u32 function = x[0] & ~SMCCC_64;

	switch (function) {
	case STANDARD(PSCI_VERSION):
		return machine.board.old_firmware ? 2 : PSCI_VERSION_1_1;
	case STANDARD(PSCI_CPU_ON):
		return cpu_on(core_with(x[1]), x[2], x[3]);
	case STANDARD(PSCI_CPU_OFF):
		if (!current->refuses_off)
			core_power_off();
		return PSCI_DENIED;
	case STANDARD(PSCI_AFFINITY_INFO):
		return affinity_info(core_with(x[1]));
	case STANDARD(PSCI_FEATURES):
	case SMCCC_VERSION:
	case SMCCC_ARCH_FEATURES:
		REQUIRE(!machine.board.old_firmware, "PSCI 0.2 has no call %#x", function);
		if (function == SMCCC_ARCH_FEATURES)
			return workaround(x[1]);
		return function == SMCCC_VERSION ? SMCCC_VERSION_1_1 : 0;
	case STANDARD(SDEI_VERSION)... STANDARD(SDEI_PRIVATE_RESET):
		return sdei(function & SMCCC_NUMBER, core_with(x[2]));
	default:
		machine.foreign_calls++;
		memcpy(machine.foreign_call, x, sizeof(machine.foreign_call));
		return 0;
	}
}

void arch_call_firmware(uint64_t x[SMCCC_REGISTERS])
{
	note("smc", "", x[1], x[0]);
	x[0] = serve(x);
}
