/* SPDX-License-Identifier: BSD-2-Clause */
/* One entry of a log, and the line that stands for it, in the files and in the journal alike. */
#pragma once

#include "base/util.h"

/* A cell's line that is longer than this takes several entries. */
#define ENTRY_MOST_BYTES 1024
#define ENTRY_TIME_LENGTH (sizeof("2026-01-01T00:00:00.000000Z") - 1)
/* The time, and the sign of the kind between two spaces. */
#define ENTRY_PREFIX_LENGTH (ENTRY_TIME_LENGTH + 3)
/* A byte takes four characters at most. */
#define ENTRY_TEXT_SIZE (4 * ENTRY_MOST_BYTES + 1)
#define ENTRY_LINE_SIZE (ENTRY_PREFIX_LENGTH + ENTRY_TEXT_SIZE + 1)

enum entry_kind {
	/* What the cell has written. */
	ENTRY_LINE,
	ENTRY_REST_OF_LINE,
	ENTRY_EARLIER_LINE, /* its time has been overwritten, and was at most the entry's */
	/* Marks. */
	ENTRY_START,
	ENTRY_END,
	ENTRY_FAULT,
	ENTRY_CORE,
	ENTRY_LOST,
	ENTRY_DIVERTED,
};

struct entry {
	enum entry_kind kind;
	uint32_t run; /* 0 if there is none, or it is not known */
	uint64_t time; /* CLOCK_MONOTONIC, in nanoseconds */
	char text[ENTRY_TEXT_SIZE]; /* UTF-8, with no control character but tabs */
};

static inline bool entry_is_mark(const struct entry *entry)
{
	return entry->kind >= ENTRY_START;
}

/*
 * Takes up to ENTRY_MOST_BYTES of a cell's text. Colors and carriage returns at either end are left
 * out, and any other byte that is not printable UTF-8 becomes \xNN.
 */
void entry_set_text(struct entry *entry, struct bytes text);
void entry_set_words(struct entry *entry, const char *format, ...) PRINTF_LIKE(2);

/* Returns the length of the line, which ends in a newline. `real_time` is in ns since 1970. */
size_t entry_format(char line[ENTRY_LINE_SIZE], const struct entry *entry, uint64_t real_time);
