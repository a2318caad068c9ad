// SPDX-License-Identifier: BSD-2-Clause
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "output/terminal.h"
#include "status/judge.h"
#include "status/print.h"

#define MINUTE 60
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define ROW "%-*s  %-11s  %9s  %8s  %-9s  %-12s  "

/* In its two largest units. */
static struct phrase age_phrase(uint64_t milliseconds)
{
	uint64_t seconds = milliseconds / MS_PER_SECOND;
	struct phrase phrase;

	if (seconds >= DAY)
		snprintf(phrase.text, sizeof(phrase.text), "%" PRIu64 "d %02" PRIu64 "h",
			 seconds / DAY, seconds % DAY / HOUR);
	else if (seconds >= HOUR)
		snprintf(phrase.text, sizeof(phrase.text), "%" PRIu64 "h %02" PRIu64 "m",
			 seconds / HOUR, seconds % HOUR / MINUTE);
	else if (seconds >= MINUTE)
		snprintf(phrase.text, sizeof(phrase.text), "%" PRIu64 "m %02" PRIu64 "s",
			 seconds / MINUTE, seconds % MINUTE);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%" PRIu64 "s", seconds);
	return phrase;
}

static struct phrase watchdog_phrase(const struct vitals *vitals)
{
	double milliseconds = (double)vitals->watchdog_us / US_PER_MS;
	struct phrase phrase = { "-" };

	if (strcmp(vitals->watchdog.text, "running") != 0)
		return vitals->watchdog.text[0] ? vitals->watchdog : phrase;
	if (milliseconds >= MS_PER_SECOND)
		snprintf(phrase.text, sizeof(phrase.text), "%gs", milliseconds / MS_PER_SECOND);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%gms", milliseconds);
	return phrase;
}

static void print_row(int name_width, const struct cell *cell, const struct vitals *vitals)
{
	struct phrase restarts = { "-" }, image = { "-" };

	if (cell->id != BULKHEAD_ROOT_ID)
		snprintf(restarts.text, sizeof(restarts.text), "%" PRIu64, cell_restarts(cell));
	if (cell->provenance.image.text[0])
		snprintf(image.text, sizeof(image.text), "%.*s", SHORT_HASH_LENGTH,
			 cell->provenance.image.text);
	printf(ROW, name_width, cell->name, cell_state_name(cell->state),
	       vitals->has_uptime ? age_phrase(vitals->uptime_ms).text : "-", restarts.text,
	       watchdog_phrase(vitals).text, image.text);
	for (size_t i = 0; i < vitals->link_count; i++)
		printf("%s%s", i ? "," : "", vitals->links[i].text);
	puts(vitals->link_count ? "" : "-");
}

static void print_table(const struct overview *overview)
{
	const struct goal *goal = &overview->goal;
	int width = column_width(0, "NAME");

	for (size_t i = 0; i < overview->cells.count; i++)
		width = column_width(width, overview->cells.list[i].name);
	for (size_t i = 0; i < goal->cell_count; i++)
		width = column_width(width, goal->cells[i].name);
	printf(ROW "LINKS\n", width, "NAME", "STATE", "UPTIME", "RESTARTS", "WATCHDOG", "IMAGE");
	for (size_t i = 0; i < overview->cells.count; i++)
		print_row(width, &overview->cells.list[i], &overview->vitals[i]);
	for (size_t i = 0; i < goal->cell_count; i++) {
		if (!overview_cell(overview, goal->cells[i].name))
			printf(ROW "-\n", width, goal->cells[i].name, "missing", "-", "-", "-",
			       "-");
	}
}

/* A failed cell's fault is among the problems. */
static void print_last_fault(const struct cell *cell, const struct vitals *vitals)
{
	if (!cell->fault[0] || cell->state == BULKHEAD_CELL_FAILED)
		return;
	fputs("Last fault: ", stdout);
	print_text(stdout, cell->fault);
	if (vitals->recent_failures)
		printf(" (%s ago)", age_phrase(vitals->failure_age_ms[0]).text);
	putchar('\n');
}

static void print_concerns(const struct overview *overview, enum severity severity,
			   const char *label)
{
	for (size_t i = 0; i < overview->concern_count; i++) {
		const struct concern *concern = &overview->concerns[i];

		if (concern->severity != severity)
			continue;
		printf("%s: %s%s", label, concern->cell.text, concern->cell.text[0] ? ": " : "");
		print_text(stdout, concern->text);
		putchar('\n');
	}
}

static void print_system(const struct overview *overview)
{
	fputs("System: ", stdout);
	print_text(stdout,
		   overview->goal.folder[0] ? overview->goal.folder : "enabled without `up`");
	puts(overview->sealed ? ", sealed\n" : ", not sealed\n");
	print_table(overview);
	putchar('\n');
	for (size_t i = 0; i < overview->cells.count; i++)
		print_last_fault(&overview->cells.list[i], &overview->vitals[i]);
}

void status_print_screen(const struct overview *overview)
{
	if (overview->enabled)
		print_system(overview);
	print_concerns(overview, WARNING, "Warning");
	print_concerns(overview, PROBLEM, "Problem");
	if (overview_is_healthy(overview))
		puts("All is well.");
}
