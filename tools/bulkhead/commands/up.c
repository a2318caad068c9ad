// SPDX-License-Identifier: BSD-2-Clause
/* `up`: makes what runs equal to a folder, or else leaves it as it was. */
#include "backends/backends.h"
#include "base/clock.h"
#include "base/signals.h"
#include "commands/commands.h"
#include "commands/enable.h"
#include "commands/seal.h"
#include "commands/up_check.h"
#include "driver/lock.h"
#include "driver/module.h"
#include "load/set_check.h"
#include "logs/logs.h"
#include "output/terminal.h"
#include "reconcile/describe.h"
#include "reconcile/ending.h"
#include "reconcile/intent.h"
#include "reconcile/obstacles.h"
#include "reconcile/preflight.h"
#include "reconcile/survey.h"
#include "reconcile/transaction.h"
#include "system/hypervisor.h"

/* Another `up` that fails may unload the module between this one's loading and locking. */
#define MOST_LOADS 3
#define EXIT_POLL_MS 5

struct up {
	bool seal;
	struct set set;
	struct running running;
	struct plan plan;
	struct goal earlier_goal;

	/* What this command has done so far, and so must undo if it fails. */
	bool loaded_module;
	bool recorded_goal;
	bool enabled;
	struct transaction transaction;
	bool loaded_link_module;
};

static bool open_set(struct set *set, const char *folder, struct error *error)
{
	if (!set_open(set, folder, error))
		return false;
	for (size_t i = 0; i < set->count; i++) {
		if (!set_check_member(set, i, error))
			return false;
	}
	return true;
}

/* The lock needs the module. */
static bool load_module_and_lock(struct up *up, struct error *error)
{
	for (unsigned int loads = 0; !system_is_locked() && loads < MOST_LOADS; loads++) {
		if (!module_is_ready()) {
			up->loaded_module = module_load(up->set.folder, error);
			if (!up->loaded_module)
				return false;
		}
		if (!system_lock(WAIT_FOR_EVER, error))
			return false;
	}
	return driver_check_release(error) && driver_open(error);
}

/* An `up` that is killed may give up the lock before the driver has destroyed its half-made cell. */
static bool read_earlier_goal(struct up *up, struct error *error)
{
	while (goal_read_state() == BULKHEAD_GOAL_APPLYING) {
		if (!check_not_interrupted(error))
			return false;
		sleep_ms(EXIT_POLL_MS);
	}
	goal_read(&up->earlier_goal);
	return true;
}

static bool record_goal(struct up *up, struct error *error)
{
	up->recorded_goal = intent_record(&up->set, up->seal, BULKHEAD_GOAL_APPLYING, error);
	return up->recorded_goal;
}

/* An image that is not loaded now is still checked, since the next boot will need it. */
static bool read_images(const struct cell_change *change, struct error *error)
{
	if (change_creates(change) || change->kind == CHANGE_RELOAD)
		return member_lay_out(change->member, error);
	return change->member->image_digest.text[0] || member_hash(change->member, error);
}

static bool enable(struct up *up, struct error *error)
{
	const struct set *set = &up->set;
	/* No cell should wait while a colored root gives up its pages. */
	uint32_t flags = bulkhead_colors(set->system) ? BULKHEAD_FLAG_BACKGROUND : 0;

	if (up->enabled)
		return driver_enabled() ||
		       fail(error,
			    "the hypervisor was disabled meanwhile, as by `down --force`; run `up` again");
	up->enabled = record_goal(up, error) &&
		      system_enable(&set->system_file, set->system_path, flags, error);
	return up->enabled;
}

/* Checks some of the set's cells, and then enables if that is still to do. */
static bool prepare_batch(struct up *up, size_t first, size_t end, struct error *error)
{
	for (size_t i = first; i < end; i++) {
		if (!read_images(&up->plan.cells[i], error) ||
		    !preflight_backends(&up->plan, i, error))
			return false;
	}
	return set_check_unchanged(&up->set, error) && check_not_interrupted(error) &&
	       enable(up, error);
}

/*
 * With nothing running, the plan's n-th step creates the n-th cell. Each critical cell is a batch
 * of its own, so that it does not wait for another's image.
 */
static bool start_afresh(struct up *up, struct error *error)
{
	const struct set *set = &up->set;
	size_t i = 0;

	for (; i < set->count && descriptor_is_critical(set->members[i]->payload.cell); i++) {
		if (!prepare_batch(up, i, i + 1, error) ||
		    !transaction_run(&up->transaction, i + 1, error))
			return false;
	}
	if (!prepare_batch(up, i, set->count, error))
		return false;
	logs_start();
	return transaction_run(&up->transaction, set->count, error);
}

/* A killed `up` may have left a daemon without its cell, or a cell without its daemon. */
static bool settle_backends(const struct up *up, struct error *error)
{
	for (size_t i = 0; i < up->earlier_goal.cell_count; i++) {
		if (!backends_end(up->earlier_goal.cells[i].name, error))
			return false;
	}
	for (size_t i = 0; i < up->set.count; i++) {
		const struct cell_change *change = &up->plan.cells[i];

		if (change->kind == CHANGE_ADD && !backends_end(change->name, error))
			return false;
		if (!change_creates(change) && !backends_ensure(change->name, error))
			return false;
	}
	return true;
}

/* All that can be known to fail is found here, while every cell still runs. */
static bool check_update(struct up *up, struct error *error)
{
	const struct plan *plan = &up->plan;
	uint32_t flags = up->transaction.flags;

	if (!plan_check_obstacles(plan, driver_sealed(), flags, error))
		return false;
	for (size_t i = 0; i < up->set.count; i++) {
		if (!read_images(&plan->cells[i], error))
			return false;
	}
	if (!set_check_unchanged(&up->set, error) || !settle_backends(up, error) ||
	    !preflight_system(plan, flags, error))
		return false;
	for (size_t i = 0; i < up->set.count; i++) {
		if (!preflight_cell(plan, i, error))
			return false;
	}
	return true;
}

static bool update(struct up *up, struct error *error)
{
	if (!check_update(up, error) || !transaction_prepare(&up->transaction, error) ||
	    !record_goal(up, error))
		return false;
	logs_start();
	return transaction_run(&up->transaction, up->plan.step_count, error);
}

static bool root_has_link(const struct bulkhead_header *system)
{
	const struct bulkhead_link_record *record;

	for_each_record(record, system, BULKHEAD_RECORD_LINK) {
		if (record->id != BULKHEAD_NOT_A_PEER)
			return true;
	}
	return false;
}

/* The cells run without this module, and another driver may be meant for the links. */
static void load_link_module(struct up *up)
{
	struct error error;

	if (!root_has_link(up->set.system) || link_module_is_loaded())
		return;
	up->loaded_link_module = link_module_load(up->set.folder, &error);
	if (!up->loaded_link_module)
		print_message("Linux has no driver for its links: %s", error.text);
}

/* `down --force` and `cell destroy` do not wait for this command to end. */
static bool check_all_there(const struct up *up, struct error *error)
{
	for (size_t i = 0; i < up->set.count; i++) {
		if (!cell_exists(up->plan.cells[i].name))
			return fail(
				error,
				"%s: another command has destroyed it meanwhile; run `up` again",
				up->plan.cells[i].name);
	}
	return true;
}

static bool bring_up(struct up *up, const char *folder, struct error *error)
{
	/* Wait first, if the module is there, since the folder may change in that time. */
	if (!system_lock(WAIT_FOR_EVER, error) || !open_set(&up->set, folder, error) ||
	    !load_module_and_lock(up, error) || !read_earlier_goal(up, error) ||
	    !survey_and_plan(&up->plan, &up->running, &up->set, error))
		return false;
	if (!(up->running.cells.count ? update(up, error) : start_afresh(up, error)))
		return false;
	load_link_module(up);
	if (up->enabled)
		report_root_coloring();
	if (!check_not_interrupted(error) || !check_all_there(up, error))
		return false;
	plan_print_outcome(&up->plan);
	return !up->seal || seal_and_report(0, false, error);
}

/* The cause comes before any word of undoing, which may take long. */
static void report_failure(struct error *error)
{
	/* After a signal, the message is "interrupted", and not the EINTR of some call. */
	check_not_interrupted(error);
	if (error->text[0])
		print_message("%s", error->text);
	error->text[0] = '\0';
}

/* If anything cannot be undone, the new goal stays, and `status` shows it as unfinished. */
static void roll_back(struct up *up)
{
	bool had_begun = up->transaction.done;
	struct error error;

	if (!transaction_undo(&up->transaction))
		return;
	if (up->enabled && !ensure_disabled(&error)) {
		print_message("not all could be undone: %s", error.text);
		return;
	}
	if (up->recorded_goal && driver_enabled() && goal_write(&up->earlier_goal, &error) &&
	    had_begun)
		print_message("the update is undone, and the earlier system runs again");
	if (up->loaded_link_module)
		link_module_unload();
	if (up->loaded_module)
		module_unload();
}

enum status command_up(struct arguments *arguments, struct error *error)
{
	static struct up up;
	bool done;

	if (arguments->check)
		return status_of(
			up_check(arguments->subject, arguments->flags, arguments->json, error));
	up.seal = arguments->seal;
	up.transaction.plan = &up.plan;
	up.transaction.flags = arguments->flags;

	signals_defer(INTERRUPT_CALLS);
	done = bring_up(&up, arguments->subject, error);
	if (!done)
		report_failure(error);
	signals_defer(RESTART_CALLS);
	if (done)
		done = intent_record(&up.set, up.seal, BULKHEAD_GOAL_APPLIED, error);
	else
		roll_back(&up);

	transaction_close(&up.transaction);
	running_close(&up.running);
	set_close(&up.set);
	return status_of(done);
}
