/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What is remembered of each name's log: a mapped file under /run, so that whoever writes the log
 * next goes on exactly where the last one stopped, even if that one was killed.
 */
#pragma once

#include "base/error.h"
#include "logs/lines.h"
#include "logs/quota.h"

/* What a log may still put into the journal. */
struct journal_share {
	struct quota quota;
	bool is_exceeded; /* its entries go to the file for now */
};

struct progress {
	uint64_t id; /* of the driver's log that `place` is in */
	struct place place;
	bool is_writing; /* the entry before `place` may not have been written */
};

struct ledger {
	/* One is changed while the other holds, so that a kill leaves neither half changed. */
	struct progress copies[2];
	_Atomic uint32_t current;

	uint32_t saved_run; /* the cores of all failures up to this run have been seen to */
	struct quota cores;

	/* These outlive a cell, so a new one of the same name gets no new allowance. */
	struct quota intake;
	struct quota syncs;
	struct journal_share output;
	struct journal_share marks;
	uint64_t diverted; /* entries that are in the file only, since the journal was last told */
	uint64_t unwritten; /* entries that nothing would take, since that was last marked */
};

/* The caller holds the lock of the folder. */
struct ledger *ledger_open(int folder, const char *name, struct error *error);
void ledger_close(struct ledger *ledger);

static inline const struct progress *ledger_progress(const struct ledger *ledger)
{
	return &ledger->copies[ledger->current];
}

static inline void ledger_commit(struct ledger *ledger, struct progress progress)
{
	ledger->copies[!ledger->current] = progress;
	ledger->current = !ledger->current;
}
