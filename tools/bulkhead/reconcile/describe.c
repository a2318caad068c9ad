// SPDX-License-Identifier: BSD-2-Clause
#include "reconcile/describe.h"

#include <stdio.h>

#include "base/text.h"
#include "output/terminal.h"

static const struct {
	const char *verb;
	const char *reason; /* for a cell */
	const char *outcome;
} words[] = {
	[CHANGE_KEEP] = { "keep", "it is unchanged", NULL },
	[CHANGE_ADD] = { "add", "it is new", "added" },
	[CHANGE_REMOVE] = { "remove", "the folder lacks it", "removed" },
	[CHANGE_REPLACE] = { "replace", "its descriptor or one of its links differs", "replaced" },
	[CHANGE_RELOAD] = { "reload", "its images differ", "restarted with the folder's images" },
	[CHANGE_START] = { "start", "an unfinished `up` has stopped it", "started" },
};

static void print_cell(const struct cell_change *change, int width)
{
	printf("  %-7s  cell  %-*s  %s", words[change->kind].verb, width, change->name,
	       change->kind == CHANGE_KEEP && !change->member ? "it was made by hand" :
								words[change->kind].reason);
	if (change->kind == CHANGE_KEEP && cell_state_is_stopped(change->old->state))
		printf(", and stays %s", cell_state_name(change->old->state));
	putchar('\n');
}

void plan_print(const struct plan *plan)
{
	int width = 0;

	for (size_t i = 0; i < plan->cell_count; i++)
		width = column_width(width, plan->cells[i].name);
	if (plan->cell_count || plan->link_count)
		puts("The plan:");
	for (size_t i = 0; i < plan->cell_count; i++)
		print_cell(&plan->cells[i], width);
	for (size_t i = 0; i < plan->link_count; i++) {
		printf("  %-7s  link  ", words[plan->links[i].kind].verb);
		print_text(stdout, plan->links[i].name);
		putchar('\n');
	}
}

static void change_as_json(struct json *json, const char *name, enum change kind)
{
	json_begin_object(json, NULL);
	json_string(json, "name", name);
	json_string(json, "action", words[kind].verb);
	json_end_object(json);
}

void plan_as_json(struct json *json, const char *key, const struct plan *plan)
{
	json_begin_object(json, key);
	json_begin_array(json, "cells");
	for (size_t i = 0; i < plan->cell_count; i++)
		change_as_json(json, plan->cells[i].name, plan->cells[i].kind);
	json_end_array(json);

	json_begin_array(json, "links");
	for (size_t i = 0; i < plan->link_count; i++)
		change_as_json(json, plan->links[i].name, plan->links[i].kind);
	json_end_array(json);
	json_end_object(json);
}

static bool would_stop(const struct cell_change *change, bool all)
{
	return all ? change->old && !cell_state_is_stopped(change->old->state) :
		     change_stops(change);
}

void plan_print_stops(const struct plan *plan, bool all)
{
	size_t count = 0;

	fputs("It would stop", stdout);
	for (size_t i = 0; i < plan->cell_count; i++) {
		if (would_stop(&plan->cells[i], all))
			printf("%s %s", count++ ? "," : ":", plan->cells[i].name);
	}
	puts(count ? "." : " no cell.");
}

void plan_stops_as_json(struct json *json, const char *key, const struct plan *plan, bool all)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < plan->cell_count; i++) {
		if (would_stop(&plan->cells[i], all))
			json_string(json, NULL, plan->cells[i].name);
	}
	json_end_array(json);
}

static void print_cell_outcome(const struct cell_change *change, bool was_enabled)
{
	enum bulkhead_cell_state state;

	if (change->kind == CHANGE_KEEP) {
		if (change->member && cell_read_state(change->name, &state))
			printf("%s: it exists already, and is left as it is: %s\n", change->name,
			       cell_state_name(state));
	} else if (change_creates(change) && !change->member->payload.image_path[0]) {
		printf("%s: it has no image, so it is created but not started\n", change->name);
	} else if (was_enabled) {
		printf("%s: %s\n", change->name, words[change->kind].outcome);
	}
}

void plan_print_outcome(const struct plan *plan)
{
	bool was_enabled = plan->running->cells.count;

	for (size_t i = 0; i < plan->cell_count; i++)
		print_cell_outcome(&plan->cells[i], was_enabled);
	for (size_t i = 0; was_enabled && i < plan->link_count; i++) {
		if (plan->links[i].kind == CHANGE_KEEP)
			continue;
		fputs("link ", stdout);
		print_text(stdout, plan->links[i].name);
		printf(": %s\n", words[plan->links[i].kind].outcome);
	}
}
