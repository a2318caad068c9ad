// SPDX-License-Identifier: BSD-2-Clause
/* `cell stats`. It reads only sysfs and /run, so it needs no privilege. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "commands/cell/report.h"
#include "commands/cell/virtio.h"
#include "commands/commands.h"
#include "driver/sysfs.h"
#include "system/counters.h"

#define DEFAULT_INTERVAL_US US_PER_SECOND
#define CLEAR_SCREEN "\033[H\033[J"

static void print_count(const struct reading *reading, uint64_t count)
{
	if (reading->seconds > 0)
		printf(" %12.1f", (double)count / reading->seconds);
	else
		printf(" %12" PRIu64, count);
}

static void exits_as_table(const struct reading *reading, const struct cell *cell)
{
	int width = column_width(column_width(0, "  maintenance"), cell->name);
	struct exits sums = reading_cell_exits(reading, cell);
	bool rates = reading->seconds > 0;

	printf("%-*s %12s", width, cell->name, rates ? "exits/s" : "exits");
	for_each_cpu_of(each, reading, cell) {
		struct phrase heading;

		snprintf(heading.text, sizeof(heading.text), "CPU %u", each->cpu);
		printf(" %12s", heading.text);
	}
	for (size_t reason = 0; reason < sums.count; reason++) {
		/*
		 * While watching, rows of zeros are left out, so that several cells fit on a
		 * screen.
		 */
		if (rates && !sums.counts[reason])
			continue;
		printf("\n  %-*s", width - 2, sums.reasons[reason]);
		print_count(reading, sums.counts[reason]);
		for_each_cpu_of(each, reading, cell)
			print_count(reading, each->exits.counts[reason]);
	}
	printf("\n  %-*s", width - 2, "total");
	print_count(reading, sums.total);
	for_each_cpu_of(each, reading, cell)
		print_count(reading, each->exits.total);
	putchar('\n');
}

static void stats_as_table(const struct reading *reading)
{
	for (size_t i = 0; i < reading->cells.count; i++) {
		const struct cell *cell = &reading->cells.list[i];

		exits_as_table(reading, cell);
		virtio_print_counters(&reading->virtio[i], reading->seconds);
		if (reading->budgets[i].budget)
			budget_print(cell->name, &reading->budgets[i]);
		dma_faults_print(cell);
		putchar('\n');
	}
	printf("Hypervisor memory: %s free of %s\n", size_phrase(sysfs_number("memory_free")).text,
	       size_phrase(sysfs_number("memory_size")).text);
}

/* Adds keys to the object that is open. */
static void exits_as_json(struct json *json, const struct exits *exits, double seconds)
{
	json_number(json, "total", exits->total);
	json_begin_object(json, "exits");
	for (size_t i = 0; i < exits->count; i++)
		json_number(json, exits->reasons[i], exits->counts[i]);
	json_end_object(json);
	if (seconds <= 0)
		return;
	json_begin_object(json, "rates");
	for (size_t i = 0; i < exits->count; i++)
		json_decimal(json, exits->reasons[i], (double)exits->counts[i] / seconds, 1);
	json_end_object(json);
}

static void cell_as_json(struct json *json, const struct reading *reading, size_t index)
{
	const struct cell *cell = &reading->cells.list[index];
	const struct exits sums = reading_cell_exits(reading, cell);

	json_begin_object(json, NULL);
	json_string(json, "name", cell->name);
	exits_as_json(json, &sums, reading->seconds);
	json_begin_array(json, "cpus");
	for_each_cpu_of(each, reading, cell) {
		json_begin_object(json, NULL);
		json_number(json, "cpu", each->cpu);
		exits_as_json(json, &each->exits, reading->seconds);
		json_end_object(json);
	}
	json_end_array(json);
	json_number(json, "failures", cell->failures);
	budget_as_json(json, "bandwidth", &reading->budgets[index]);
	dma_faults_as_json(json, cell);
	virtio_counters_as_json(json, &reading->virtio[index], reading->seconds);
	json_end_object(json);
}

static void hypervisor_as_json(struct json *json)
{
	char lost[256];

	sysfs_read(lost, sizeof(lost), "lost_cpus");
	json_begin_object(json, "hypervisor");
	json_number(json, "memory_size", sysfs_number("memory_size"));
	json_number(json, "memory_free", sysfs_number("memory_free"));
	json_number_list(json, "lost_cpus", lost);
	json_bool(json, "sealed", driver_sealed());
	json_end_object(json);
}

static void stats_as_json(const struct reading *reading)
{
	struct json json = { 0 };

	json_begin_object(&json, NULL);
	hypervisor_as_json(&json);
	if (reading->seconds > 0)
		json_decimal(&json, "seconds", reading->seconds, 6);
	json_begin_array(&json, "cells");
	for (size_t i = 0; i < reading->cells.count; i++)
		cell_as_json(&json, reading, i);
	json_end_array(&json);
	json_end_object(&json);
}

static void print_reading(const struct reading *reading, const struct arguments *arguments)
{
	if (arguments->json) {
		stats_as_json(reading);
		return;
	}
	if (arguments->watch)
		fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
	stats_as_table(reading);
}

enum status command_stats(struct arguments *arguments, struct error *error)
{
	static struct reading readings[2], change;

	if (!reading_take(&readings[0], arguments->subject, error))
		return STATUS_REFUSED;
	if (!arguments->watch) {
		print_reading(&readings[0], arguments);
		return STATUS_DONE;
	}
	for (uint64_t round = 1; !arguments->count || round <= arguments->count; round++) {
		const struct reading *earlier = &readings[(round - 1) % 2];
		struct reading *later = &readings[round % 2];

		sleep_us(arguments->interval_us ? arguments->interval_us : DEFAULT_INTERVAL_US);
		if (!reading_take(later, arguments->subject, error))
			return STATUS_REFUSED;
		reading_difference(&change, later, earlier);
		print_reading(&change, arguments);
		if (fflush(stdout))
			break;
	}
	return STATUS_DONE;
}
