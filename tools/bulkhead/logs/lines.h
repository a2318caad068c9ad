/* SPDX-License-Identifier: BSD-2-Clause */
/* Cutting an excerpt of the driver's into entries: lines with their times, and marks among them. */
#pragma once

#include <bulkhead/hypercall.h>
#include <bulkhead/ioctl.h>

#include "logs/entry.h"

/* How far a log has been turned into entries. It is all zero at the start. */
struct place {
	struct bulkhead_log_cursor next;
	uint64_t stamp_time; /* of the last stamp at or before the next byte */
	uint64_t entry_time; /* of the last entry; no later one has an earlier time */
	uint32_t run;
	uint32_t failed_run; /* the last that has failed */
	bool within_line;
};

struct cutter {
	/* The caller sets these, and zeroes the rest. */
	const char *name;
	const struct bulkhead_log_excerpt *excerpt;
	struct place place; /* it moves past each entry that is returned */
	uint64_t now;
	bool is_last; /* nothing more will be read, so an unfinished line is not waited for */
	/*
	 * About how many bytes the lines may take in a file. It goes down with each entry. Of a run's
	 * text that would take more, only the end is kept.
	 */
	int64_t allowance;

	uint64_t checked_up_to; /* the end of the text that has been held against the allowance */
	uint64_t wait_until; /* out: when an unfinished line is due; or 0 */
};

/* Returns false when the excerpt has no more. */
bool cutter_next(struct cutter *cutter, struct entry *entry);
