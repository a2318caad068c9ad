// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "monitor/fault_text.h"

#include "core/hypercall.h"

#include <asm/esr.h>

#define FSC_ALIGNMENT 0x21

/* NULL for a cell, or for nobody. */
static const char *special_owner_clause(u32 owner)
{
	switch (owner) {
	case BULKHEAD_OWNER_HYPERVISOR:
		return "which belongs to the hypervisor";
	case BULKHEAD_OWNER_GIC:
		return "which belongs to the interrupt controller";
	case BULKHEAD_OWNER_LINK:
		return "which belongs to a link";
	case BULKHEAD_OWNER_WITHHELD:
		return "which is withheld from everyone";
	case BULKHEAD_OWNER_SEAL:
		return "which was withdrawn at the seal";
	default:
		return NULL;
	}
}

void describe_owner(char text[OWNER_TEXT_SIZE], const struct cell *cell, u32 owner, u64 time)
{
	const char *clause = special_owner_clause(owner);
	char name[BULKHEAD_NAME_SIZE];

	if (owner >= BULKHEAD_MAX_CELLS || owner == cell->id) {
		strscpy(text, clause ?: "where it has no memory or device", OWNER_TEXT_SIZE);
		return;
	}
	/* The name comes first, so that the ID cannot pass to another cell after the test. */
	query_cell_name(owner, name);
	if (name[0] && cell_id_held_since(owner, time))
		snprintf(text, OWNER_TEXT_SIZE, "which belongs to %s", name);
	else
		strscpy(text, "which belonged to another cell", OWNER_TEXT_SIZE);
}

static void describe_action(char *text, size_t size, const struct bulkhead_fault *fault)
{
	const char *verb = fault->access == BULKHEAD_ACCESS_WRITE ? "wrote" : "read";

	if (fault->access == BULKHEAD_ACCESS_FETCH)
		snprintf(text, size, "fetched an instruction at");
	else if (fault->access == BULKHEAD_ACCESS_TABLE_WALK)
		snprintf(text, size, "walked a page table at");
	else if (fault->access == BULKHEAD_ACCESS_NONE)
		snprintf(text, size, "accessed");
	else if (!fault->size)
		snprintf(text, size, "%s at", verb);
	else
		snprintf(text, size, "%s %u byte%s at", verb, fault->size,
			 fault->size == 1 ? "" : "s");
}

static void describe_access(char text[FAULT_TEXT_SIZE], const struct bulkhead_fault *fault,
			    const char *problem)
{
	char action[32];

	describe_action(action, sizeof(action), fault);
	snprintf(text, FAULT_TEXT_SIZE, "CPU %u %s 0x%llx, %s; pc 0x%llx", fault->cpu, action,
		 fault->address, problem, fault->pc);
}

static const char *exception_name(u64 syndrome)
{
	if (!syndrome)
		return "an interrupt";

	switch (ESR_ELx_EC(syndrome)) {
	case ESR_ELx_EC_UNKNOWN:
		return "an undefined instruction";
	case ESR_ELx_EC_FP_ASIMD:
		return "an FP or SIMD instruction while CPACR_EL1 forbids them";
	case ESR_ELx_EC_SVC32:
	case ESR_ELx_EC_SVC64:
		return "a supervisor call";
	case ESR_ELx_EC_SYS64:
		return "a forbidden system register access";
	case ESR_ELx_EC_IABT_LOW:
	case ESR_ELx_EC_IABT_CUR:
		return "an instruction abort";
	case ESR_ELx_EC_DABT_LOW:
	case ESR_ELx_EC_DABT_CUR:
		if ((syndrome & ESR_ELx_FSC) == FSC_ALIGNMENT)
			return "a misaligned access";
		return "a data abort";
	case ESR_ELx_EC_PC_ALIGN:
		return "a misaligned pc";
	case ESR_ELx_EC_SP_ALIGN:
		return "a misaligned stack pointer";
	case ESR_ELx_EC_SERROR:
		return "a system error (SError)";
	case ESR_ELx_EC_BRK64:
		return "a breakpoint instruction";
	default:
		return "an exception";
	}
}

/* FAR_EL1 is left over from earlier, unless the exception is an abort that sets it. */
static bool has_address(u64 syndrome)
{
	switch (ESR_ELx_EC(syndrome)) {
	case ESR_ELx_EC_IABT_LOW:
	case ESR_ELx_EC_IABT_CUR:
	case ESR_ELx_EC_DABT_LOW:
	case ESR_ELx_EC_DABT_CUR:
		return !(syndrome & ESR_ELx_FnV);
	default:
		return false;
	}
}

/* The guest took this exception itself. It supplies only numbers, so it cannot forge log text. */
static void describe_exception(char text[FAULT_TEXT_SIZE], const struct bulkhead_fault *fault)
{
	const char *name = exception_name(fault->syndrome);
	char address[32] = "";

	if (fault->kind == BULKHEAD_FAULT_STACK_OVERFLOW)
		name = "a stack overflow";
	if (has_address(fault->syndrome))
		snprintf(address, sizeof(address), " at 0x%llx", fault->address);

	if (fault->kind == BULKHEAD_FAULT_NO_VECTORS)
		snprintf(
			text, FAULT_TEXT_SIZE,
			"CPU %u met %s%s, and has no exception vectors; syndrome 0x%llx; pc 0x%llx",
			fault->cpu, name, address, fault->syndrome, fault->pc);
	else
		snprintf(
			text, FAULT_TEXT_SIZE,
			"CPU %u gave up with status %d, and reports %s%s; syndrome 0x%llx; pc 0x%llx",
			fault->cpu, BULKHEAD_EXCEPTION_STATUS, name, address, fault->syndrome,
			fault->pc);
}

static void describe_trap(char text[FAULT_TEXT_SIZE], const struct bulkhead_fault *fault,
			  const char *what)
{
	snprintf(text, FAULT_TEXT_SIZE, "CPU %u %s, syndrome 0x%llx; pc 0x%llx", fault->cpu, what,
		 fault->syndrome, fault->pc);
}

void describe_fault(char text[FAULT_TEXT_SIZE], const struct cell *cell,
		    const struct bulkhead_fault *fault, u64 time)
{
	char owner[OWNER_TEXT_SIZE];

	switch (fault->kind) {
	case BULKHEAD_FAULT_UNMAPPED:
		describe_owner(owner, cell, fault->owner, time);
		describe_access(text, fault, owner);
		break;
	case BULKHEAD_FAULT_PERMISSION:
		describe_access(text, fault, "which the region's access rights forbid");
		break;
	case BULKHEAD_FAULT_UNDECODABLE:
		describe_access(text, fault,
				"an emulated device, with a pair, write-back or SIMD access");
		break;
	case BULKHEAD_FAULT_BAD_WIDTH:
		describe_access(text, fault,
				"an emulated device, with a width or alignment that it lacks");
		break;
	case BULKHEAD_FAULT_EXTERNAL:
		describe_access(text, fault, "and the bus answered with an error");
		break;
	case BULKHEAD_FAULT_NO_VECTORS:
	case BULKHEAD_FAULT_EXCEPTION:
	case BULKHEAD_FAULT_STACK_OVERFLOW:
		describe_exception(text, fault);
		break;
	case BULKHEAD_FAULT_GAVE_UP:
		snprintf(text, FAULT_TEXT_SIZE, "CPU %u gave up with status %d; pc 0x%llx",
			 fault->cpu, (int)fault->address, fault->pc);
		break;
	case BULKHEAD_FAULT_WATCHDOG:
		snprintf(text, FAULT_TEXT_SIZE, "its watchdog expired; CPU %u was at pc 0x%llx",
			 fault->cpu, fault->pc);
		break;
	case BULKHEAD_FAULT_CPU_LOST:
		snprintf(text, FAULT_TEXT_SIZE,
			 "CPU %u did not answer within %u seconds, and is lost", fault->cpu,
			 BULKHEAD_CPU_TIMEOUT_SECONDS);
		break;
	case BULKHEAD_FAULT_SERROR:
		describe_trap(text, fault, "caused a system error (SError)");
		break;
	default:
		describe_trap(text, fault, "took an exception that the hypervisor cannot handle");
		break;
	}
}
