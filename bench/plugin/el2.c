// SPDX-License-Identifier: BSD-2-Clause
/*
 * A QEMU plugin that counts the instructions executed in the hypervisor's text. It writes all
 * CPUs' total at each mark, and at the end each hypercall's longest run: the caller's own count
 * between its HVC and the next ERET. It needs QEMU to run one CPU at a time, as -icount does.
 *
 *	-plugin el2.so,text=ADDRESS,size=BYTES,output=FILE
 */
#include <bulkhead/hypercall.h>
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "mark.h"
#include "qemu.h"

#define OPCODE_HVC_0 0xd4000002
#define OPCODE_ERET 0xd69f03e0
#define MOST_CPUS 512
#define MOST_HYPERCALLS 256

const int qemu_plugin_version = PLUGIN_API_VERSION;

static uint64_t text, text_size;
static FILE *output;

static uint64_t total;

static struct tally {
	uint64_t calls, longest;
} tallies[MOST_HYPERCALLS];

/* Those that are in a hypercall now, of which there are seldom two. */
static struct caller {
	uint64_t cpu;
	struct tally *tally;
	uint64_t instructions;
} callers[MOST_CPUS], *running;
static unsigned int caller_count;

static struct register_handle *x0, *sp_el2;
static struct glib_array *bytes;

static void on_new_cpu(uint64_t plugin, unsigned int index)
{
	const struct glib_array *list = qemu_plugin_get_registers();
	const struct register_description *registers = list->data;

	for (unsigned int i = 0; i < list->length; i++) {
		if (!strcmp(registers[i].name, "x0"))
			x0 = registers[i].handle;
		if (!strcmp(registers[i].name, "SP_EL2"))
			sp_el2 = registers[i].handle;
	}
}

static uint64_t read_register(struct register_handle *handle)
{
	uint64_t value;

	bytes->length = 0;
	if (qemu_plugin_read_register(handle, bytes) != sizeof(value))
		abort();
	memcpy(&value, bytes->data, sizeof(value));
	return le64toh(value);
}

/*
 * With one thread, QEMU 10.0 gives a callback the index of the CPU that translated the code,
 * not of the one that runs it. So CPUs are told apart by SP_EL2, which reads as it was at
 * the last ERET: the address of the CPU's own data.
 */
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

static void on_hvc(unsigned int index, void *unused)
{
	uint32_t number = (uint32_t)read_register(x0) - BULKHEAD_HYPERCALL_BASE;

	/* Its last call never returned, or was answered by the kernel's stub. */
	find_running(index, NULL);
	if (running)
		forget_running();
	if (number < MOST_HYPERCALLS && caller_count < MOST_CPUS)
		callers[caller_count++] =
			(struct caller){ read_register(sp_el2), &tallies[number], 0 };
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
	if (running->instructions > running->tally->longest)
		running->tally->longest = running->instructions;
	forget_running();
}

static void on_mark(unsigned int index, void *unused)
{
	fprintf(output, "mark %" PRIu64 "\n", total);
}

static void on_translation(uint64_t plugin, struct block *block)
{
	/* QEMU changes CPUs only between blocks. */
	if (qemu_plugin_tb_vaddr(block) - text < text_size)
		qemu_plugin_register_vcpu_tb_exec_cb(block, find_running, READS_REGISTERS, NULL);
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
		fputs("el2.so needs text=ADDRESS, size=BYTES and a writable output=FILE\n", stderr);
		return -1;
	}
	bytes = g_byte_array_new();
	qemu_plugin_register_vcpu_init_cb(plugin, on_new_cpu);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	qemu_plugin_register_atexit_cb(plugin, on_end, NULL);
	return 0;
}
