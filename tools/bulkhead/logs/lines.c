// SPDX-License-Identifier: BSD-2-Clause
#include "logs/lines.h"

#include <inttypes.h>

#include "base/text.h"
#include "logs/quota.h"

/* A line without a newline, such as a prompt, is written once it is this old. */
#define LINE_PATIENCE NS_PER_SECOND
/* So much of each run's text is kept whatever the allowance, since it has the last words. */
#define LEAST_ALLOWANCE 2048
#define LONGEST_UTF8 4

static uint64_t text_end(const struct bulkhead_log_excerpt *excerpt)
{
	return excerpt->first.text + excerpt->text_size;
}

static const uint8_t *text_at(const struct bulkhead_log_excerpt *excerpt, uint64_t position)
{
	return (const uint8_t *)(excerpt + 1) + (position - excerpt->first.text);
}

static const struct bulkhead_stamp *stamps_of(const struct bulkhead_log_excerpt *excerpt)
{
	return (const void *)((const uint8_t *)(excerpt + 1) +
			      align_up(excerpt->text_size, sizeof(uint64_t)));
}

/* NULL if there is none, or if the excerpt lacks some of the text before it. */
static const struct bulkhead_log_mark *next_mark(const struct cutter *cutter)
{
	const struct bulkhead_log_excerpt *excerpt = cutter->excerpt;
	const struct bulkhead_log_mark *marks =
		(const void *)(stamps_of(excerpt) + excerpt->stamp_count);
	uint64_t index = cutter->place.next.mark - excerpt->first.mark;

	if (index >= excerpt->mark_count || marks[index].position > text_end(excerpt))
		return NULL;
	return &marks[index];
}

/*
 * Finds the time of the next byte. If its stamp has been overwritten, this returns false, and the
 * earliest time that is known to be later.
 */
static bool find_time(struct cutter *cutter, uint64_t *time)
{
	const struct bulkhead_log_excerpt *excerpt = cutter->excerpt;
	const struct bulkhead_log_mark *mark = next_mark(cutter);
	const struct bulkhead_stamp *stamps = stamps_of(excerpt);
	struct place *place = &cutter->place;
	uint64_t index = max_u64(place->next.stamp, excerpt->first.stamp) - excerpt->first.stamp;
	bool exact;

	for (; index < excerpt->stamp_count && stamps[index].position <= place->next.text;
	     index++) {
		place->stamp_time = stamps[index].time;
		place->next.stamp = excerpt->first.stamp + index + 1;
	}
	exact = place->next.stamp >= excerpt->first.stamp;
	if (exact)
		*time = place->stamp_time;
	else
		*time = excerpt->stamp_count ? stamps[0].time : cutter->now;
	if (mark)
		*time = min_u64(*time, mark->time);
	return exact;
}

static void begin_entry(struct cutter *cutter, struct entry *entry, enum entry_kind kind,
			uint64_t time)
{
	struct place *place = &cutter->place;

	place->entry_time = max_u64(place->entry_time, time);
	entry->kind = kind;
	entry->run = place->run;
	entry->time = place->entry_time;
}

static void take_lost_marks(struct cutter *cutter, struct entry *entry)
{
	struct place *place = &cutter->place;
	uint64_t count = cutter->excerpt->first.mark - place->next.mark;

	place->next.mark += count;
	place->run = 0;
	begin_entry(cutter, entry, ENTRY_LOST, 0);
	entry_set_words(entry, "lost the marks of %" PRIu64 " starts and ends of runs", count);
}

static const char *const endings[] = {
	[BULKHEAD_MARK_SHUT_DOWN] = "the cell was shut down",
	[BULKHEAD_MARK_RESTARTED] = "the cell was restarted",
	[BULKHEAD_MARK_DESTROYED] = "the cell was destroyed",
	[BULKHEAD_MARK_POWERED_OFF] = "the cell powered off",
	[BULKHEAD_MARK_RESET] = "the cell reset itself",
};

static void take_mark(struct cutter *cutter, struct entry *entry,
		      const struct bulkhead_log_mark *mark)
{
	struct place *place = &cutter->place;

	place->next.mark++;
	place->run = mark->run;
	place->within_line = false;
	if (mark->kind == BULKHEAD_MARK_STARTED) {
		begin_entry(cutter, entry, ENTRY_START, mark->time);
		entry_set_words(entry, "run %u started", mark->run);
	} else if (mark->kind < ARRAY_SIZE(endings) && endings[mark->kind]) {
		begin_entry(cutter, entry, ENTRY_END, mark->time);
		entry_set_words(entry, "run %u ended: %s", mark->run, endings[mark->kind]);
	} else {
		place->failed_run = mark->run;
		begin_entry(cutter, entry, ENTRY_FAULT, mark->time);
		entry_set_words(entry, "run %u failed: %s: %.*s", mark->run, cutter->name,
				(int)sizeof(mark->fault), mark->fault);
	}
}

/* Where the part of the text before `end` begins that is still there, and fits the allowance. */
static uint64_t first_to_keep(const struct cutter *cutter, uint64_t end)
{
	const struct bulkhead_log_excerpt *excerpt = cutter->excerpt;
	uint64_t oldest = min_u64(max_u64(cutter->place.next.text, excerpt->first.text), end);
	int64_t room = cutter->allowance > LEAST_ALLOWANCE ? cutter->allowance : LEAST_ALLOWANCE;
	uint64_t start = end, line_start = end;

	for (; start > oldest && room > 0; start--, room--) {
		if (*text_at(excerpt, start - 1) == '\n') {
			line_start = start;
			room -= (int64_t)ENTRY_PREFIX_LENGTH;
		}
	}
	return start == oldest || line_start == end ? start : line_start;
}

static void take_lost_text(struct cutter *cutter, struct entry *entry, uint64_t start)
{
	const struct bulkhead_log_excerpt *excerpt = cutter->excerpt;
	struct place *place = &cutter->place;
	uint64_t count = start - place->next.text, time;
	bool overwritten = start <= excerpt->first.text;

	place->next.text = start;
	place->within_line = overwritten || *text_at(excerpt, start - 1) != '\n';
	find_time(cutter, &time);
	begin_entry(cutter, entry, ENTRY_LOST, time);
	entry_set_words(entry, "lost %" PRIu64 " byte%s of output: %s", count, plural(count),
			overwritten ? "it was overwritten before it was read" :
				      "it came faster than the log keeps it");
}

/* A line that is too long is cut between two characters. */
static size_t longest_piece(const uint8_t *text)
{
	size_t size = ENTRY_MOST_BYTES;

	while (size > ENTRY_MOST_BYTES - LONGEST_UTF8 + 1 && (text[size] & 0xc0) == 0x80)
		size--;
	return size;
}

/* Returns false if the line should wait for its newline. `closed` says that none will come. */
static bool take_line(struct cutter *cutter, struct entry *entry, uint64_t end, bool closed)
{
	struct place *place = &cutter->place;
	struct bytes line = { text_at(cutter->excerpt, place->next.text), end - place->next.text };
	const uint8_t *newline = memchr(line.data, '\n', min_u64(line.size, ENTRY_MOST_BYTES + 1));
	enum entry_kind kind = place->within_line ? ENTRY_REST_OF_LINE : ENTRY_LINE;
	uint64_t time;

	if (!find_time(cutter, &time))
		kind = ENTRY_EARLIER_LINE;
	if (newline) {
		line.size = (size_t)(newline - line.data);
	} else if (line.size > ENTRY_MOST_BYTES) {
		line.size = longest_piece(line.data);
	} else if (!closed && cutter->now < time + LINE_PATIENCE) {
		cutter->wait_until = time + LINE_PATIENCE;
		return false;
	}
	place->next.text += line.size + !!newline;
	place->within_line = !newline;
	begin_entry(cutter, entry, kind, time);
	entry_set_text(entry, line);
	/* What is left out has cost the work of reading it. */
	cutter->allowance -= (int64_t)(line.size - min_u64(line.size, strlen(entry->text)));
	return true;
}

static bool take_entry(struct cutter *cutter, struct entry *entry)
{
	const struct bulkhead_log_mark *mark = next_mark(cutter);
	uint64_t end = mark ? mark->position : text_end(cutter->excerpt);
	struct place *place = &cutter->place;

	if (place->next.mark < cutter->excerpt->first.mark) {
		take_lost_marks(cutter, entry);
		return true;
	}
	if (place->next.text >= end) {
		if (mark)
			take_mark(cutter, entry, mark);
		return mark;
	}
	if (cutter->checked_up_to != end) {
		uint64_t start = first_to_keep(cutter, end);

		cutter->checked_up_to = end;
		if (start > place->next.text) {
			take_lost_text(cutter, entry, start);
			return true;
		}
	}
	return take_line(cutter, entry, end, mark || cutter->is_last);
}

bool cutter_next(struct cutter *cutter, struct entry *entry)
{
	/* The newline that ends a line which has been written already makes no entry. */
	do {
		if (!take_entry(cutter, entry))
			return false;
	} while (entry->kind == ENTRY_REST_OF_LINE && !entry->text[0]);
	cutter->allowance -= (int64_t)(ENTRY_PREFIX_LENGTH + strlen(entry->text) + 1);
	return true;
}
