// SPDX-License-Identifier: BSD-2-Clause
#include "reconcile/obstacles.h"

#include "load/set_check.h"
#include "refusals/explain.h"

static bool check_only_links_differ(const struct plan *plan, struct error *error)
{
	const struct bulkhead_header *old = plan->running->descriptors[0], *new = plan->set->system;
	const struct bulkhead_range_record *reservation =
		bulkhead_record(old, BULKHEAD_RECORD_RESERVATION, NULL);
	uint32_t type = bulkhead_system_difference(old, new);
	struct bulkhead_refusal refusal;

	if (!type)
		return true;
	if (type == BULKHEAD_RECORD_RESERVATION && reservation)
		bulkhead_reject(&refusal, BULKHEAD_REFUSED_RESERVATION_DIFFERS, reservation->base,
				reservation->size);
	else
		bulkhead_reject(&refusal, BULKHEAD_REFUSED_SYSTEM_DIFFERS, type, 0);
	return explain_refusal(&refusal, plan->set->system_path,
			       &(struct refusal_context){ .system = new }, error);
}

static const char *why_it_must_stop(const struct cell_change *change)
{
	if (change->kind == CHANGE_RELOAD)
		return "the folder has other images for it";
	if (change->member && !file_equal(change->old_file, &change->member->payload.descriptor))
		return "the folder has another cell of that name";
	return "the folder removes or replaces one of its links";
}

static bool check_hand_made_cells(const struct plan *plan, struct error *error)
{
	const struct bulkhead_header *outsiders[SET_MAX_CELLS];
	size_t count = 0;

	for (size_t i = 0; i < plan->cell_count; i++) {
		const struct cell_change *change = &plan->cells[i];

		if (!change->old || change->old->managed)
			continue;
		if (change_unloads(change))
			return fail(error, "%s: it was made by hand, and %s; " HAND_MADE_REMEDY,
				    change->name, why_it_must_stop(change));
		if (!change->member)
			outsiders[count++] = old_descriptor(change);
	}
	return !plan->step_count || set_check_outsiders(plan->set, outsiders, count, error);
}

/* A cell that the plan stops is asked instead, and its lock ends with it. */
static bool check_unlocked(const struct plan *plan, struct error *error)
{
	if (!plan_has_step(plan, STEP_CREATE) && !plan_has_step(plan, STEP_DESTROY))
		return true;
	for (size_t i = 0; i < plan->cell_count; i++) {
		const struct cell_change *change = &plan->cells[i];
		struct bulkhead_refusal refusal = { .code = BULKHEAD_REFUSED_LOCKED };

		if (change->kind != CHANGE_KEEP || !cell_is_locking(change->old))
			continue;
		memcpy(refusal.owner_name, change->old->name, sizeof(refusal.owner_name));
		return explain_refusal(&refusal, plan->set->folder, NULL, error);
	}
	return true;
}

bool plan_check_obstacles(const struct plan *plan, bool sealed, uint32_t flags, struct error *error)
{
	if (!plan->running->cells.count)
		return true;
	if (sealed && plan->step_count)
		return fail(
			error,
			"%s: it differs from what runs, and the system is sealed; reboot to apply it",
			plan->set->folder);
	return check_only_links_differ(plan, error) && check_hand_made_cells(plan, error) &&
	       ((flags & BULKHEAD_FLAG_FORCE) || check_unlocked(plan, error));
}
