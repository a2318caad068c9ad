// SPDX-License-Identifier: BSD-2-Clause
/* `seal`. */
#include "commands/seal.h"

#include <stdio.h>

#include "base/text.h"
#include "commands/commands.h"
#include "driver/lock.h"
#include "machine/risks.h"
#include "output/json.h"
#include "output/terminal.h"
#include "system/running.h"

#define SUBJECT "cannot seal"

/* The table folds a run of devices that differ only in their addresses into one line. */
struct listing {
	size_t count;
	enum risk_kind kind;
	char first[MESSAGE_SIZE]; /* of the current run */
	size_t alike; /* how many more are in that run */
};

static void end_run(struct listing *listing)
{
	if (listing->alike)
		printf(" and %zu more like it", listing->alike);
	if (listing->count)
		putchar('\n');
	listing->alike = 0;
}

static bool differ_only_in_address(const char *one, const char *other)
{
	const char *at = strrchr(one, '@');

	return at && !strchr(at, '/') && strncmp(one, other, (size_t)(at + 1 - one)) == 0 &&
	       !strchr(other + (at - one), '/');
}

static void print_risk(enum risk_kind kind, const char *what, void *context)
{
	struct listing *listing = context;
	bool same_kind = listing->count && kind == listing->kind;

	if (same_kind && kind != RISK_VIRTIO && differ_only_in_address(listing->first, what)) {
		listing->alike++;
		return;
	}
	end_run(listing);
	if (!listing->count++)
		puts("The seal does not keep Linux from these:");
	if (!same_kind)
		printf("  %s, to %s\n", risk_name(kind), risk_effect(kind));
	fputs("    ", stdout);
	print_text(stdout, what);
	listing->kind = kind;
	snprintf(listing->first, sizeof(listing->first), "%s", what);
}

static void risk_as_json(enum risk_kind kind, const char *what, void *context)
{
	struct json *json = context;

	json_begin_object(json, NULL);
	json_string(json, "kind", risk_name(kind));
	json_string_or_null(json, "what", what);
	json_end_object(json);
}

static void report_as_json(struct risk_survey survey)
{
	const struct bulkhead_item *note;
	struct json json = { 0 };

	json_begin_object(&json, NULL);
	json_bool(&json, "sealed", driver_sealed());

	json_begin_array(&json, "harms");
	survey.found = risk_as_json;
	survey.context = &json;
	risks_find(&survey);
	json_end_array(&json);

	json_begin_array(&json, "frozen");
	for_each_note(note, survey.system, BULKHEAD_NOTE_KEEP_AWAKE) {
		char path[MESSAGE_SIZE];

		copy_text(path, sizeof(path), note_content(note));
		json_string_or_null(&json, NULL, path);
	}
	json_end_array(&json);
	json_end_object(&json);
}

static void print_frozen(const struct bulkhead_header *system)
{
	const struct bulkhead_item *note;

	if (bulkhead_note(system, BULKHEAD_NOTE_KEEP_AWAKE, NULL))
		puts("Sealed, Linux keeps these awake, and cannot change their clocks or power:");
	for_each_note(note, system, BULKHEAD_NOTE_KEEP_AWAKE) {
		char path[MESSAGE_SIZE];

		copy_text(path, sizeof(path), note_content(note));
		fputs("    ", stdout);
		print_text(stdout, path);
		putchar('\n');
	}
}

static void report_as_text(struct risk_survey survey)
{
	struct listing listing = { 0 };

	survey.found = print_risk;
	survey.context = &listing;
	risks_find(&survey);
	end_run(&listing);
	if (listing.count)
		puts("Lend a device, or list it in `withdraw` under [seal], to take it away.");
	else
		puts("The device tree shows nothing that Linux could still harm a cell with.");
	/* That kind is listed last. */
	if (listing.kind == RISK_VIRTIO)
		puts("Linux goes on serving virtio devices, so a guest must encrypt and verify what it trusts to them.");
	print_frozen(survey.system);
	puts(driver_sealed() ? "The system is sealed until the machine resets." :
			       "The system is not sealed.");
}

static void report(const struct running *running, const struct machine *machine, bool as_json)
{
	const struct risk_survey survey = {
		.machine = machine,
		.system = running->descriptors[0],
		.cells = running->descriptors + 1,
		.cell_count = running->cells.count - 1,
	};

	if (as_json)
		report_as_json(survey);
	else
		report_as_text(survey);
}

static bool seal(uint32_t flags, struct error *error)
{
	struct bulkhead_request request = { .flags = flags };

	if (!driver_request(BULKHEAD_IOCTL_SEAL, &request, SUBJECT, error))
		return false;
	if (request.outcome & BULKHEAD_OUTCOME_STILL_BOUND)
		print_message(
			"%.*s is withdrawn but keeps its driver, whose next access will fault; read_only = true in its entry avoids that",
			(int)sizeof(request.device), request.device);
	return true;
}

bool seal_and_report(uint32_t flags, bool as_json, struct error *error)
{
	static struct running running;
	struct machine machine = { 0 };
	bool done = driver_require_enabled(error) &&
		    driver_require_feature(BULKHEAD_FEATURE_SUPERVISION, SUBJECT, error) &&
		    machine_open(&machine, error) && running_open(&running, error) &&
		    seal(flags, error);

	if (done)
		report(&running, &machine, as_json);
	running_close(&running);
	machine_close(&machine);
	return done;
}

enum status command_seal(struct arguments *arguments, struct error *error)
{
	/* Without the lock, this could seal a system that `up` has only half started. */
	if (!arguments->check && !system_lock(WAIT_FOR_EVER, error))
		return STATUS_REFUSED;
	return status_of(seal_and_report(arguments->check ? BULKHEAD_FLAG_CHECK_ONLY : 0,
					 arguments->json, error));
}
