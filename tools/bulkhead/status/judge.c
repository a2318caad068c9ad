// SPDX-License-Identifier: BSD-2-Clause
#include "status/judge.h"

#include <inttypes.h>

#include "backends/health.h"
#include "base/parse.h"
#include "driver/sysfs.h"
#include "logs/logs.h"
#include "status/folder.h"
#include "system/budget.h"
#include "system/cpu_clocks.h"

/* A cell that has failed twice within so many minutes is in a crash loop, even while it runs. */
#define CRASH_LOOP_MINUTES 5
#define MS_PER_MINUTE 60000
#define KHZ_PER_MHZ 1000

static const char *how_to_apply(const struct overview *overview)
{
	return overview->sealed ? "the system is sealed, so that takes a reboot" :
				  "run `bulkhead up` on the folder, or `systemctl reload bulkhead`";
}

/* sysfs puts the cell's name before its fault. */
static const char *fault_of(const struct cell *cell)
{
	size_t length = strlen(cell->name) + strlen(": ");

	return strlen(cell->fault) > length ? cell->fault + length : "see `bulkhead console`";
}

/* Returns whether there is a system to judge. */
static bool judge_presence(struct overview *overview)
{
	const struct goal *goal = &overview->goal;
	struct error error;

	if (!driver_check_release(&error)) {
		overview_add(overview, PROBLEM, "release", NULL, "%s", error.text);
		return false;
	}
	if (goal->state == BULKHEAD_GOAL_APPLYING)
		overview_add(overview, PROBLEM, "updating", NULL, "`up` is still at work on %s",
			     goal->folder);
	else if (goal->state == BULKHEAD_GOAL_UNFINISHED)
		overview_add(
			overview, PROBLEM, "unfinished", NULL,
			"`up` was killed, or has failed, before it had applied %s; run it again",
			goal->folder);
	else if (!overview->enabled)
		overview_add(overview, PROBLEM, "down", NULL,
			     "the %s, so no cell runs; run `bulkhead up DIR`",
			     driver_loaded() ? "hypervisor is not enabled" :
					       "module is not loaded");
	return overview->enabled;
}

static void judge_file(struct overview *overview, const char *name, const char *what,
		       const struct digest *running, const struct digest *wanted)
{
	/* If the folder's file cannot be read, that is a concern of its own. */
	if (!wanted->text[0] || digest_equal(running, wanted))
		return;
	overview_add(overview, PROBLEM, "image", name,
		     "its %s (%.*s) differs from the folder's (%.*s); %s", what, SHORT_HASH_LENGTH,
		     running->text[0] ? running->text : "unknown", SHORT_HASH_LENGTH, wanted->text,
		     how_to_apply(overview));
}

static void judge_wanted(struct overview *overview, const struct goal_cell *wanted)
{
	const struct cell *cell = overview_cell(overview, wanted->name);
	const char *name = wanted->name, *remedy = how_to_apply(overview);

	if (!cell || cell->state == BULKHEAD_CELL_DESTROYING) {
		overview_add(overview, PROBLEM, "missing", name, "it is missing; %s", remedy);
		return;
	}
	if (cell->checksum != wanted->checksum)
		overview_add(overview, PROBLEM, "descriptor", name,
			     "its descriptor differs from the folder's; %s", remedy);
	if (!wanted->has_image)
		return;
	if (cell->state == BULKHEAD_CELL_SHUT_DOWN)
		overview_add(overview, PROBLEM, "stopped", name,
			     "it should run, but is shut down; run `bulkhead cell start %s`", name);
	if (!cell->loaded)
		return;
	judge_file(overview, name, "image", &cell->provenance.image, &wanted->provenance.image);
	judge_file(overview, name, "initrd", &cell->provenance.initrd, &wanted->provenance.initrd);
	if (cell->provenance.customized)
		overview_add(overview, PROBLEM, "image", name,
			     "it was loaded by hand, with more than the folder has for it; %s",
			     remedy);
}

static void judge_roots_links(struct overview *overview)
{
	const struct vitals *root = &overview->vitals[0];

	for (size_t i = 0; i < overview->goal.link_count; i++) {
		const struct goal_link *link = &overview->goal.links[i];
		size_t n = 0;

		while (n < root->link_count && strcmp(root->links[n].text, link->name) != 0)
			n++;
		if (link->has_root && n == root->link_count)
			overview_add(
				overview, WARNING, "link", "root",
				"bulkhead-link.ko does not drive its link %s; run `modprobe bulkhead-link`",
				link->name);
	}
}

static void judge_against_goal(struct overview *overview)
{
	const struct goal *goal = &overview->goal;

	folder_consult(overview);
	if (overview->cells.list[0].checksum != goal->checksum)
		overview_add(
			overview, PROBLEM, "descriptor", NULL,
			"the running system.cell differs from the folder's; `bulkhead up --check` says what applying it takes");
	for (size_t i = 0; i < goal->cell_count; i++)
		judge_wanted(overview, &goal->cells[i]);
	for (size_t i = 1; i < overview->cells.count; i++) {
		const struct cell *cell = &overview->cells.list[i];

		if (cell->managed && !overview_wanted(overview, cell->name))
			overview_add(overview, PROBLEM, "surplus", cell->name,
				     "it is no longer in the folder; %s", how_to_apply(overview));
	}
	judge_roots_links(overview);
	if (goal->seal && !overview->sealed)
		overview_add(overview, PROBLEM, "seal", NULL,
			     "the seal was asked for, and is missing; run `bulkhead seal`");
}

/* A cell that has powered off, or says that it has finished, has ended on purpose. */
static void judge_run(struct overview *overview, const struct cell *cell,
		      const struct vitals *vitals)
{
	if (cell->state == BULKHEAD_CELL_FAILED)
		overview_add(overview, PROBLEM, "failed", cell->name, "it has failed: %s",
			     fault_of(cell));
	else if (strcmp(cell->mailbox, "failed") == 0 ||
		 strcmp(cell->mailbox, "wrong-revision") == 0)
		overview_add(overview, PROBLEM, "failed", cell->name,
			     "its mailbox says: %s; see `bulkhead cell console %s`", cell->mailbox,
			     cell->name);
	else if (!cell_state_is_stopped(cell->state) && vitals->recent_failures == 2 &&
		 vitals->failure_age_ms[1] < CRASH_LOOP_MINUTES * MS_PER_MINUTE)
		overview_add(overview, PROBLEM, "crash-loop", cell->name,
			     "it keeps failing, twice or more in %d minutes: %s",
			     CRASH_LOOP_MINUTES, fault_of(cell));
}

static void judge_watchdog(struct overview *overview, const struct cell *cell, const char *state)
{
	if (cell->state != BULKHEAD_CELL_RUNNING)
		return;
	/* Any other cell has failed by that, since its state was read, and is judged by its failures. */
	if (strcmp(state, "expired") == 0 && cell->id == BULKHEAD_ROOT_ID)
		overview_add(overview, PROBLEM, "watchdog", cell->name,
			     "its watchdog has expired, and has not been refreshed since");
	else if (strcmp(state, "paused") == 0)
		overview_add(overview, WARNING, "watchdog", cell->name,
			     "its watchdog waits, since a debugger has halted the cell");
	else if (strcmp(state, "off") == 0)
		overview_add(
			overview, WARNING, "watchdog", cell->name,
			"its watchdog is off until %s turns it on, so a hang would go unnoticed",
			cell->id == BULKHEAD_ROOT_ID ? "a program" : "its guest");
}

static void judge_protections(struct overview *overview, const struct cell *cell,
			      const struct vitals *vitals)
{
	struct bulkhead_budget_info budget;

	judge_watchdog(overview, cell, vitals->watchdog.text);
	if (budget_read(cell->name, &budget) && budget.unenforced)
		overview_add(
			overview, PROBLEM, "budget", cell->name,
			"its bandwidth budget is not enforced; see `bulkhead cell bandwidth %s`",
			cell->name);
	if (strcmp(vitals->dma, "unconfined") == 0)
		overview_add(overview, WARNING, "dma", cell->name,
			     "no SMMU confines its devices, so their DMA reaches all memory");
	if (cell->dma_faults)
		overview_add(overview, WARNING, "dma-fault", cell->name,
			     "the SMMU has denied its devices %" PRIu64
			     " time%s; see `bulkhead cell list`",
			     cell->dma_faults, plural(cell->dma_faults));
	if (strcmp(cell->interrupts, "direct") == 0 && !driver_has_feature(BULKHEAD_FEATURE_SDEI))
		overview_add(
			overview, WARNING, "sdei", cell->name,
			"firmware has no SDEI, so this direct cell may not stop if it spins with interrupts masked");
}

static void judge_coloring(struct overview *overview)
{
	char text[256];

	sysfs_read(text, sizeof(text), "root_coloring");
	if (has_word(text, "working"))
		overview_add(overview, PROBLEM, "colors", "root",
			     "Linux is still giving up its pages of other colors");
	else if (has_word(text, "incomplete"))
		overview_add(overview, PROBLEM, "colors", "root",
			     "Linux still uses %" PRIu64
			     " pages of other colors; free memory, or give the root more colors",
			     keyed_number(text, "unmoved"));
	else if (keyed_number(text, "unmoved"))
		overview_add(overview, WARNING, "colors", "root",
			     "%" PRIu64 " of Linux's pages have other colors, and could not move",
			     keyed_number(text, "unmoved"));
}

static void judge_clocks(struct overview *overview)
{
	static struct cpu_clocks clocks;

	cpu_clocks_read(&clocks);
	for (size_t i = 0; i < clocks.count; i++) {
		const struct cpu_clock *clock = &clocks.list[i];

		if (clock->khz != clock->held_khz)
			overview_add(
				overview, PROBLEM, "clock", NULL,
				"the clock of CPUs %s should be held at %u MHz, but is at %u MHz; check the cooling",
				clock->cpus, clock->held_khz / KHZ_PER_MHZ,
				clock->khz / KHZ_PER_MHZ);
		else if (clock->throttles)
			overview_add(overview, WARNING, "clock", NULL,
				     "heat has slowed CPUs %s %u time%s", clock->cpus,
				     clock->throttles, plural(clock->throttles));
	}
}

static void judge_cell(struct overview *overview, size_t index)
{
	const struct cell *cell = &overview->cells.list[index];
	struct error error;

	judge_run(overview, cell, &overview->vitals[index]);
	judge_protections(overview, cell, &overview->vitals[index]);
	if (cell->state == BULKHEAD_CELL_RUNNING && !backends_healthy(cell->name, &error))
		overview_add(overview, PROBLEM, "back-end", cell->name, "%s", error.text);
}

void status_judge(struct overview *overview)
{
	enum bulkhead_goal_state state;
	struct error error;

	overview_read(overview);
	if (!judge_presence(overview))
		return;
	state = overview->goal.state;
	if (state == BULKHEAD_GOAL_APPLIED || state == BULKHEAD_GOAL_UNFINISHED)
		judge_against_goal(overview);
	for (size_t i = 0; i < overview->cells.count; i++)
		judge_cell(overview, i);
	if (overview->lost_cpus[0])
		overview_add(
			overview, PROBLEM, "lost-cpu", NULL,
			"lost CPUs: %s; they did not answer, and only a reboot brings them back",
			overview->lost_cpus);
	judge_coloring(overview);
	judge_clocks(overview);
	/* An `up` starts the log's daemon only after the critical cells. */
	if (state != BULKHEAD_GOAL_APPLYING && !logs_healthy(&error))
		overview_add(overview, PROBLEM, "log", NULL, "%s", error.text);
	if (!logs_are_lasting(&error))
		overview_add(overview, WARNING, "log", NULL, "%s", error.text);
}
