/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What `status` knows of the system: what should run, what does, and what is wrong. It all comes
 * from files that any user may read, and none of them waits for a command.
 */
#pragma once

#include "base/text.h"
#include "system/cells.h"
#include "system/goal.h"

#define MAX_CONCERNS 256

enum severity {
	WARNING, /* a protection that nobody has asked for is missing, or a hint */
	PROBLEM, /* the system is not as it should be */
	SEVERITIES
};

struct concern {
	enum severity severity;
	const char *kind; /* a word for programs: docs/operating.md lists them */
	struct phrase cell; /* empty if it is about the system */
	char text[MESSAGE_SIZE]; /* the cause, and the remedy */
};

/* What sysfs has about a cell beside `struct cell`: see docs/interfaces.md. */
struct vitals {
	bool has_uptime;
	uint64_t uptime_ms;
	size_t recent_failures;
	uint64_t failure_age_ms[2]; /* the latest first */
	struct phrase watchdog; /* its state, or empty if it has none */
	uint64_t watchdog_us;
	uint64_t evidence_kept, evidence_lost;
	char dma[16];
	size_t link_count;
	struct phrase links[BULKHEAD_MAX_LINKS];
};

struct overview {
	bool enabled, sealed;
	char lost_cpus[256];
	/* Once the folder has been read, the cells and checksums are those that it has now. */
	struct goal goal;
	struct cells cells; /* the root comes first */
	struct vitals vitals[BULKHEAD_MAX_CELLS]; /* with the same index */

	size_t counts[SEVERITIES]; /* of all concerns, even those that the list has no room for */
	size_t concern_count;
	struct concern concerns[MAX_CONCERNS];
};

/* Reads the facts, and forgets all concerns. */
void overview_read(struct overview *overview);

/* `cell` is NULL for a concern about the system. */
void overview_add(struct overview *overview, enum severity severity, const char *kind,
		  const char *cell, const char *format, ...) PRINTF_LIKE(5);

/* Each returns NULL if there is no such cell. */
const struct cell *overview_cell(const struct overview *overview, const char *name);
const struct goal_cell *overview_wanted(const struct overview *overview, const char *name);

static inline bool overview_is_healthy(const struct overview *overview)
{
	return !overview->counts[PROBLEM];
}

/* Every start but the first, whoever has ordered it. */
static inline uint64_t cell_restarts(const struct cell *cell)
{
	return cell->starts ? cell->starts - 1 : 0;
}
