// SPDX-License-Identifier: BSD-2-Clause
#include "logs/writer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "logs/journal.h"

/* In bytes of the file. It is more than a UART carries at 115200 baud. */
#define INTAKE_PER_SECOND (16 * KIB)
static const struct rate intake_rate = { MIB, NS_PER_SECOND / INTAKE_PER_SECOND };

/*
 * In entries. The journal drops what a unit sends beyond 10,000 in 30 s, whichever log they are
 * of. Four logs stay below that with these rates, and more logs share them.
 */
static const struct rate output_rate = { 2000, NS_PER_SECOND / 10 };
static const struct rate mark_rate = { 100, NS_PER_SECOND };
#define LOGS_AT_FULL_RATE 4
/* A long line counts as one entry more for each so many bytes. */
#define BYTES_PER_TOKEN 256
#define JOURNAL_RETRY (5 * NS_PER_SECOND)

/* The file is synced after a fault, but a crash loop must not wear the disk out. */
static const struct rate sync_rate = { 4, 60 * NS_PER_SECOND };

void round_again_at(struct round *round, uint64_t time)
{
	if (!round->next_due || time < round->next_due)
		round->next_due = time;
}

static struct entry note(const struct writer *writer, enum entry_kind kind)
{
	uint64_t time = ledger_progress(writer->ledger)->place.entry_time;

	return (struct entry){ .kind = kind, .time = time ? time : writer->round->now };
}

static bool send_to_journal(struct writer *writer, const struct entry *entry)
{
	struct round *round = writer->round;

	if (round->journal < 0)
		return false;
	if (journal_send(round->journal, writer->name, entry, entry->time + round->real_offset))
		return true;
	close(round->journal);
	round->journal = -1;
	/* It must learn what it has missed, even if nothing more is printed. */
	round_again_at(round, round->now + JOURNAL_RETRY);
	return false;
}

static bool append_to_file(struct writer *writer, const struct entry *entry)
{
	char line[ENTRY_LINE_SIZE];

	return log_file_append(&writer->file, line,
			       entry_format(line, entry, entry->time + writer->round->real_offset));
}

/*
 * Entries that go to the file use up the share too. So a flood does not trickle into the journal,
 * whose disk all logs share, but stays out until the log has been quieter for a while.
 */
static bool fits_share(struct writer *writer, const struct entry *entry)
{
	bool is_mark = entry_is_mark(entry);
	struct journal_share *share = is_mark ? &writer->ledger->marks : &writer->ledger->output;
	struct rate rate = is_mark ? mark_rate : output_rate;
	const struct round *round = writer->round;
	uint64_t left = quota_left(&share->quota, rate, round->now);
	uint64_t cost = (1 + strlen(entry->text) / BYTES_PER_TOKEN) *
			((round->log_count + LOGS_AT_FULL_RATE - 1) / LOGS_AT_FULL_RATE);
	bool was_exceeded = share->is_exceeded;

	share->is_exceeded = left < (was_exceeded ? rate.burst / 2 : cost);
	quota_spend(&share->quota, rate, round->now, cost);
	quota_cancel_debt(&share->quota, rate, round->now);
	if (share->is_exceeded && !was_exceeded) {
		struct entry warning = note(writer, ENTRY_DIVERTED);

		entry_set_words(&warning,
				"too %s for the journal; `bulkhead logs %s` shows what follows",
				is_mark ? "many marks" : "much output", writer->name);
		send_to_journal(writer, &warning);
	}
	return !share->is_exceeded;
}

/* Says how much the journal has missed, once it gets everything again. */
static void account_for_diverted(struct writer *writer)
{
	struct ledger *ledger = writer->ledger;
	struct entry account;

	if (!ledger->diverted || ledger->output.is_exceeded || ledger->marks.is_exceeded)
		return;
	account = note(writer, ENTRY_DIVERTED);
	entry_set_words(&account, "%" PRIu64 " line%s went to the file; see `bulkhead logs %s`",
			ledger->diverted, plural(ledger->diverted), writer->name);
	if (send_to_journal(writer, &account))
		ledger->diverted = 0;
}

static bool deliver(struct writer *writer, const struct entry *entry)
{
	struct ledger *ledger = writer->ledger;

	if (writer->round->journal >= 0 && fits_share(writer, entry)) {
		account_for_diverted(writer);
		if (send_to_journal(writer, entry)) {
			/* While the output goes to the file, that needs the marks too. */
			if (ledger->output.is_exceeded)
				append_to_file(writer, entry);
			return true;
		}
	}
	if (!append_to_file(writer, entry))
		return false;
	ledger->diverted++;
	return true;
}

static void account_for_unwritten(struct writer *writer)
{
	struct ledger *ledger = writer->ledger;
	struct entry account = note(writer, ENTRY_LOST);

	entry_set_words(&account, "lost %" PRIu64 " line%s that could not be written",
			ledger->unwritten, plural(ledger->unwritten));
	if (deliver(writer, &account))
		ledger->unwritten = 0;
}

static void write_entry(struct writer *writer, const struct entry *entry)
{
	if (writer->ledger->unwritten)
		account_for_unwritten(writer);
	writer->wrote_fault |= entry->kind == ENTRY_FAULT;
	if (deliver(writer, entry))
		return;
	writer->ledger->unwritten++;
	fail(&writer->round->problem,
	     "%s: cannot write its log in %s: %s; make room there, or set BULKHEAD_LOG_DIR",
	     writer->name, writer->file.settings->folders[LASTING_FOLDER],
	     strerror(writer->file.failure));
}

void writer_note(struct writer *writer, enum entry_kind kind, uint32_t run, const char *format, ...)
{
	struct entry entry = note(writer, kind);
	char words[ENTRY_MOST_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	entry.run = run;
	entry_set_words(&entry, "%s", words);
	write_entry(writer, &entry);
}

struct writer writer_open(struct round *round, const char *name, struct ledger *ledger)
{
	struct writer writer = { round, name, ledger, .file = { round->settings, name } };
	struct progress progress = *ledger_progress(ledger);

	account_for_diverted(&writer);
	if (progress.is_writing) {
		writer_note(&writer, ENTRY_LOST, progress.place.run,
			    "may have lost one line here: the log's daemon was killed as it wrote");
		progress.is_writing = false;
		ledger_commit(ledger, progress);
	}
	return writer;
}

void writer_close(struct writer *writer)
{
	struct quota *syncs = &writer->ledger->syncs;
	uint64_t now = writer->round->now;
	bool sync = writer->wrote_fault && quota_left(syncs, sync_rate, now);

	quota_spend(syncs, sync_rate, now, sync);
	log_file_close(&writer->file, sync);
}

struct bulkhead_log_cursor writer_cursor(struct writer *writer, uint64_t id)
{
	struct ledger *ledger = writer->ledger;

	if (ledger_progress(ledger)->id != id) {
		ledger->saved_run = 0;
		ledger->cores = (struct quota){ 0 };
		ledger_commit(ledger, (struct progress){ .id = id });
	}
	return ledger_progress(ledger)->place.next;
}

/* A flood is read once a second. That also spares the cell the events that each read asks for. */
bool writer_is_ready(struct writer *writer)
{
	uint64_t ready_at = quota_has_at(&writer->ledger->intake, intake_rate, INTAKE_PER_SECOND);

	if (writer->round->is_last || ready_at <= writer->round->now)
		return true;
	round_again_at(writer->round, ready_at);
	return false;
}

/* The place moves on before the entry is written, so a kill can lose one but not repeat one. */
void writer_take(struct writer *writer, const struct bulkhead_log_excerpt *excerpt)
{
	struct ledger *ledger = writer->ledger;
	struct round *round = writer->round;
	int64_t allowance = (int64_t)quota_left(&ledger->intake, intake_rate, round->now);
	struct cutter cutter = {
		.name = writer->name,
		.excerpt = excerpt,
		.place = ledger_progress(ledger)->place,
		.now = round->now,
		.is_last = round->is_last || excerpt->ended,
		.allowance = allowance,
	};
	struct entry entry;

	while (cutter_next(&cutter, &entry)) {
		ledger_commit(ledger, (struct progress){ excerpt->id, cutter.place, true });
		write_entry(writer, &entry);
		ledger_commit(ledger, (struct progress){ excerpt->id, cutter.place, false });
	}
	ledger_commit(ledger, (struct progress){ excerpt->id, cutter.place, false });
	quota_spend(&ledger->intake, intake_rate, round->now,
		    (uint64_t)(allowance - cutter.allowance));
	if (cutter.wait_until)
		round_again_at(round, cutter.wait_until);
}
