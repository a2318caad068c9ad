// SPDX-License-Identifier: BSD-2-Clause
#include "output/json.h"
#include "base/clock.h"
#include "status/print.h"

static void put_seconds(struct json *json, const char *key, bool known, uint64_t milliseconds)
{
	if (known)
		json_decimal(json, key, (double)milliseconds / MS_PER_SECOND, 3);
	else
		json_null(json, key);
}

static void put_watchdog(struct json *json, const struct vitals *vitals)
{
	if (!vitals->watchdog.text[0]) {
		json_null(json, "watchdog");
		return;
	}
	json_begin_object(json, "watchdog");
	json_string(json, "state", vitals->watchdog.text);
	json_number(json, "timeout_us", vitals->watchdog_us);
	json_end_object(json);
}

static void put_cell(struct json *json, const char *name, const char *state,
		     const struct goal_cell *wanted, const struct cell *cell,
		     const struct vitals *vitals)
{
	json_begin_object(json, NULL);
	json_string(json, "name", name);
	json_string(json, "state", state);
	json_bool(json, "should_run", wanted && wanted->has_image);
	put_seconds(json, "uptime", vitals->has_uptime, vitals->uptime_ms);
	json_number(json, "restarts", cell_restarts(cell));
	json_number(json, "failures", cell->failures);
	json_string_or_null(json, "fault", cell->fault);
	put_seconds(json, "fault_age", vitals->recent_failures, vitals->failure_age_ms[0]);
	json_number(json, "evidence_kept", vitals->evidence_kept);
	json_number(json, "evidence_lost", vitals->evidence_lost);
	put_watchdog(json, vitals);
	json_string_or_null(json, "image_hash", cell->provenance.image.text);
	json_string_or_null(json, "initrd_hash", cell->provenance.initrd.text);
	json_string_or_null(json, "folder_image_hash", wanted ? wanted->provenance.image.text : "");
	json_begin_array(json, "links");
	for (size_t i = 0; i < vitals->link_count; i++)
		json_string(json, NULL, vitals->links[i].text);
	json_end_array(json);
	json_string_or_null(json, "dma", vitals->dma);
	json_end_object(json);
}

/* One that is missing has the same keys as the others. */
static void put_cells(struct json *json, const struct overview *overview)
{
	static const struct vitals no_vitals;
	static const struct cell no_cell;

	json_begin_array(json, "cells");
	for (size_t i = 0; i < overview->cells.count; i++) {
		const struct cell *cell = &overview->cells.list[i];

		put_cell(json, cell->name, cell_state_name(cell->state),
			 overview_wanted(overview, cell->name), cell, &overview->vitals[i]);
	}
	for (size_t i = 0; i < overview->goal.cell_count; i++) {
		const struct goal_cell *wanted = &overview->goal.cells[i];

		if (!overview_cell(overview, wanted->name))
			put_cell(json, wanted->name, "missing", wanted, &no_cell, &no_vitals);
	}
	json_end_array(json);
}

static void put_concerns(struct json *json, const char *key, const struct overview *overview,
			 enum severity severity)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < overview->concern_count; i++) {
		const struct concern *concern = &overview->concerns[i];

		if (concern->severity != severity)
			continue;
		json_begin_object(json, NULL);
		json_string(json, "kind", concern->kind);
		json_string_or_null(json, "cell", concern->cell.text);
		json_string(json, "text", concern->text);
		json_end_object(json);
	}
	json_end_array(json);
}

void status_print_json(const struct overview *overview)
{
	struct json json = { 0 };

	json_begin_object(&json, NULL);
	json_bool(&json, "ok", overview_is_healthy(overview));
	json_bool(&json, "enabled", overview->enabled);
	json_bool(&json, "sealed", overview->sealed);
	json_string_or_null(&json, "folder", overview->goal.folder);
	json_number_list(&json, "lost_cpus", overview->lost_cpus);
	put_cells(&json, overview);
	put_concerns(&json, "problems", overview, PROBLEM);
	put_concerns(&json, "warnings", overview, WARNING);
	json_end_object(&json);
}
