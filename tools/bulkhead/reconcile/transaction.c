// SPDX-License-Identifier: BSD-2-Clause
#include "reconcile/transaction.h"

#include "base/signals.h"
#include "driver/sysfs.h"
#include "logs/logs.h"
#include "output/terminal.h"
#include "reconcile/ending.h"

#define FORCE BULKHEAD_FLAG_FORCE
#define MANAGED BULKHEAD_FLAG_MANAGED

typedef bool step_function(const struct transaction *transaction, const struct cell_change *change,
			   struct error *error);

static const struct backup *backup_of(const struct transaction *transaction,
				      const struct cell_change *change)
{
	return &transaction->backups[change - transaction->plan->cells];
}

/* While steps are being undone, only a cell that was running is to be left `updating`. */
static uint32_t mark_if_it_ran(const struct cell *old)
{
	return old->updating || !cell_state_is_stopped(old->state) ? MANAGED : 0;
}

static bool is_updating(const char *name)
{
	return sysfs_number("cells/%s/updating", name);
}

/* A lock of a cell that this command has started is not meant to keep out the rest of its system. */
static bool kept_cell_locks(const struct plan *plan)
{
	for (size_t i = 0; i < plan->cell_count; i++) {
		char mailbox[32];

		if (plan->cells[i].kind == CHANGE_KEEP &&
		    sysfs_read(mailbox, sizeof(mailbox), "cells/%s/mailbox", plan->cells[i].name) &&
		    strcmp(mailbox, MAILBOX_LOCKED) == 0)
			return true;
	}
	return false;
}

static bool stop(const struct transaction *transaction, const struct cell_change *change,
		 struct error *error)
{
	return ensure_stopped(change->name, MANAGED | transaction->flags, error);
}

/*
 * The request of an interrupted stop may still stand, and a restart waits for its answer. If that
 * is a refusal, the cell has run all along, and is no longer `updating`.
 */
static bool start(const struct transaction *transaction, const struct cell_change *change,
		  struct error *error)
{
	return !is_updating(change->name) ||
	       cell_control(BULKHEAD_IOCTL_CELL_RESTART, change->name, transaction->flags, error) ||
	       (cell_is_running(change->name) && !is_updating(change->name));
}

/* The cell is asked to shut down, so that it can reach a safe state, but it cannot refuse. */
static bool insist_on_stop(const char *name, uint32_t flags, struct error *error)
{
	return ensure_stopped(name, flags, error) || ensure_stopped(name, flags | FORCE, error);
}

static bool undo_start(const struct transaction *transaction, const struct cell_change *change,
		       struct error *error)
{
	return change->kind != CHANGE_RELOAD || insist_on_stop(change->name, MANAGED, error);
}

static bool destroy(const struct transaction *transaction, const struct cell_change *change,
		    struct error *error)
{
	return ensure_destroyed(change->name, transaction->flags, error);
}

static bool load(const struct transaction *transaction, const struct cell_change *change,
		 struct error *error)
{
	const struct payload *payload = &change->member->payload;
	struct bulkhead_request request;

	if (!driver_name_cell(&request, change->name, error))
		return false;
	request.flags = MANAGED;
	logs_save_cores(change->name);
	return layout_send(&payload->layout, &payload->provenance, request, error);
}

static bool undo_load(const struct transaction *transaction, const struct cell_change *change,
		      struct error *error)
{
	logs_save_cores(change->name);
	return backup_restore(backup_of(transaction, change), change->old,
			      mark_if_it_ran(change->old), error);
}

static bool undo_destroy(const struct transaction *transaction, const struct cell_change *change,
			 struct error *error)
{
	return cell_create(change->old_file, change->name, MANAGED | FORCE, error) &&
	       undo_load(transaction, change, error);
}

static bool replace_system(const struct file *file, const char *subject, uint32_t flags,
			   struct error *error)
{
	struct bulkhead_request request = descriptor_request(file, flags);

	return driver_request(BULKHEAD_IOCTL_UPDATE, &request, subject, error);
}

static bool update_system(const struct transaction *transaction, const struct cell_change *none,
			  struct error *error)
{
	const struct set *set = transaction->plan->set;

	return replace_system(&set->system_file, set->system_path, transaction->flags, error);
}

static bool undo_update_system(const struct transaction *transaction,
			       const struct cell_change *none, struct error *error)
{
	return replace_system(&transaction->plan->running->files[0], "the earlier links", FORCE,
			      error);
}

static bool create(const struct transaction *transaction, const struct cell_change *change,
		   struct error *error)
{
	const struct payload *payload = &change->member->payload;
	uint32_t flags =
		MANAGED | (kept_cell_locks(transaction->plan) ? transaction->flags : FORCE);

	if (payload->image_path[0])
		return payload_run(payload, flags, error);
	return cell_create(&payload->descriptor, payload->path, flags, error);
}

/* The mark lets the next `up` start it again, should this one be killed before the destroy. */
static bool undo_create(const struct transaction *transaction, const struct cell_change *change,
			struct error *error)
{
	ensure_stopped(change->name, MANAGED, error);
	return ensure_destroyed(change->name, FORCE, error);
}

static const struct {
	step_function *run, *undo;
} actions[] = {
	[STEP_STOP] = { stop, start },
	[STEP_DESTROY] = { destroy, undo_destroy },
	[STEP_UPDATE_SYSTEM] = { update_system, undo_update_system },
	[STEP_CREATE] = { create, undo_create },
	[STEP_LOAD] = { load, undo_load },
	[STEP_START] = { start, undo_start },
};

bool transaction_prepare(struct transaction *transaction, struct error *error)
{
	const struct plan *plan = transaction->plan;

	for (size_t i = 0; i < plan->cell_count; i++) {
		if (change_unloads(&plan->cells[i]) &&
		    !backup_take(&transaction->backups[i], plan->cells[i].old, error))
			return false;
	}
	return true;
}

bool transaction_run(struct transaction *transaction, size_t end, struct error *error)
{
	while (transaction->done < end && check_not_interrupted(error)) {
		const struct step *step = &transaction->plan->steps[transaction->done];
		bool succeeded;

		/* A step that loses a CPU has said so itself, and sets no message. */
		error->text[0] = '\0';
		succeeded = actions[step->kind].run(transaction, step->cell, error);
		/* A request to stop cannot be taken back. Any other step that fails has no effect. */
		if (succeeded || step->kind == STEP_STOP)
			transaction->done++;
		if (!succeeded)
			return false;
	}
	return transaction->done == end;
}

bool transaction_undo(struct transaction *transaction)
{
	bool whole = true;

	/* `down --force` does not wait for this command, and has the last word. */
	while (transaction->done && driver_enabled()) {
		const struct step *step = &transaction->plan->steps[--transaction->done];
		struct error error = { "a CPU was lost" };

		if (actions[step->kind].undo(transaction, step->cell, &error))
			continue;
		print_message("not all could be undone: %s", error.text);
		whole = false;
	}
	return whole;
}

void transaction_close(struct transaction *transaction)
{
	for (size_t i = 0; i < ARRAY_SIZE(transaction->backups); i++)
		backup_free(&transaction->backups[i]);
}
