// SPDX-License-Identifier: BSD-2-Clause
#include "reconcile/plan.h"

#include "base/text.h"

/* The order in which cells are asked to stop. */
enum turn {
	TURN_LOCKING, /* it is the likeliest to refuse, and its refusal should change nothing */
	TURN_ORDINARY,
	TURN_CRITICAL,
	TURNS,
};

struct provenance member_provenance(const struct member *member)
{
	if (member->image_digest.text[0])
		return (struct provenance){ member->image_digest, member->initrd_digest, false };
	return (struct provenance){ member->listed_image, member->listed_initrd, false };
}

static const struct bulkhead_link_record *link_named(const struct bulkhead_header *system,
						     const char *name)
{
	const struct bulkhead_link_record *record;

	for_each_record(record, system, BULKHEAD_RECORD_LINK) {
		if (strncmp(record->link.name, name, BULKHEAD_NAME_SIZE) == 0)
			return record;
	}
	return NULL;
}

static void add_link(struct plan *plan, enum change kind, const struct bulkhead_link_record *record)
{
	struct link_change *change = &plan->links[plan->link_count];

	/* The driver refuses a descriptor with more. */
	if (plan->link_count == ARRAY_SIZE(plan->links))
		return;
	change->kind = kind;
	copy_text(change->name, sizeof(change->name),
		  (struct bytes){ (const uint8_t *)record->link.name, BULKHEAD_NAME_SIZE });
	plan->link_count++;
}

static void compare_links(struct plan *plan)
{
	const struct bulkhead_header *old = plan->running->descriptors[0], *new = plan->set->system;
	const struct bulkhead_link_record *record;

	for_each_record(record, new, BULKHEAD_RECORD_LINK) {
		if (!old || !link_named(old, record->link.name))
			add_link(plan, CHANGE_ADD, record);
		else if (bulkhead_link_is_in(old, new, record))
			add_link(plan, CHANGE_KEEP, record);
		else
			add_link(plan, CHANGE_REPLACE, record);
	}
	if (!old)
		return;
	for_each_record(record, old, BULKHEAD_RECORD_LINK) {
		if (!link_named(new, record->link.name))
			add_link(plan, CHANGE_REMOVE, record);
	}
}

/* A link is replaced even if only the root's end of it differs, and no peer can outlive that. */
static bool keeps_its_links(const struct plan *plan, const struct bulkhead_header *cell)
{
	const struct bulkhead_link_record *end;

	for_each_record(end, cell, BULKHEAD_RECORD_LINK) {
		for (size_t i = 0; i < plan->link_count; i++) {
			if (plan->links[i].kind != CHANGE_KEEP &&
			    strncmp(plan->links[i].name, end->link.name, BULKHEAD_NAME_SIZE) == 0)
				return false;
		}
	}
	return true;
}

/* A member that has no image is the user's to load. */
static bool has_its_images(const struct cell *cell, const struct member *member)
{
	const struct provenance wanted = member_provenance(member);

	return !member->payload.image_path[0] ||
	       (cell->loaded && provenance_equal(&cell->provenance, &wanted));
}

static enum change compare_cell(const struct plan *plan, const struct cell_change *change)
{
	if (!change->old)
		return CHANGE_ADD;
	if (!change->member && change->old->managed)
		return CHANGE_REMOVE;
	if (!keeps_its_links(plan, old_descriptor(change)))
		return change->member ? CHANGE_REPLACE : CHANGE_REMOVE;
	if (!change->member)
		return CHANGE_KEEP;
	if (!file_equal(change->old_file, &change->member->payload.descriptor))
		return CHANGE_REPLACE;
	if (!has_its_images(change->old, change->member))
		return CHANGE_RELOAD;
	/* Any other cell that has stopped may hold evidence, or have been stopped on purpose. */
	return change->old->updating ? CHANGE_START : CHANGE_KEEP;
}

static struct cell_change *find_or_add_cell(struct plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->cell_count; i++) {
		if (strcmp(plan->cells[i].name, name) == 0)
			return &plan->cells[i];
	}
	plan->cells[plan->cell_count] = (struct cell_change){ .name = name };
	return &plan->cells[plan->cell_count++];
}

static void compare_cells(struct plan *plan)
{
	const struct running *running = plan->running;

	for (size_t i = 0; i < plan->set->count; i++) {
		struct member *member = plan->set->members[i];

		find_or_add_cell(plan, member->payload.cell->name)->member = member;
	}
	for (size_t i = 1; i < running->cells.count; i++) {
		struct cell_change *change = find_or_add_cell(plan, running->cells.list[i].name);

		change->old = &running->cells.list[i];
		change->old_file = &running->files[i];
	}
	for (size_t i = 0; i < plan->cell_count; i++)
		plan->cells[i].kind = compare_cell(plan, &plan->cells[i]);
}

static void add_step(struct plan *plan, enum step_kind kind, const struct cell_change *cell)
{
	plan->steps[plan->step_count++] = (struct step){ kind, cell };
}

static enum turn turn_of(const struct cell_change *change)
{
	if (cell_is_locking(change->old))
		return TURN_LOCKING;
	return descriptor_is_critical(old_descriptor(change)) ? TURN_CRITICAL : TURN_ORDINARY;
}

static void add_stops(struct plan *plan)
{
	for (enum turn turn = 0; turn < TURNS; turn++) {
		for (size_t i = plan->cell_count; i > 0; i--) {
			const struct cell_change *change = &plan->cells[i - 1];

			if (change_unloads(change) && turn_of(change) == turn)
				add_step(plan, STEP_STOP, change);
		}
	}
}

static void add_starts(struct plan *plan)
{
	for (size_t i = 0; i < plan->set->count; i++) {
		const struct cell_change *change = &plan->cells[i];

		if (change_creates(change))
			add_step(plan, STEP_CREATE, change);
		if (change->kind == CHANGE_RELOAD)
			add_step(plan, STEP_LOAD, change);
		if (change->kind == CHANGE_RELOAD || change->kind == CHANGE_START)
			add_step(plan, STEP_START, change);
	}
}

void plan_make(struct plan *plan, const struct running *running, const struct set *set)
{
	plan->running = running;
	plan->set = set;
	plan->cell_count = plan->link_count = plan->step_count = 0;
	compare_links(plan);
	compare_cells(plan);

	add_stops(plan);
	for (size_t i = 0; i < plan->cell_count; i++) {
		if (change_destroys(&plan->cells[i]))
			add_step(plan, STEP_DESTROY, &plan->cells[i]);
	}
	if (running->cells.count && !file_equal(&running->files[0], &set->system_file))
		add_step(plan, STEP_UPDATE_SYSTEM, NULL);
	add_starts(plan);
}

bool plan_has_step(const struct plan *plan, enum step_kind kind)
{
	for (size_t i = 0; i < plan->step_count; i++) {
		if (plan->steps[i].kind == kind)
			return true;
	}
	return false;
}

bool plan_changes_links(const struct plan *plan)
{
	for (size_t i = 0; i < plan->link_count; i++) {
		if (plan->links[i].kind != CHANGE_KEEP)
			return true;
	}
	return false;
}
