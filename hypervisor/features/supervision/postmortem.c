/* SPDX-License-Identifier: BSD-2-Clause */
#include <bulkhead/supervision.h>
#include <cell/coloring.h>
#include <features/supervision/postmortem.h>
#include <mm/window.h>
#include <vcpu/binding.h>

/* By CPU index, under the lock of that CPU's cell. */
static struct bulkhead_registers saved[BULKHEAD_MAX_CPUS];
static u32 saved_in_run[BULKHEAD_MAX_CPUS];

void postmortem_clear(const struct cell *cell)
{
	const struct cpu *cpu;

	for_each_cell_cpu(cpu, cell)
		memset(&saved[cpu->index], 0, sizeof(saved[0]));
}

void postmortem_save(struct vcpu *self)
{
	struct bulkhead_registers *registers = &saved[vcpu_cpu(self)->index];
	struct cell *cell = self->cell;

	lock(&cell->lock);
	*registers = (struct bulkhead_registers){
		.valid = 1,
		.pc = read_sysreg(elr_el2),
		.pstate = read_sysreg(spsr_el2),
		.sp_el0 = read_sysreg(sp_el0),
		.sp_el1 = read_sysreg(sp_el1),
		.elr_el1 = read_sysreg(elr_el1),
		.spsr_el1 = read_sysreg(spsr_el1),
		.esr_el1 = read_sysreg(esr_el1),
		.far_el1 = read_sysreg(far_el1),
		.sctlr_el1 = read_sysreg(sctlr_el1),
		.tcr_el1 = read_sysreg(tcr_el1),
		.ttbr0_el1 = read_sysreg(ttbr0_el1),
		.ttbr1_el1 = read_sysreg(ttbr1_el1),
	};
	saved_in_run[vcpu_cpu(self)->index] = cell->starts;
	memcpy(registers->x, self->x, sizeof(registers->x));
	registers->sp = (registers->pstate & (SPSR_AARCH32 | SPSR_SP)) == SPSR_SP ?
				registers->sp_el1 :
				registers->sp_el0;
	/* A watchdog's fault is raised by the monitor, which cannot know the guest's pc. */
	if (!cell_runs(cell) && cell->fault.kind == BULKHEAD_FAULT_WATCHDOG && !cell->fault.pc) {
		cell->fault.cpu = self->number;
		cell->fault.pc = registers->pc;
	}
	unlock(&cell->lock);
}

bool postmortem_of_this_run(const struct cell *cell, size_t number,
			    struct bulkhead_registers *registers)
{
	unsigned int index = cell_cpu(cell, number)->index;

	if (!saved[index].valid || saved_in_run[index] != cell->starts)
		return false;
	*registers = saved[index];
	return true;
}

struct verdict read_registers(const struct call *call)
{
	struct cell *cell = call->cell;
	const struct cpu *cpu = cell_cpu(cell, call->arguments[0]);
	struct bulkhead_registers registers;

	if (!cpu)
		return refuse(BULKHEAD_REFUSED_CPU_ABSENT, call->arguments[0],
			      cell->config.count[BULKHEAD_RECORD_CPU]);
	lock(&cell->lock);
	registers = saved[cpu->index];
	unlock(&cell->lock);
	return call_reply(call, &registers, sizeof(registers));
}

struct verdict read_memory(const struct call *call)
{
	const struct config *config = &call->cell->config;
	struct ipa_range wanted = to_ipa_range(call->arguments[0], call->size);
	const struct bulkhead_region_record *region = config_region_at(config, wanted);
	struct window *window = &vcpu_cpu(call->self)->windows[1];
	const void *bytes;

	if (!region || region->flags & BULKHEAD_REGION_DEVICE)
		return refuse_ipa(BULKHEAD_REFUSED_NOT_RAM, wanted);
	bytes = window_open(window, guest_memory(config, wanted));
	/*
	 * The guest may run uncached: flush before to see its writes, and after to leave no copy.
	 */
	window_flush(window);
	memcpy(call->buffer, bytes, call->size);
	window_flush(window);
	window_close(window);
	return accept();
}
