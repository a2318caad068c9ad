// SPDX-License-Identifier: BSD-2-Clause
/* `cell list` and `cell stats`. They read only sysfs, so they need no privilege. */
#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "driver.h"
#include "json.h"

#define MAX_REASONS 64

struct cell {
	char name[BULKHEAD_NAME_SIZE];
	char state[32];
	char cpus[256];
	char interrupts[16];
	char mailbox[32];
	char fault[256];
	uint64_t id, memory, loaded, starts;
};

struct cells {
	size_t count;
	struct cell list[BULKHEAD_MAX_CELLS];
};

/* The reasons come from the driver, so a newer one may add some. */
struct exits {
	size_t count;
	uint64_t total;
	char reasons[MAX_REASONS][24];
	uint64_t counts[MAX_REASONS];
};

/* A cell's CPUs, each with its counters, and their sums. */
struct cell_exits {
	size_t count;
	unsigned int cpus[BULKHEAD_MAX_CPUS];
	struct exits of_cpu[BULKHEAD_MAX_CPUS];
	struct exits sums;
};

static uint64_t read_number(const char *folder, const char *file)
{
	uint64_t number;
	char text[32];

	driver_read(text, sizeof(text), "%s/%s", folder, file);
	return parse_number(text, &number) ? number : 0;
}

/* Fails if the cell is destroyed meanwhile. */
static bool read_cell(struct cell *cell, const char *name)
{
	char folder[2 * BULKHEAD_NAME_SIZE];

	snprintf(cell->name, sizeof(cell->name), "%.*s", BULKHEAD_NAME_SIZE - 1, name);
	snprintf(folder, sizeof(folder), "cells/%s", cell->name);
	cell->id = read_number(folder, "id");
	cell->memory = read_number(folder, "memory");
	cell->loaded = read_number(folder, "loaded");
	cell->starts = read_number(folder, "starts");
	return driver_read(cell->state, sizeof(cell->state), "%s/state", folder) &&
	       driver_read(cell->cpus, sizeof(cell->cpus), "%s/cpus", folder) &&
	       driver_read(cell->interrupts, sizeof(cell->interrupts), "%s/interrupts", folder) &&
	       driver_read(cell->mailbox, sizeof(cell->mailbox), "%s/mailbox", folder) &&
	       driver_read(cell->fault, sizeof(cell->fault), "%s/fault", folder);
}

static int compare_cells(const void *a, const void *b)
{
	const struct cell *first = a, *second = b;

	return (first->id > second->id) - (first->id < second->id);
}

/* The one that is named, or else all, with the root first. */
static bool read_cells(struct cells *cells, const char *name, struct error *error)
{
	const struct dirent *entry;
	DIR *folder;

	if (!(name ? driver_require_cell(name, error) : driver_require_enabled(error)))
		return false;
	folder = opendir(BULKHEAD_SYSFS_PATH "/cells");
	if (!folder)
		return fail(error, "cannot read %s/cells; mount sysfs on /sys",
			    BULKHEAD_SYSFS_PATH);
	cells->count = 0;
	while ((entry = readdir(folder)) && cells->count < ARRAY_SIZE(cells->list)) {
		if (bulkhead_valid_name(entry->d_name) && (!name || !strcmp(name, entry->d_name)))
			cells->count += read_cell(&cells->list[cells->count], entry->d_name);
	}
	closedir(folder);
	qsort(cells->list, cells->count, sizeof(*cells->list), compare_cells);
	return true;
}

static int wider(int width, const char *text)
{
	return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void list_as_table(const struct cells *cells)
{
	static const char row[] = "%-*s  %-11s  %-*s  %10s  %s\n";
	int name_width = wider(0, "NAME"), cpus_width = wider(0, "CPUS");
	char lost[256];

	for (size_t i = 0; i < cells->count; i++) {
		name_width = wider(name_width, cells->list[i].name);
		cpus_width = wider(cpus_width, cells->list[i].cpus);
	}
	printf(row, name_width, "NAME", "STATE", cpus_width, "CPUS", "MEMORY", "INTERRUPTS");
	for (size_t i = 0; i < cells->count; i++) {
		const struct cell *cell = &cells->list[i];

		printf(row, name_width, cell->name, cell->state, cpus_width, cell->cpus,
		       size_phrase(cell->memory).text, cell->interrupts);
	}
	for (size_t i = 0; i < cells->count; i++) {
		const struct cell *cell = &cells->list[i];

		if (cell->fault[0])
			printf("%s%s\n", cell->fault,
			       strcmp(cell->state, "failed") == 0 ? "" : " (in an earlier run)");
		if (cell->mailbox[0] && strcmp(cell->mailbox, "listening") != 0)
			printf("%s: its mailbox says: %s\n", cell->name, cell->mailbox);
	}
	if (driver_read(lost, sizeof(lost), "lost_cpus") && lost[0])
		printf("Lost CPUs: %s\n", lost);
}

static void list_as_json(const struct cells *cells)
{
	printf("{\"cells\":[");
	for (size_t i = 0; i < cells->count; i++) {
		const struct cell *cell = &cells->list[i];

		printf("%s{\"name\":\"%s\",\"state\":\"%s\",\"cpus\":", i ? "," : "", cell->name,
		       cell->state);
		json_cpu_list(cell->cpus);
		printf(",\"memory\":%" PRIu64
		       ",\"interrupts\":\"%s\",\"loaded\":%s,\"starts\":%" PRIu64 ",\"fault\":",
		       cell->memory, cell->interrupts, cell->loaded ? "true" : "false",
		       cell->starts);
		json_string(cell->fault);
		printf(",\"mailbox\":");
		json_string(cell->mailbox);
		putchar('}');
	}
	puts("]}");
}

enum status command_list(struct arguments *arguments, struct error *error)
{
	static struct cells cells;

	if (!read_cells(&cells, arguments->subject, error))
		return STATUS_REFUSED;
	if (arguments->json)
		list_as_json(&cells);
	else
		list_as_table(&cells);
	return STATUS_DONE;
}

static void read_exits(struct exits *exits, unsigned int cpu)
{
	char text[BULKHEAD_PAGE_SIZE];
	char *rest = text;

	memset(exits, 0, sizeof(*exits));
	driver_read(text, sizeof(text), "cpus/%u/exits", cpu);
	while (rest && exits->count < MAX_REASONS) {
		const char *reason = strsep(&rest, " ");
		const char *count = strsep(&rest, "\n");

		if (!count || !parse_number(count, &exits->counts[exits->count]))
			break;
		snprintf(exits->reasons[exits->count], sizeof(*exits->reasons), "%s", reason);
		exits->total += exits->counts[exits->count++];
	}
}

static void add_exits(struct exits *sums, const struct exits *exits)
{
	if (!sums->count) {
		*sums = *exits;
		return;
	}
	sums->total += exits->total;
	for (size_t i = 0; i < exits->count; i++)
		sums->counts[i] += exits->counts[i];
}

static void read_cell_exits(struct cell_exits *exits, const struct cell *cell)
{
	const char *list = cell->cpus;
	unsigned int first, last;

	exits->count = 0;
	memset(&exits->sums, 0, sizeof(exits->sums));
	while (next_cpu_range(&list, &first, &last)) {
		for (unsigned int cpu = first; cpu <= last && exits->count < BULKHEAD_MAX_CPUS;
		     cpu++) {
			exits->cpus[exits->count] = cpu;
			read_exits(&exits->of_cpu[exits->count], cpu);
			add_exits(&exits->sums, &exits->of_cpu[exits->count++]);
		}
	}
}

static void exits_as_table(const struct cell *cell, const struct cell_exits *exits)
{
	int width = wider(wider(0, "  maintenance"), cell->name);

	printf("%-*s %12s", width, cell->name, "exits");
	for (size_t i = 0; i < exits->count; i++) {
		struct phrase heading;

		snprintf(heading.text, sizeof(heading.text), "CPU %u", exits->cpus[i]);
		printf(" %12s", heading.text);
	}
	for (size_t reason = 0; reason < exits->sums.count; reason++) {
		printf("\n  %-*s %12" PRIu64, width - 2, exits->sums.reasons[reason],
		       exits->sums.counts[reason]);
		for (size_t i = 0; i < exits->count; i++)
			printf(" %12" PRIu64, exits->of_cpu[i].counts[reason]);
	}
	printf("\n  %-*s %12" PRIu64, width - 2, "total", exits->sums.total);
	for (size_t i = 0; i < exits->count; i++)
		printf(" %12" PRIu64, exits->of_cpu[i].total);
	printf("\n\n");
}

static void counters_as_json(const struct exits *exits)
{
	printf("\"total\":%" PRIu64 ",\"exits\":{", exits->total);
	for (size_t i = 0; i < exits->count; i++)
		printf("%s\"%s\":%" PRIu64, i ? "," : "", exits->reasons[i], exits->counts[i]);
	putchar('}');
}

static void exits_as_json(const struct cell *cell, const struct cell_exits *exits)
{
	printf("{\"name\":\"%s\",", cell->name);
	counters_as_json(&exits->sums);
	printf(",\"cpus\":[");
	for (size_t i = 0; i < exits->count; i++) {
		printf("%s{\"cpu\":%u,", i ? "," : "", exits->cpus[i]);
		counters_as_json(&exits->of_cpu[i]);
		putchar('}');
	}
	printf("]}");
}

static void stats_as_json(const struct cells *cells, struct cell_exits *exits)
{
	char lost[256];

	driver_read(lost, sizeof(lost), "lost_cpus");
	printf("{\"hypervisor\":{\"memory_size\":%" PRIu64 ",\"memory_free\":%" PRIu64
	       ",\"lost_cpus\":",
	       read_number(".", "memory_size"), read_number(".", "memory_free"));
	json_cpu_list(lost);
	printf("},\"cells\":[");
	for (size_t i = 0; i < cells->count; i++) {
		if (i)
			putchar(',');
		read_cell_exits(exits, &cells->list[i]);
		exits_as_json(&cells->list[i], exits);
	}
	puts("]}");
}

static void stats_as_table(const struct cells *cells, struct cell_exits *exits)
{
	for (size_t i = 0; i < cells->count; i++) {
		read_cell_exits(exits, &cells->list[i]);
		exits_as_table(&cells->list[i], exits);
	}
	printf("Hypervisor memory: %s free of %s\n",
	       size_phrase(read_number(".", "memory_free")).text,
	       size_phrase(read_number(".", "memory_size")).text);
}

enum status command_stats(struct arguments *arguments, struct error *error)
{
	static struct cell_exits exits;
	static struct cells cells;

	if (!read_cells(&cells, arguments->subject, error))
		return STATUS_REFUSED;
	if (arguments->json)
		stats_as_json(&cells, &exits);
	else
		stats_as_table(&cells, &exits);
	return STATUS_DONE;
}
