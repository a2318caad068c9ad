/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries the root's messages to a cell, whose memory the root cannot reach. */
#include <bulkhead/mailbox.h>
#include <cell/cell.h>
#include <processor/cache.h>

struct verdict cell_message(struct cpu *self, const struct cell *cell, u32 message)
{
	const struct bulkhead_mailbox_record *record =
		config_record(&cell->config, BULKHEAD_RECORD_MAILBOX, 0);
	struct bulkhead_mailbox *mailbox;
	struct verdict verdict;
	struct range place;

	if (!record)
		return refuse(BULKHEAD_REFUSED_MISSING_RECORD, BULKHEAD_RECORD_MAILBOX, 0);
	place = range(record->guest, sizeof(*mailbox));
	place.base = region_translate(config_region_at(&cell->config, place), place.base);
	mailbox = window_open(&self->windows[0], place);

	/* The guest may have its caches off, so no line is left in them, before or after. */
	cache_flush(mailbox, sizeof(*mailbox));
	if (message) {
		write_once(&mailbox->reply, BULKHEAD_REPLY_NONE);
		/* The old reply must be gone, for such a guest too, before it sees the message. */
		cache_flush(mailbox, sizeof(*mailbox));
		write_once(&mailbox->message, message);
	}
	verdict = answer(read_once(&mailbox->reply), read_once(&mailbox->state));
	window_flush(&self->windows[0]);
	window_close(&self->windows[0]);
	return verdict;
}
