// SPDX-License-Identifier: BSD-2-Clause
#include "reconcile/preflight.h"

#include <bulkhead/dma.h>

#include "backends/check.h"

/* The BULKHEAD_CELL_BIT of each cell that the plan destroys. */
static uint64_t leaving_cells(const struct plan *plan)
{
	uint64_t leaving = 0;

	for (size_t i = 0; i < plan->cell_count; i++) {
		if (change_destroys(&plan->cells[i]))
			leaving |= BULKHEAD_CELL_BIT(plan->cells[i].old->id);
	}
	return leaving;
}

bool preflight_system(const struct plan *plan, uint32_t flags, struct error *error)
{
	struct bulkhead_request request =
		descriptor_request(&plan->set->system_file, BULKHEAD_FLAG_CHECK_ONLY | flags);

	request.position = leaving_cells(plan);
	return !plan_has_step(plan, STEP_UPDATE_SYSTEM) ||
	       driver_request(BULKHEAD_IOCTL_UPDATE, &request, plan->set->system_path, error);
}

bool preflight_backends(const struct plan *plan, size_t index, struct error *error)
{
	const struct bulkhead_header *others[PLAN_MAX_CELLS];
	const char *leaving[PLAN_MAX_CELLS];
	struct backend_plan context = { .leaving = leaving, .others = others };
	const struct cell_change *subject = &plan->cells[index];

	if (!subject->member || subject->kind == CHANGE_KEEP)
		return true;
	for (size_t i = 0; i < plan->cell_count; i++) {
		const struct cell_change *change = &plan->cells[i];

		if (change_destroys(change))
			leaving[context.leaving_count++] = change->name;
		if (i < index && change_creates(change))
			others[context.other_count++] = change->member->payload.cell;
	}
	return backends_check(subject->member->payload.cell, &context, error);
}

/* Whether the steps before a cell's creation may end the cause of a refusal. */
static bool may_be_cured(const struct plan *plan, const struct bulkhead_refusal *refusal)
{
	uint64_t leaving = leaving_cells(plan);

	switch (refusal->code) {
	case BULKHEAD_REFUSED_NO_SUCH_LINK:
	case BULKHEAD_REFUSED_IRQ_IN_USE:
		return plan_changes_links(plan);
	case BULKHEAD_REFUSED_NO_MEMORY:
	case BULKHEAD_REFUSED_TOO_MANY_CELLS:
	case BULKHEAD_REFUSED_TOO_MANY_CLAIMS:
		return leaving || plan_changes_links(plan);
	case BULKHEAD_REFUSED_LAST_CPU:
	case BULKHEAD_REFUSED_CPU_LAST_SCHEDULED:
		return leaving;
	default:
		break;
	}
	if (refusal->owner == BULKHEAD_OWNER_LINK)
		return plan_changes_links(plan);
	return refusal->owner != BULKHEAD_ROOT_ID && refusal->owner < BULKHEAD_MAX_CELLS &&
	       (leaving & BULKHEAD_CELL_BIT(refusal->owner));
}

/* EL2 stops at the first clash, which would hide a device that Linux is using. So ask again. */
static bool check_creation(const struct plan *plan, const struct member *member,
			   struct error *error)
{
	struct bulkhead_request request = descriptor_request(
		&member->payload.descriptor, BULKHEAD_FLAG_CHECK_ONLY | BULKHEAD_FLAG_FORCE);

	if (driver_request(BULKHEAD_IOCTL_CELL_CREATE, &request, member->path, error))
		return true;
	if (!may_be_cured(plan, &request.refusal))
		return false;
	request.flags |= BULKHEAD_FLAG_AHEAD;
	return driver_request(BULKHEAD_IOCTL_CELL_CREATE, &request, member->path, error) ||
	       may_be_cured(plan, &request.refusal);
}

bool preflight_cell(const struct plan *plan, size_t index, struct error *error)
{
	const struct cell_change *change = &plan->cells[index];

	return preflight_backends(plan, index, error) &&
	       (!change_creates(change) || check_creation(plan, change->member, error));
}
