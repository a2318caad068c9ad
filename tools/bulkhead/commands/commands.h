/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands, and what each is given. cli/table.c lists them. */
#pragma once

#include <bulkhead/hypercall.h>

#include "base/error.h"
#include "load/source.h"

/* The tool's exit status. */
enum status {
	STATUS_DONE = 0,
	STATUS_REFUSED = 1,
	STATUS_USAGE = 2,
	STATUS_TIMED_OUT = 124,
};

enum budget_form {
	BUDGET_KEPT,
	BUDGET_AS_RATE, /* bytes in a second */
	BUDGET_AS_EVENTS, /* events in a period */
};

enum failure_choice {
	NO_FAILURE,
	FIRST_FAILURE,
	LAST_FAILURE,
};

enum awaited_status {
	UNTIL_NOW,
	UNTIL_OK,
	UNTIL_PROBLEM,
};

/* A parsed command line. Most fields are named for their options. */
struct arguments {
	const char *subject; /* the first operand: a path, or a cell's or link's name */
	uint32_t flags; /* for the driver: BULKHEAD_FLAG_FORCE, or 0 */
	bool help;
	bool verbose;
	bool json;
	bool check;
	bool seal;
	bool follow;
	const char *output;
	bool has_timeout;
	uint64_t timeout_ms;

	/* Loading. The files have not been read yet. */
	struct source sources[BULKHEAD_MAX_SEGMENTS];
	size_t source_count;
	const char *command_line;
	bool raw;

	/* `status` */
	bool prometheus;
	enum awaited_status until;

	/* `cell dump` */
	enum failure_choice failure;

	/* `cell gdb` */
	bool restart;
	bool no_safe_state;

	/* `cell stats` */
	bool watch;
	uint64_t interval_us; /* 0 if none is given */
	uint64_t count; /* 0 for no end */

	/* `cell bandwidth` */
	enum budget_form budget_form;
	uint64_t budget;
	uint64_t period_us; /* 0 if none is given */

	/* `selftest` */
	bool has_cpu;
	uint64_t cpu;
	bool has_duration;
	uint64_t duration_ms;

	/* `config`, which parses nothing: its words, from its own name on. */
	char **words;
};

/* Unless it returns STATUS_DONE, a command leaves the reason in `error`, or has printed it. */
typedef enum status command_function(struct arguments *arguments, struct error *error);

command_function command_enable, command_disable, command_doctor, command_status;
command_function command_up, command_down, command_seal, command_selftest, command_config;
command_function command_create, command_load, command_run;
command_function command_start, command_shutdown, command_restart, command_destroy;
command_function command_wait, command_console, command_list, command_stats;
command_function command_dump, command_gdb, command_bandwidth;
command_function command_logs;
command_function command_link_list, command_link_cat;

static inline enum status status_of(bool done)
{
	return done ? STATUS_DONE : STATUS_REFUSED;
}
