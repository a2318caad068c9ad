/* SPDX-License-Identifier: BSD-2-Clause */
/* Writing one log's entries to the journal or to its file, each within its limits. */
#pragma once

#include "logs/files.h"
#include "logs/ledger.h"

/* What all logs share in one round of writing. */
struct round {
	const struct log_settings *settings;
	uint64_t now; /* CLOCK_MONOTONIC, in nanoseconds */
	uint64_t real_offset; /* what to add to that for the time since 1970 */
	size_t log_count;
	bool is_last; /* no round may follow, so nothing is left for later */
	int journal; /* a socket, or -1; it is closed if the journal fails */

	uint64_t next_due; /* out: when another round is needed, even with no event; or 0 */
	struct error problem; /* out: why entries have been lost, if any have */
};

void round_again_at(struct round *round, uint64_t time);

struct writer {
	struct round *round;
	const char *name;
	struct ledger *ledger;
	struct log_file file;
	bool wrote_fault;
};

/* It marks a loss if the last writer was killed at the wrong moment. */
struct writer writer_open(struct round *round, const char *name, struct ledger *ledger);
void writer_close(struct writer *writer);

/* Where the next excerpt of this log should begin. A log with a new ID begins at its start. */
struct bulkhead_log_cursor writer_cursor(struct writer *writer, uint64_t id);
/* False if the log has come so fast that it must wait for a later round. */
bool writer_is_ready(struct writer *writer);
void writer_take(struct writer *writer, const struct bulkhead_log_excerpt *excerpt);

/* Adds a mark that is not the hypervisor's. It has the time of the entry before it. */
void writer_note(struct writer *writer, enum entry_kind kind, uint32_t run, const char *format, ...)
	PRINTF_LIKE(4);
