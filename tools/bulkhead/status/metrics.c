// SPDX-License-Identifier: BSD-2-Clause
/* Every label's value is a name, a hash or a word of the tool's, so none needs escaping. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/parse.h"
#include "status/print.h"

#define PREFIX "bulkhead_"

struct cell_metric {
	const char *name, *type, *help;
	/* Prints the cell's samples, of which there may be none. */
	void (*print)(const char *name, const struct cell *cell, const struct vitals *vitals);
};

static void describe(const char *name, const char *type, const char *help)
{
	printf("# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

static void print_gauge(const char *name, const char *help, uint64_t value)
{
	describe(name, "gauge", help);
	printf(PREFIX "%s %" PRIu64 "\n", name, value);
}

static void print_count(const char *name, const char *cell, uint64_t value)
{
	printf(PREFIX "%s{cell=\"%s\"} %" PRIu64 "\n", name, cell, value);
}

static void print_labelled(const char *name, const char *cell, const char *label, const char *text,
			   uint64_t value)
{
	printf(PREFIX "%s{cell=\"%s\",%s=\"%s\"} %" PRIu64 "\n", name, cell, label, text, value);
}

static void print_uptime(const char *name, const struct cell *cell, const struct vitals *vitals)
{
	if (vitals->has_uptime)
		printf(PREFIX "%s{cell=\"%s\"} %.3f\n", name, cell->name,
		       (double)vitals->uptime_ms / MS_PER_SECOND);
}

static void print_restarts(const char *name, const struct cell *cell, const struct vitals *vitals)
{
	print_count(name, cell->name, cell_restarts(cell));
}

static void print_failures(const char *name, const struct cell *cell, const struct vitals *vitals)
{
	print_count(name, cell->name, cell->failures);
}

static void print_lost(const char *name, const struct cell *cell, const struct vitals *vitals)
{
	print_count(name, cell->name, vitals->evidence_lost);
}

static void print_dma_faults(const char *name, const struct cell *cell, const struct vitals *vitals)
{
	print_count(name, cell->name, cell->dma_faults);
}

static void print_watchdog(const char *name, const struct cell *cell, const struct vitals *vitals)
{
	if (vitals->watchdog.text[0])
		print_count(name, cell->name, strcmp(vitals->watchdog.text, "running") == 0);
}

static void print_image(const char *name, const struct cell *cell, const struct vitals *vitals)
{
	if (cell->provenance.image.text[0])
		print_labelled(name, cell->name, "sha256", cell->provenance.image.text, 1);
}

static void print_links(const char *name, const struct cell *cell, const struct vitals *vitals)
{
	for (size_t i = 0; i < vitals->link_count; i++)
		print_labelled(name, cell->name, "link", vitals->links[i].text, 1);
}

static const struct cell_metric cell_metrics[] = {
	{ "cell_uptime_seconds", "gauge", "How long its present run has lasted.", print_uptime },
	{ "cell_restarts_total", "counter", "Its starts after the first.", print_restarts },
	{ "cell_failures_total", "counter",
	  "Its failures; for the root, the expiries of its watchdog.", print_failures },
	{ "cell_evidence_lost_total", "counter",
	  "Its failures whose evidence was dropped before it was saved.", print_lost },
	{ "cell_dma_faults_total", "counter",
	  "The accesses that the SMMU has denied to its devices.", print_dma_faults },
	{ "cell_watchdog_running", "gauge", "Whether its watchdog runs.", print_watchdog },
	{ "cell_image_info", "gauge", "The image that it has loaded.", print_image },
	{ "cell_link_info", "gauge", "The links of which it is a peer.", print_links },
};

/* Every state has a sample, so that no series goes stale. `cell` is NULL if it is missing. */
static void print_state(const char *name, const struct cell *cell)
{
	for (unsigned int state = 0; state <= BULKHEAD_CELL_DESTROYING; state++)
		print_labelled("cell_state", name, "state", cell_state_name(state),
			       cell && cell->state == state);
	print_labelled("cell_state", name, "state", "missing", !cell);
}

static void print_cells(const struct overview *overview)
{
	const struct cells *cells = &overview->cells;

	describe("cell_state", "gauge", "Whether it is in that state.");
	for (size_t i = 0; i < cells->count; i++)
		print_state(cells->list[i].name, &cells->list[i]);
	for (size_t i = 0; i < overview->goal.cell_count; i++) {
		if (!overview_cell(overview, overview->goal.cells[i].name))
			print_state(overview->goal.cells[i].name, NULL);
	}
	for (const struct cell_metric *metric = cell_metrics;
	     metric < cell_metrics + ARRAY_SIZE(cell_metrics); metric++) {
		describe(metric->name, metric->type, metric->help);
		for (size_t i = 0; i < cells->count; i++)
			metric->print(metric->name, &cells->list[i], &overview->vitals[i]);
	}
}

static bool same_series(const struct concern *one, const struct concern *other)
{
	return one->severity == other->severity && strcmp(one->kind, other->kind) == 0 &&
	       strcmp(one->cell.text, other->cell.text) == 0;
}

static void print_concerns(const struct overview *overview, enum severity severity,
			   const char *name, const char *help)
{
	describe(name, "gauge", help);
	for (size_t i = 0; i < overview->concern_count; i++) {
		const struct concern *concern = &overview->concerns[i], *first = overview->concerns;

		while (!same_series(first, concern))
			first++;
		if (first == concern && concern->severity == severity)
			print_labelled(name, concern->cell.text, "kind", concern->kind, 1);
	}
}

static unsigned int count_cpus(const char *list)
{
	unsigned int first, last, count = 0;

	while (next_list_range(&list, &first, &last))
		count += last - first + 1;
	return count;
}

void status_print_metrics(const struct overview *overview)
{
	print_gauge("ok", "Whether all is well.", overview_is_healthy(overview));
	print_gauge("enabled", "Whether the hypervisor is enabled.", overview->enabled);
	print_gauge("sealed", "Whether the system is sealed.", overview->sealed);
	print_gauge("lost_cpus", "How many CPUs are lost.", count_cpus(overview->lost_cpus));
	print_concerns(overview, PROBLEM, "problem", "There is a problem of that kind.");
	print_concerns(overview, WARNING, "warning", "There is a warning of that kind.");
	print_cells(overview);
}
