/* SPDX-License-Identifier: BSD-2-Clause */
/* PSCI 1.1. A cell's calls affect that cell alone; the root's reset and power-off reach firmware. */
#include <entry/entry.h>
#include <processor/firmware.h>

#define FORM_32 BIT(0)
#define FORM_64 BIT(1)

struct psci_function {
	int (*call)(struct cpu *self, u64 a, u64 b, u64 c);
	u64 forms;
};

static const struct psci_function functions[PSCI_LAST + 1];

static const struct psci_function *find(u32 id)
{
	const struct psci_function *function = &functions[id & PSCI_LAST];

	return function->forms & (id & SMCCC_64 ? FORM_64 : FORM_32) ? function : NULL;
}

static int version(struct cpu *self, u64 a, u64 b, u64 c)
{
	return PSCI_VERSION_1_1;
}

/* Every state is entered as standby, which PSCI allows, so EL2 never loses its own state. */
static int cpu_suspend(struct cpu *self, u64 state, u64 entry, u64 argument)
{
	if (self->cell != &root && state & PSCI_POWER_STATE_RESERVED)
		return PSCI_INVALID_PARAMETERS;
	vgic_cpu_idle(&self->vgic);
	cpu_heed_orders(self);
	return PSCI_SUCCESS;
}

static int cpu_off(struct cpu *self, u64 a, u64 b, u64 c)
{
	return cpu_turn_off(self);
}

static int cpu_on(struct cpu *self, u64 affinity, u64 entry, u64 argument)
{
	return cpu_turn_on(self->cell, affinity, entry, argument);
}

static int affinity_info(struct cpu *self, u64 affinity, u64 level, u64 c)
{
	return (u32)level ? PSCI_INVALID_PARAMETERS : cpu_affinity_info(self->cell, affinity);
}

static int migrate_info_type(struct cpu *self, u64 a, u64 b, u64 c)
{
	return PSCI_NO_MIGRATION_NEEDED;
}

static int end_system(struct cpu *self, enum order order, u64 a, u64 b)
{
	if (self->cell != &root)
		cpu_end_cell(self, order, NULL);
	return (int)firmware_call(self->x[0], a, b, 0);
}

static int system_off(struct cpu *self, u64 a, u64 b, u64 c)
{
	return end_system(self, ORDER_POWER_OFF, 0, 0);
}

static int system_reset(struct cpu *self, u64 a, u64 b, u64 c)
{
	return end_system(self, ORDER_RESET, 0, 0);
}

static int system_reset2(struct cpu *self, u64 type, u64 cookie, u64 c)
{
	if (self->cell != &root && (u32)type != PSCI_RESET2_WARM)
		return PSCI_INVALID_PARAMETERS;
	return end_system(self, ORDER_RESET, type, cookie);
}

static int features(struct cpu *self, u64 id, u64 b, u64 c)
{
	bool known = (u32)id == SMCCC_VERSION || (is_psci(id) && find(id));

	return known ? PSCI_SUCCESS : SMCCC_NOT_SUPPORTED;
}

static const struct psci_function functions[PSCI_LAST + 1] = {
	[PSCI_VERSION] = { version, FORM_32 },
	[PSCI_CPU_SUSPEND] = { cpu_suspend, FORM_32 | FORM_64 },
	[PSCI_CPU_OFF] = { cpu_off, FORM_32 },
	[PSCI_CPU_ON] = { cpu_on, FORM_32 | FORM_64 },
	[PSCI_AFFINITY_INFO] = { affinity_info, FORM_32 | FORM_64 },
	[PSCI_MIGRATE_INFO_TYPE] = { migrate_info_type, FORM_32 },
	[PSCI_SYSTEM_OFF] = { system_off, FORM_32 },
	[PSCI_SYSTEM_RESET] = { system_reset, FORM_32 },
	[PSCI_FEATURES] = { features, FORM_32 },
	[PSCI_SYSTEM_RESET2] = { system_reset2, FORM_32 | FORM_64 },
};

void psci_call(struct cpu *self, u32 id)
{
	const struct psci_function *function = find(id);
	u64 *x = self->x;

	count_exit(self, BULKHEAD_EXIT_PSCI);
	if (unlikely(!function))
		x[0] = SMCCC_NOT_SUPPORTED;
	else if (id & SMCCC_64)
		x[0] = function->call(self, x[1], x[2], x[3]);
	else
		x[0] = function->call(self, (u32)x[1], (u32)x[2], (u32)x[3]);
}
