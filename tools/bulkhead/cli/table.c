// SPDX-License-Identifier: BSD-2-Clause
#include "cli/table.h"

#define COMMON_OPTIONS "vh"

const struct command commands[] = {
	{
		.name = "doctor",
		.run = command_doctor,
		.operands = OPTIONAL_SUBJECT,
		.options = "j",
		.synopsis = "[system.cell]",
		.summary = "can this machine run Bulkhead, and if not, what to change",
		.any_release = true,
	},
	{
		.name = "up",
		.run = command_up,
		.operands = SUBJECT,
		.options = "kSFj",
		.synopsis = "DIR [--check] [--seal]",
		.summary =
			"enable and start all that bulkhead-config built in DIR, or else do nothing",
	},
	{
		.name = "down",
		.run = command_down,
		.operands = NO_OPERAND,
		.options = "F",
		.synopsis = "",
		.summary = "destroy every cell, and disable",
		.any_release = true,
	},
	{
		.name = "enable",
		.run = command_enable,
		.operands = SUBJECT,
		.options = "",
		.synopsis = "system.cell",
		.summary = "put the hypervisor under this Linux",
	},
	{
		.name = "disable",
		.run = command_disable,
		.operands = NO_OPERAND,
		.options = "",
		.synopsis = "",
		.summary = "take it away again, once no cell is left",
		.any_release = true,
	},
	{
		.name = "seal",
		.run = command_seal,
		.operands = NO_OPERAND,
		.options = "kj",
		.synopsis = "[--check]",
		.summary =
			"give up managing cells until the machine resets; lists the residual risks",
	},
	{
		.name = "selftest",
		.run = command_selftest,
		.operands = OPTIONAL_SUBJECT,
		.options = "CdFj",
		.synopsis = "[system.cell] [--duration SECONDS] [--json]",
		.summary = "borrow a CPU, try each forbidden access, and measure interrupt latency",
	},
	{
		.name = "config",
		.run = command_config,
		.operands = ANY_WORDS,
		.options = "",
		.synopsis = "ARGUMENTS...",
		.summary = "run bulkhead-config, as in `bulkhead config build --help`",
		.any_release = true,
	},
	{
		.name = "console",
		.run = command_console,
		.operands = NO_OPERAND,
		.options = "f",
		.synopsis = "[-f]",
		.summary = "print the hypervisor's log",
	},
	{
		.name = "logs",
		.run = command_logs,
		.operands = OPTIONAL_SUBJECT,
		.options = "f",
		.synopsis = "[NAME] [-f]",
		.summary =
			"print the log files of a cell, of \"root\" or of all, with times and faults",
		.any_release = true,
	},
	{
		.name = "cell create",
		.run = command_create,
		.operands = SUBJECT,
		.options = "F",
		.synopsis = "NAME.cell",
		.summary = "take a cell's CPUs, memory and devices from Linux",
	},
	{
		.name = "cell load",
		.run = command_load,
		.operands = SUBJECT_AND_IMAGES,
		.options = "sacr",
		.synopsis = "NAME { IMAGE | -s STRING } [-a ADDRESS] ... [-c CMDLINE]",
		.summary = "replace what a stopped cell will run; the first IMAGE starts",
	},
	{
		.name = "cell start",
		.run = command_start,
		.operands = SUBJECT,
		.options = "",
		.synopsis = "NAME",
		.summary = "start a cell from a fresh copy of what was loaded",
	},
	{
		.name = "cell shutdown",
		.run = command_shutdown,
		.operands = SUBJECT,
		.options = "F",
		.synopsis = "NAME",
		.summary = "stop a cell, which keeps what it owns",
	},
	{
		.name = "cell restart",
		.run = command_restart,
		.operands = SUBJECT,
		.options = "F",
		.synopsis = "NAME",
		.summary = "stop a cell if it runs, and start it afresh",
	},
	{
		.name = "cell destroy",
		.run = command_destroy,
		.operands = SUBJECT,
		.options = "F",
		.synopsis = "NAME",
		.summary = "stop a cell, scrub it, and give everything back to Linux",
	},
	{
		.name = "cell run",
		.run = command_run,
		.operands = SUBJECT_AND_OPTIONAL_IMAGES,
		.options = "sacrF",
		.synopsis = "NAME.cell [IMAGE] [-c CMDLINE]",
		.summary = "create, load and start, or else do nothing",
	},
	{
		.name = "cell linux",
		.run = command_run,
		.operands = SUBJECT_AND_KERNEL,
		.options = "icrF",
		.synopsis = "NAME.cell KERNEL [-i INITRD] [-c CMDLINE]",
		.summary = "likewise, for a Linux kernel: an Image, packed or not",
	},
	{
		.name = "cell wait",
		.run = command_wait,
		.operands = SUBJECT,
		.options = "t",
		.synopsis = "NAME [--timeout SECONDS]",
		.summary = "exit with 0 once it powers off, 1 if it fails, 124 on time-out",
	},
	{
		.name = "cell console",
		.run = command_console,
		.operands = SUBJECT,
		.options = "f",
		.synopsis = "NAME [-f]",
		.summary = "print a cell's output so far",
	},
	{
		.name = "cell dump",
		.run = command_dump,
		.operands = SUBJECT,
		.options = "oe",
		.synopsis = "NAME [--failure first|last] [-o FILE]",
		.summary = "write a core file for gdb: of a stopped cell, or of an earlier failure",
	},
	{
		.name = "cell gdb",
		.run = command_gdb,
		.operands = SUBJECT,
		.options = "RN",
		.synopsis = "NAME [--restart] [--no-safe-state]",
		.summary =
			"halt a cell, and serve gdb's `target remote | ssh BOARD bulkhead cell gdb NAME`",
	},
	{
		.name = "cell list",
		.run = command_list,
		.operands = OPTIONAL_SUBJECT,
		.options = "j",
		.synopsis = "[NAME] [--json]",
		.summary = "show the cells, their states and their faults",
	},
	{
		.name = "cell stats",
		.run = command_stats,
		.operands = OPTIONAL_SUBJECT,
		.options = "jwIn",
		.synopsis = "[NAME] [--json] [--watch]",
		.summary =
			"count exits to the hypervisor, by reason and CPU, and virtio's requests",
	},
	{
		.name = "cell bandwidth",
		.run = command_bandwidth,
		.operands = SUBJECT_AND_OPTIONAL_RATE,
		.options = "pj",
		.synopsis = "NAME [RATE]",
		.summary =
			"show a cell's budget, or set it to a rate such as 200MB/s or a number of events",
	},
	{
		.name = "link list",
		.run = command_link_list,
		.operands = OPTIONAL_SUBJECT,
		.options = "j",
		.synopsis = "[NAME] [--json]",
		.summary = "show this Linux's links, and the states of their peers",
		.any_release = true,
	},
	{
		.name = "link cat",
		.run = command_link_cat,
		.operands = SUBJECT,
		.options = "t",
		.synopsis = "NAME [--timeout SECONDS]",
		.summary =
			"once the peer comes, join a link's channel to standard input and output",
		.any_release = true,
	},
};

const size_t command_count = ARRAY_SIZE(commands);

const struct option_help options[] = {
	{ 's', "string", "STRING", "load this text and a NUL; it needs -a" },
	{ 'a', "address", "ADDRESS", "the guest address of the image or string before it" },
	{ 'i', "initrd", "INITRD", "the kernel's initial RAM disk" },
	{ 'c', "cmdline", "CMDLINE", "the guest's boot arguments, /chosen/bootargs" },
	{ 'r', "raw", NULL, "take each image as raw code, whatever it looks like" },
	{ 'f', "follow", NULL, "keep printing; a console also gets the input, until Ctrl-]" },
	{ 'F', "force", NULL, "ask no cell's consent, and heed no cell's lock" },
	{ 't', "timeout", "SECONDS", "how long to wait; 0.5, 200ms and 2m work too" },
	{ 'k', "check", NULL, "make the checks and report, but change nothing" },
	{ 'S', "seal", NULL, "seal once every cell has started" },
	{ 'R', "restart", NULL, "start the cell afresh, halted at its entry" },
	{ 'N', "no-safe-state", NULL, "leave the cell's devices as they are when it halts" },
	{ 'w', "watch", NULL, "keep showing the exits in a second" },
	{ 'I', "interval", "SECONDS", "watch this often, in place of every second" },
	{ 'n', "count", "NUMBER", "watch for this many intervals" },
	{ 'p', "period", "TIME", "the budget's period, such as 1ms or 500us" },
	{ 'o', "output", "FILE", "in place of NAME.core; - is the standard output" },
	{ 'e', "failure", "WHICH", "the registers and stacks kept of its first or last failure" },
	{ 'C', "cpu", "NUMBER", "the CPU to borrow, in place of Linux's last" },
	{ 'd', "duration", "SECONDS", "how long to measure, in place of 2; 10m and 8h work too" },
	{ 'j', "json", NULL, "print one line of JSON" },
	{ 'v', "verbose", NULL, "say who refused, and with which code" },
	{ 'h', "help", NULL, "print this" },
};

const size_t option_count = ARRAY_SIZE(options);
_Static_assert(ARRAY_SIZE(options) <= MAX_OPTIONS, "raise MAX_OPTIONS");

bool command_takes_option(const struct command *command, char letter)
{
	return strchr(command->options, letter) || strchr(COMMON_OPTIONS, letter);
}
