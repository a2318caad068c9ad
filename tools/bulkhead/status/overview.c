// SPDX-License-Identifier: BSD-2-Clause
#include "status/overview.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/parse.h"
#include "driver/sysfs.h"
#include "system/links.h"

static void add_link(struct vitals *vitals, const char *name)
{
	if (name[0] && vitals->link_count < ARRAY_SIZE(vitals->links))
		vitals->links[vitals->link_count++] = label_phrase(string_bytes(name));
}

/* Linux's own ends are those that its driver of links has found. */
static void read_roots_links(struct vitals *vitals)
{
	static struct links links;
	struct error ignored;

	if (!links_read(&links, NULL, &ignored))
		return;
	for (size_t i = 0; i < links.count; i++)
		add_link(vitals, links.list[i].name);
}

static void read_vitals(struct vitals *vitals, const struct cell *cell)
{
	char text[BULKHEAD_PAGE_SIZE], *rest = text;
	const char *line;
	int count;

	sysfs_read(text, sizeof(text), "cells/%s/uptime", cell->name);
	vitals->has_uptime = parse_number(text, &vitals->uptime_ms);

	sysfs_read(text, sizeof(text), "cells/%s/recent_failures", cell->name);
	count = sscanf(text, "%" SCNu64 " %" SCNu64, &vitals->failure_age_ms[0],
		       &vitals->failure_age_ms[1]);
	vitals->recent_failures = count > 0 ? (size_t)count : 0;

	sysfs_read(text, sizeof(text), "cells/%s/watchdog", cell->name);
	if (sscanf(text, "%31s %" SCNu64, vitals->watchdog.text, &vitals->watchdog_us) != 2)
		vitals->watchdog.text[0] = '\0';

	sysfs_read(text, sizeof(text), "cells/%s/evidence", cell->name);
	vitals->evidence_kept = keyed_number(text, "kept");
	vitals->evidence_lost = keyed_number(text, "lost");

	sysfs_read(vitals->dma, sizeof(vitals->dma), "cells/%s/dma", cell->name);
	sysfs_read(text, sizeof(text), "cells/%s/links", cell->name);
	while ((line = strsep(&rest, "\n")))
		add_link(vitals, line);
	if (cell->id == BULKHEAD_ROOT_ID)
		read_roots_links(vitals);
}

void overview_read(struct overview *overview)
{
	struct error ignored;

	memset(overview->vitals, 0, sizeof(overview->vitals));
	memset(overview->counts, 0, sizeof(overview->counts));
	overview->concern_count = 0;

	goal_read(&overview->goal);
	overview->enabled = cells_read(&overview->cells, NULL, &ignored) && overview->cells.count;
	if (!overview->enabled)
		overview->cells.count = 0;
	overview->sealed = driver_sealed();
	sysfs_read(overview->lost_cpus, sizeof(overview->lost_cpus), "lost_cpus");
	for (size_t i = 0; i < overview->cells.count; i++)
		read_vitals(&overview->vitals[i], &overview->cells.list[i]);
}

void overview_add(struct overview *overview, enum severity severity, const char *kind,
		  const char *cell, const char *format, ...)
{
	struct concern *concern;
	va_list arguments;

	overview->counts[severity]++;
	if (overview->concern_count == ARRAY_SIZE(overview->concerns))
		return;
	concern = &overview->concerns[overview->concern_count++];
	concern->severity = severity;
	concern->kind = kind;
	concern->cell = label_phrase(string_bytes(cell ? cell : ""));
	va_start(arguments, format);
	vsnprintf(concern->text, sizeof(concern->text), format, arguments);
	va_end(arguments);
}

const struct cell *overview_cell(const struct overview *overview, const char *name)
{
	for (size_t i = 0; i < overview->cells.count; i++) {
		if (strcmp(overview->cells.list[i].name, name) == 0)
			return &overview->cells.list[i];
	}
	return NULL;
}

const struct goal_cell *overview_wanted(const struct overview *overview, const char *name)
{
	for (size_t i = 0; i < overview->goal.cell_count; i++) {
		if (strcmp(overview->goal.cells[i].name, name) == 0)
			return &overview->goal.cells[i];
	}
	return NULL;
}
