// SPDX-License-Identifier: BSD-2-Clause
#include "reconcile/survey.h"

static bool provenance_is_known(const struct member *member)
{
	const struct provenance known = member_provenance(member);

	return known.image.text[0] && (known.initrd.text[0] || !member->payload.initrd_path[0]);
}

static bool has_cell(const struct running *running, const char *name)
{
	for (size_t i = 1; i < running->cells.count; i++) {
		if (strcmp(running->cells.list[i].name, name) == 0)
			return true;
	}
	return false;
}

bool survey_and_plan(struct plan *plan, struct running *running, const struct set *set,
		     struct error *error)
{
	if (driver_enabled() && !running_open(running, error))
		return false;
	for (size_t i = 0; i < set->count; i++) {
		struct member *member = set->members[i];

		if (has_cell(running, member->payload.cell->name) && !provenance_is_known(member) &&
		    !member_hash(member, error))
			return false;
	}
	plan_make(plan, running, set);
	return true;
}
