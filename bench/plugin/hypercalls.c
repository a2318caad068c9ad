// SPDX-License-Identifier: BSD-2-Clause
/*
 * A QEMU plugin that finds each hypercall's longest run: the instructions that the calling CPU
 * executes in the hypervisor's text between its HVC and the next ERET.
 *
 *	-plugin hypercalls.so,text=ADDRESS,size=BYTES,output=FILE
 */
#include <bulkhead/hypercall.h>
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "qemu.h"

#define OPCODE_HVC_0 0xd4000002
#define OPCODE_ERET 0xd69f03e0
#define MOST_CPUS 512
#define MOST_HYPERCALLS 256

const int qemu_plugin_version = PLUGIN_API_VERSION;

static uint64_t text, text_size;
static FILE *output;

/* Each CPU keeps its own, so they may run in threads. */
static struct cpu {
	struct register_handle *x0;
	struct glib_array *bytes;
	struct tally *calling;
	uint64_t instructions;
	struct tally {
		uint64_t calls, longest;
	} tallies[MOST_HYPERCALLS];
} cpus[MOST_CPUS];

static void on_new_cpu(uint64_t plugin, unsigned int index)
{
	const struct glib_array *list = qemu_plugin_get_registers();
	const struct register_description *registers = list->data;

	if (index >= MOST_CPUS)
		abort();
	cpus[index].bytes = g_byte_array_new();
	for (unsigned int i = 0; i < list->length; i++)
		if (!strcmp(registers[i].name, "x0"))
			cpus[index].x0 = registers[i].handle;
}

static void on_hvc(unsigned int index, void *unused)
{
	struct cpu *cpu = &cpus[index];
	uint32_t function, number;

	cpu->bytes->length = 0;
	if (qemu_plugin_read_register(cpu->x0, cpu->bytes) != sizeof(uint64_t))
		abort();
	memcpy(&function, cpu->bytes->data, sizeof(function));
	number = le32toh(function) - BULKHEAD_HYPERCALL_BASE;
	cpu->calling = number < MOST_HYPERCALLS ? &cpu->tallies[number] : NULL;
	cpu->instructions = 0;
}

static void on_instruction(unsigned int index, void *unused)
{
	cpus[index].instructions++;
}

static void on_eret(unsigned int index, void *unused)
{
	struct cpu *cpu = &cpus[index];

	cpu->instructions++;
	if (!cpu->calling)
		return;
	cpu->calling->calls++;
	if (cpu->instructions > cpu->calling->longest)
		cpu->calling->longest = cpu->instructions;
	cpu->calling = NULL;
}

static void on_translation(uint64_t plugin, struct block *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct instruction *instruction = qemu_plugin_tb_get_insn(block, i);
		uint32_t opcode = 0;

		qemu_plugin_insn_data(instruction, &opcode, sizeof(opcode));
		opcode = le32toh(opcode);
		if (qemu_plugin_insn_vaddr(instruction) - text < text_size)
			qemu_plugin_register_vcpu_insn_exec_cb(
				instruction, opcode == OPCODE_ERET ? on_eret : on_instruction,
				USES_NO_REGISTERS, NULL);
		else if (opcode == OPCODE_HVC_0)
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_hvc, READS_REGISTERS,
							       NULL);
	}
}

static void on_end(uint64_t plugin, void *unused)
{
	for (unsigned int number = 0; number < MOST_HYPERCALLS; number++) {
		struct tally all = { 0, 0 };

		for (const struct cpu *cpu = cpus; cpu < cpus + MOST_CPUS; cpu++) {
			all.calls += cpu->tallies[number].calls;
			if (cpu->tallies[number].longest > all.longest)
				all.longest = cpu->tallies[number].longest;
		}
		if (all.calls)
			fprintf(output, "hypercall %u calls %" PRIu64 " longest %" PRIu64 "\n",
				number, all.calls, all.longest);
	}
	fclose(output);
}

static const char *argument(int argc, char **argv, const char *prefix)
{
	for (int i = 0; i < argc; i++)
		if (!strncmp(argv[i], prefix, strlen(prefix)))
			return argv[i] + strlen(prefix);
	return "";
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	text = strtoull(argument(argc, argv, "text="), NULL, 0);
	text_size = strtoull(argument(argc, argv, "size="), NULL, 0);
	output = text_size ? fopen(argument(argc, argv, "output="), "w") : NULL;
	if (!output) {
		fputs("hypercalls.so needs text=ADDRESS, size=BYTES and a writable output=FILE\n",
		      stderr);
		return -1;
	}
	qemu_plugin_register_vcpu_init_cb(plugin, on_new_cpu);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	qemu_plugin_register_atexit_cb(plugin, on_end, NULL);
	return 0;
}
