// SPDX-License-Identifier: BSD-2-Clause
/*
 * The planner of `up`, for tests on the host.
 *
 *	planner DIR...
 *
 * Each line of input asks for a plan, and refers to the folders by their numbers:
 *
 *	WANTED SYSTEM [NAME DESCRIPTOR IMAGE TRAITS]...
 *
 * SYSTEM is the folder whose system.cell runs, and the rest are the cells that exist. An IMAGE of -1
 * stands for none. TRAITS has m for managed, r for running, u for updating and l for locking. The
 * answer is a line of steps, or `refused:` and the cause.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "reconcile/obstacles.h"

#define MAX_FOLDERS 64

static struct set sets[MAX_FOLDERS];

static const struct set *next_set(void)
{
	int number = atoi(strtok(NULL, WHITE_SPACE));

	return number < 0 ? NULL : &sets[number];
}

static const struct member *member_named(const struct set *set, const char *name)
{
	for (size_t i = 0; i < set->count; i++) {
		if (strcmp(set->members[i]->payload.cell->name, name) == 0)
			return set->members[i];
	}
	abort();
}

static void add_cell(struct running *running, const char *name)
{
	size_t index = running->cells.count++;
	struct cell *cell = &running->cells.list[index];
	const struct payload *payload = &member_named(next_set(), name)->payload;
	const struct set *image = next_set();
	const char *traits = strtok(NULL, WHITE_SPACE);

	*cell = (struct cell){
		.id = index,
		.state = strchr(traits, 'r') ? BULKHEAD_CELL_RUNNING : BULKHEAD_CELL_SHUT_DOWN,
		.managed = strchr(traits, 'm') != NULL,
		.updating = strchr(traits, 'u') != NULL,
		.loaded = image != NULL,
	};
	strcpy(cell->name, name);
	strcpy(cell->mailbox, strchr(traits, 'l') ? MAILBOX_LOCKED : "");
	if (image)
		cell->provenance = member_provenance(member_named(image, name));
	running->files[index] = payload->descriptor;
	running->descriptors[index] = payload->cell;
}

static void answer(char *question)
{
	static const char *const verbs[] = {
		[STEP_STOP] = "stop",
		[STEP_DESTROY] = "destroy",
		[STEP_UPDATE_SYSTEM] = "update",
		[STEP_CREATE] = "create",
		[STEP_LOAD] = "load",
		[STEP_START] = "start",
	};
	static struct running running;
	static struct plan plan;
	const struct set *wanted = &sets[atoi(strtok(question, WHITE_SPACE))];
	const struct set *system = next_set();
	struct error error;
	const char *name;

	running.cells.count = 1;
	running.files[0] = system->system_file;
	running.descriptors[0] = system->system;
	while ((name = strtok(NULL, WHITE_SPACE)))
		add_cell(&running, name);

	plan_make(&plan, &running, wanted);
	if (!plan_check_obstacles(&plan, false, 0, &error)) {
		printf("refused: %s", error.text);
		return;
	}
	for (const struct step *step = plan.steps; step < plan.steps + plan.step_count; step++)
		printf("%s:%s ", verbs[step->kind], step->cell ? step->cell->name : "");
}

int main(int argc, char **argv)
{
	struct error error;
	char line[4096];

	for (int i = 1; i < argc; i++) {
		if (i > MAX_FOLDERS || !set_open(&sets[i - 1], argv[i], &error))
			return 2;
	}
	while (fgets(line, sizeof(line), stdin)) {
		answer(line);
		putchar('\n');
		fflush(stdout);
	}
	return 0;
}
