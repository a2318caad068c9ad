// SPDX-License-Identifier: BSD-2-Clause
/*
 * A QEMU plugin that counts the instructions executed in the hypervisor's text. It writes all
 * CPUs' total at each mark, and at the end each hypercall's longest run: the caller's own count
 * between its HVC and the next ERET. A mark also writes the sums so far: for each hypercall, for
 * the exits that a guest has asked it to tally, and of the TLB invalidations that were broadcast.
 *
 *	-plugin el2.so,text=ADDRESS,size=BYTES,output=FILE
 */
#include <bulkhead/hypercall.h>
#include <inttypes.h>
#include "mark.h"
#include "common.h"

#define OPCODE_HVC_0 0xd4000002
#define OPCODE_ERET 0xd69f03e0
#define OPCODE_TLBI 0xd5088000
#define TLBI_MASK 0xfff8e000
#define MOST_CPUS 512
#define MOST_HYPERCALLS 256

const int qemu_plugin_version = PLUGIN_API_VERSION;

static uint64_t total, broadcasts;

static struct tally {
	uint64_t calls, longest, sum;
} tallies[MOST_HYPERCALLS], exits;

/* Those that are in a hypercall now, of which there are seldom two. */
static struct caller {
	uint64_t cpu;
	struct tally *tally;
	uint64_t instructions;
} callers[MOST_CPUS], *running;
static unsigned int caller_count;

static struct register_handle *x0, *sp_el2;

static void on_new_cpu(uint64_t plugin, unsigned int index)
{
	x0 = find_register("x0");
	sp_el2 = find_register("SP_EL2");
}

/* SP_EL2 reads as it was at the last ERET: the address of the CPU's own data. */
static void find_running(unsigned int index, void *unused)
{
	uint64_t cpu = caller_count ? read_register(sp_el2) : 0;

	running = NULL;
	for (unsigned int i = 0; i < caller_count; i++)
		if (callers[i].cpu == cpu)
			running = &callers[i];
}

static void forget_running(void)
{
	*running = callers[--caller_count];
	running = NULL;
}

static void begin_call(unsigned int index, struct tally *tally)
{
	/* Its last call never returned, or was answered by the kernel's stub. */
	find_running(index, NULL);
	if (running)
		forget_running();
	if (tally && caller_count < MOST_CPUS)
		callers[caller_count++] = (struct caller){ read_register(sp_el2), tally, 0 };
}

static void on_hvc(unsigned int index, void *unused)
{
	uint32_t number = (uint32_t)read_register(x0) - BULKHEAD_HYPERCALL_BASE;

	begin_call(index, number < MOST_HYPERCALLS ? &tallies[number] : NULL);
}

static void on_tally(unsigned int index, void *unused)
{
	begin_call(index, &exits);
}

static void on_instruction(unsigned int index, void *unused)
{
	total++;
	if (running)
		running->instructions++;
}

static void on_eret(unsigned int index, void *unused)
{
	on_instruction(index, NULL);
	if (!running)
		return;
	running->tally->calls++;
	running->tally->sum += running->instructions;
	if (running->instructions > running->tally->longest)
		running->tally->longest = running->instructions;
	forget_running();
}

static void on_broadcast(unsigned int index, void *unused)
{
	on_instruction(index, NULL);
	broadcasts++;
}

static void on_mark(unsigned int index, void *unused)
{
	fprintf(output, "mark %" PRIu64 "\nsums exit=%" PRIu64 " broadcast=%" PRIu64, total,
		exits.sum, broadcasts);
	for (unsigned int number = 0; number < MOST_HYPERCALLS; number++)
		if (tallies[number].calls)
			fprintf(output, " %u=%" PRIu64, number, tallies[number].sum);
	fputc('\n', output);
}

/* CRm is 6 or 7 in every TLBI that is for one CPU, but for some of those by IPA, where it is 4. */
static bool is_broadcast_tlbi(uint32_t opcode)
{
	const unsigned int crm = opcode >> 8 & 0xf, op2 = opcode >> 5 & 0x3; /* its two low bits */

	if ((opcode & TLBI_MASK) != OPCODE_TLBI)
		return false;
	return crm == 4 ? op2 != 1 && op2 != 2 : crm < 6;
}

static void on_translation(uint64_t plugin, struct block *block)
{
	/* QEMU changes CPUs only between blocks. */
	if (is_hypervisor(qemu_plugin_tb_vaddr(block)))
		qemu_plugin_register_vcpu_tb_exec_cb(block, find_running, READS_REGISTERS, NULL);
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct instruction *instruction = qemu_plugin_tb_get_insn(block, i);
		uint32_t opcode = opcode_of(instruction);
		bool at_el2 = is_hypervisor(qemu_plugin_insn_vaddr(instruction));

		if (at_el2 && is_broadcast_tlbi(opcode))
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_broadcast,
							       USES_NO_REGISTERS, NULL);
		else if (at_el2)
			qemu_plugin_register_vcpu_insn_exec_cb(
				instruction, opcode == OPCODE_ERET ? on_eret : on_instruction,
				USES_NO_REGISTERS, NULL);
		else if (opcode == OPCODE_HVC_0)
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_hvc, READS_REGISTERS,
							       NULL);
		else if (opcode == OPCODE_TALLY)
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_tally,
							       READS_REGISTERS, NULL);
		else if (opcode == OPCODE_MARK)
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_mark,
							       USES_NO_REGISTERS, NULL);
	}
}

static void on_end(uint64_t plugin, void *unused)
{
	for (unsigned int number = 0; number < MOST_HYPERCALLS; number++)
		if (tallies[number].calls)
			fprintf(output, "hypercall %u calls %" PRIu64 " longest %" PRIu64 "\n",
				number, tallies[number].calls, tallies[number].longest);
	fclose(output);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	if (!take_arguments("el2.so", argc, argv))
		return -1;
	qemu_plugin_register_vcpu_init_cb(plugin, on_new_cpu);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	qemu_plugin_register_atexit_cb(plugin, on_end, NULL);
	return 0;
}
