// SPDX-License-Identifier: BSD-2-Clause
#include "commands/up_check.h"

#include <stdio.h>

#include "backends/check.h"
#include "doctor/doctor.h"
#include "driver/driver.h"
#include "driver/module.h"
#include "load/set_check.h"
#include "reconcile/describe.h"
#include "reconcile/obstacles.h"
#include "reconcile/preflight.h"
#include "reconcile/survey.h"
#include "refusals/explain.h"
#include "refusals/features.h"

#define NAME_WIDTH 8

/* How the running system would become the folder's. */
struct way {
	enum {
		WAY_UNKNOWN,
		WAY_BY_PLAN,
		WAY_BY_DOWN
	} kind;
	struct running running;
	struct plan plan;
};

static uint32_t feature_needed(const struct bulkhead_item *item)
{
	const struct bulkhead_region_record *region = (const void *)item;

	if (item->type == BULKHEAD_RECORD_REGION && region->flags & BULKHEAD_REGION_TRAPPED)
		return BULKHEAD_FEATURE_SUBPAGE;
	return feature_of_record(item->type);
}

/* Only an enabled hypervisor says which features it has, and the folder may bring another one. */
static bool check_features(const struct set *set, const struct bulkhead_header *descriptor,
			   const char *path, struct error *error)
{
	const struct bulkhead_item *item;

	if (!driver_enabled() || module_is_in(set->folder))
		return true;
	for_each_item(item, descriptor) {
		uint32_t feature = feature_needed(item);

		if (feature && !driver_require_feature(feature, path, error))
			return false;
	}
	return true;
}

static bool check_devices(const struct machine *machine, const struct member *member,
			  struct error *error)
{
	static const struct bulkhead_refusal absent = { .code = BULKHEAD_REFUSED_DEVICE_ABSENT };
	const struct bulkhead_item *note;

	for_each_note(note, member->payload.cell, BULKHEAD_NOTE_DEVICE) {
		char device[BULKHEAD_DEVICE_NAME_SIZE];

		if (tree_find_path(machine->tree, note_content(note)) >= 0)
			continue;
		copy_text(device, sizeof(device), note_content(note));
		return explain_refusal(&absent, member->path,
				       &(struct refusal_context){ .device = device }, error);
	}
	return true;
}

static enum result check_member(const struct set *set, size_t index, const struct machine *machine,
				struct error *finding)
{
	struct member *member = set->members[index];
	const struct payload *payload = &member->payload;

	if (!set_check_member(set, index, finding) ||
	    !check_features(set, payload->cell, member->path, finding) ||
	    !check_devices(machine, member, finding) || !member_lay_out(member, finding))
		return FAILED;
	if (!payload->image_path[0]) {
		fail(finding, "it has no image, so it would be created but not started");
		return NOTED;
	}
	fail(finding, "it suits the system and the other cells, and %s fits", payload->image_path);
	return PASSED;
}

static void check_files(const struct set *set, const struct machine *machine,
			struct findings *findings)
{
	struct error finding;

	fail(&finding, "%s and %zu cell%s, whole and undamaged", set->system_path, set->count,
	     plural(set->count));
	findings_add(findings,
		     check_features(set, set->system, set->system_path, &finding) ? PASSED : FAILED,
		     "files", finding.text);
	for (size_t i = 0; i < set->count; i++) {
		enum result result = check_member(set, i, machine, &finding);

		findings_add(findings, result, set->members[i]->payload.cell->name, finding.text);
	}
}

/* For a set that can come up only once every running cell is gone. */
static bool check_backends_afresh(const struct set *set, struct error *error)
{
	const struct bulkhead_header *earlier[SET_MAX_CELLS];
	struct backend_plan plan = { .all_leave = true, .others = earlier };

	for (size_t i = 0; i < set->count; i++) {
		if (!backends_check(set->members[i]->payload.cell, &plan, error))
			return false;
		earlier[plan.other_count++] = set->members[i]->payload.cell;
	}
	return true;
}

static enum result check_plan(struct way *way, const struct set *set, uint32_t flags,
			      struct error *finding)
{
	const struct plan *plan = &way->plan;

	if (!survey_and_plan(&way->plan, &way->running, set, finding))
		return FAILED;
	if (!plan_check_obstacles(plan, driver_sealed(), flags, finding) ||
	    !preflight_system(plan, flags, finding)) {
		struct error cause;

		way->kind = WAY_BY_DOWN;
		if (check_backends_afresh(set, &cause))
			return NOTED;
		*finding = cause;
		return FAILED;
	}

	way->kind = WAY_BY_PLAN;
	for (size_t i = 0; i < set->count; i++) {
		/* Only an enabled hypervisor can be asked about a cell. */
		if (!(driver_enabled() ? preflight_cell : preflight_backends)(plan, i, finding))
			return FAILED;
	}
	fail(finding, "`up` can apply it to the system as it is");
	return PASSED;
}

static void print_way(const struct way *way, struct findings *findings)
{
	bool by_down = way->kind == WAY_BY_DOWN;

	if (!findings->as_json) {
		if (findings->failures)
			return;
		if (by_down)
			puts("The running system has to end first; the note on the plan says why.");
		else
			plan_print(&way->plan);
		plan_print_stops(&way->plan, by_down);
		return;
	}
	json_bool(&findings->json, "down", by_down);
	if (way->kind == WAY_BY_PLAN)
		plan_as_json(&findings->json, "plan", &way->plan);
	else
		json_null(&findings->json, "plan");
	plan_stops_as_json(&findings->json, "stops", &way->plan, by_down);
}

static void print_verdict(const struct examination *exam, struct findings *findings)
{
	char arguments[MESSAGE_SIZE] = "";

	if (exam->system)
		copy_text(arguments, sizeof(arguments),
			  descriptor_note(exam->system, BULKHEAD_NOTE_BOOT_ARGUMENTS));
	if (findings->as_json) {
		json_bool(&findings->json, "reboot", exam->needs_arguments || driver_sealed());
		json_bool(&findings->json, "new_boot_arguments", exam->needs_arguments);
		json_string_or_null(&findings->json, "boot_arguments", arguments);
		return;
	}
	if (findings->failures)
		return;
	if (exam->needs_arguments)
		printf("It needs a reboot, with other boot arguments: %s\n", arguments);
	else if (driver_sealed())
		puts("It needs a reboot, as the system is sealed; the boot arguments can stay.");
	else
		puts("It needs no reboot.");
}

bool up_check(const char *folder, uint32_t flags, bool as_json, struct error *error)
{
	struct findings findings = { .as_json = as_json, .name_width = NAME_WIDTH };
	struct examination exam = { .may_reboot = true };
	static struct way way;
	struct error finding;
	struct set set;

	if (!set_open(&set, folder, &finding)) {
		findings_add(&findings, FAILED, "files", finding.text);
	} else if (!machine_open(&exam.machine, &finding)) {
		findings_add(&findings, FAILED, "machine", finding.text);
	} else {
		exam.descriptor = &set.system_file;
		exam.system = set.system;
		check_files(&set, &exam.machine, &findings);
		examine_machine(&exam, &findings);
	}
	if (!findings.failures)
		findings_add(&findings, check_plan(&way, &set, flags, &finding), "plan",
			     finding.text);
	findings_end(&findings);
	print_way(&way, &findings);
	print_verdict(&exam, &findings);
	running_close(&way.running);
	machine_close(&exam.machine);
	set_close(&set);
	return findings_close(&findings, error);
}
