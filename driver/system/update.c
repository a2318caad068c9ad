// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "system/update.h"

#include "cells/relocate.h"
#include "checks/lockdown/lockdown.h"
#include "checks/spare.h"
#include "core/hypercall.h"
#include "core/records.h"
#include "core/refusal.h"
#include "memory/reservation.h"
#include "system/bridge.h"

#include <linux/io.h>

static int check_same_machine(const struct bulkhead_header *running,
			      const struct bulkhead_header *wanted,
			      struct bulkhead_refusal *refusal)
{
	const struct bulkhead_range_record *reservation =
		bulkhead_record(running, BULKHEAD_RECORD_RESERVATION, NULL);
	u32 type = bulkhead_system_difference(running, wanted);

	if (type == BULKHEAD_RECORD_RESERVATION)
		return refuse(refusal, BULKHEAD_REFUSED_RESERVATION_DIFFERS, reservation->base,
			      reservation->size);
	return type ? refuse(refusal, BULKHEAD_REFUSED_SYSTEM_DIFFERS, type, 0) : 0;
}

/* The new system's cells may need memory that Linux has never had, or that lies where they say. */
static int check_may_stay_taken(const struct bulkhead_header *wanted,
				struct bulkhead_refusal *refusal)
{
	const struct bulkhead_runtime_note runtime = bulkhead_runtime(wanted);
	const struct bulkhead_range_record *range;

	for (u32 n = 0; (range = bulkhead_nth_record(wanted, BULKHEAD_RECORD_RESERVATION, n));
	     n++) {
		u64 place = range->base;

		if (!reservation_locate(&place))
			continue;
		if (!(runtime.takeable & BIT(n)) ||
		    (place != range->base && !(runtime.movable & BIT(n))))
			return refuse(refusal, BULKHEAD_REFUSED_RESERVATION_TAKEN, range->base,
				      range->size);
	}
	return 0;
}

/* This also relocates the new descriptor. */
static int check_only_links_differ(struct cell *wanted, struct bulkhead_request *request)
{
	struct bulkhead_refusal *refusal = &request->refusal;
	const struct cell *root = cell_root();
	int error;

	if (!bulkhead_check_descriptor(wanted->descriptor, request->size, BULKHEAD_KIND_SYSTEM,
				       refusal))
		return REFUSED;
	error = check_same_machine(cell_given(root), wanted->descriptor, refusal);
	if (error)
		return error;
	error = check_may_stay_taken(wanted->descriptor, refusal);
	if (error)
		return error;
	error = relocate_system(wanted, refusal);
	if (error)
		return error;
	/* Relocation finds a place for the root's bridge by a note, which may differ. */
	return check_same_machine(root->descriptor, wanted->descriptor, refusal);
}

static void name_link_at(u64 physical, struct bulkhead_request *request)
{
	const struct bulkhead_link_record *link;

	for_each_record(link, cell_latest(cell_root())->descriptor, BULKHEAD_RECORD_LINK) {
		if (link->link.physical == physical)
			strscpy(request->device, link->link.name, BULKHEAD_NAME_SIZE);
	}
}

static int call_el2(u32 number, const struct bulkhead_header *system,
		    struct bulkhead_request *request)
{
	/* EL2 takes a physical address. */
	void *buffer = kmemdup(system, system->size, GFP_KERNEL);
	struct hvc hvc;
	int error;

	if (!buffer)
		return -ENOMEM;
	hvc = (struct hvc){ .args = { virt_to_phys(buffer), system->size, request->position } };
	error = hypercall(number, &hvc, &request->refusal);
	kfree(buffer);
	if (is_refusal(error, &request->refusal, BULKHEAD_REFUSED_LINK_HAS_PEER))
		name_link_at(request->refusal.value, request);
	return error;
}

/* Skips the interrupts of present links: a pending doorbell would look like a device's interrupt. */
static int check_new_spares(const struct bulkhead_header *wanted, struct bulkhead_request *request)
{
	const struct bulkhead_link_record *link;

	for_each_record(link, wanted, BULKHEAD_RECORD_LINK) {
		int error = bridge_has_irq(link->irq) ? 0 : spare_check_irq(link->irq, request);

		if (error)
			return error;
	}
	return 0;
}

static int check(struct cell *wanted, struct bulkhead_request *request)
{
	int error = check_only_links_differ(wanted, request);

	if (error)
		return error;
	error = lockdown_check_update(wanted, request);
	if (error)
		return error;
	error = call_el2(BULKHEAD_HC_LINKS_CHECK, wanted->descriptor, request);
	if (error)
		return error;
	error = bridge_check(wanted->descriptor, &request->refusal);
	if (error)
		return error;
	error = check_new_spares(wanted->descriptor, request);
	if (error || (request->flags & BULKHEAD_FLAG_FORCE))
		return error;
	return bridge_check_unused(cell_latest(cell_root())->descriptor, wanted->descriptor,
				   request);
}

static void log_links_only_in(const struct bulkhead_header *system,
			      const struct bulkhead_header *other, const char *verb)
{
	const struct bulkhead_link_record *link;

	for_each_record(link, system, BULKHEAD_RECORD_LINK) {
		if (!bulkhead_link_is_in(other, system, link))
			pr_info("%s the link %s\n", verb, link->link.name);
	}
}

/* Whatever fails, the root's latest descriptor stays the one that EL2 has. */
static int switch_to(struct cell *wanted, struct bulkhead_request *request)
{
	struct cell *root = cell_root();
	const struct bulkhead_header *running = cell_latest(root)->descriptor;
	int error;

	bridge_unplug(running, wanted->descriptor);
	error = call_el2(BULKHEAD_HC_LINKS_UPDATE, wanted->descriptor, request);
	if (error)
		return error;
	error = hypercall_finish_update(&request->refusal);
	log_links_only_in(running, wanted->descriptor, "removed");
	log_links_only_in(wanted->descriptor, running, "added");
	cell_set_latest(root, wanted);
	return error ?: bridge_add(wanted->descriptor);
}

/* After the checks, only a lack of Linux's memory makes this fail. */
static int update(struct cell *wanted, struct bulkhead_request *request)
{
	struct cell *earlier = cell_get(cell_latest(cell_root()));
	struct bulkhead_request scratch = { 0 };
	int error = switch_to(wanted, request);

	if (error && switch_to(earlier, &scratch))
		pr_err("the earlier links could not all be restored\n");
	cell_put(earlier);
	return error;
}

int system_update(struct call *call)
{
	struct bulkhead_request *request = &call->request;
	bool check_only = request->flags & BULKHEAD_FLAG_CHECK_ONLY;
	struct cell *wanted;
	int error;

	if (request->position && !check_only)
		return -EINVAL;
	wanted = cell_from_request(request);
	if (IS_ERR(wanted))
		return PTR_ERR(wanted);
	error = check(wanted, request);
	if (!error && !check_only)
		error = update(wanted, request);
	cell_put(wanted);
	return error;
}
