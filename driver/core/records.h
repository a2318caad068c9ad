/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Questions about a descriptor whose form has been checked. */
#ifndef BULKHEAD_DRIVER_CORE_RECORDS_H
#define BULKHEAD_DRIVER_CORE_RECORDS_H

#include <linux/minmax.h>
#include <linux/slab.h>

#include <bulkhead/reader.h>

#define for_each_note(note, descriptor, type)                        \
	for ((note) = bulkhead_note(descriptor, type, NULL); (note); \
	     (note) = bulkhead_note(descriptor, type, note))

/* What follows a note's type and size. Text there has no terminator. */
static inline const void *note_content(const struct bulkhead_item *note)
{
	return note + 1;
}

static inline size_t note_length(const struct bulkhead_item *note)
{
	return note->size - sizeof(*note);
}

/* The content as a string, which the caller frees. NULL without memory. */
static inline char *note_copy_text(const struct bulkhead_item *note)
{
	return kmemdup_nul(note_content(note), note_length(note), GFP_KERNEL);
}

static inline bool descriptor_has_note(const struct bulkhead_header *descriptor, u32 type)
{
	return bulkhead_note(descriptor, type, NULL);
}

static inline bool descriptor_has_record(const struct bulkhead_header *descriptor, u32 type)
{
	return bulkhead_record(descriptor, type, NULL);
}

static inline unsigned int descriptor_count(const struct bulkhead_header *descriptor, u32 type)
{
	const struct bulkhead_item *record;
	unsigned int count = 0;

	for_each_record(record, descriptor, type)
		count++;
	return count;
}

static inline bool descriptor_has_option(const struct bulkhead_header *descriptor, u64 option)
{
	const struct bulkhead_options_record *record =
		bulkhead_record(descriptor, BULKHEAD_RECORD_OPTIONS, NULL);

	return record && (record->options & option);
}

/* One past the record's last interrupt ID. It is a valid bound even before EL2 has checked it. */
static inline u32 irqs_end(const struct bulkhead_irqs_record *irqs)
{
	return min_t(u64, (u64)irqs->first + irqs->count, BULKHEAD_IRQ_LIMIT);
}

static inline bool descriptor_has_irq(const struct bulkhead_header *descriptor, u32 id)
{
	const struct bulkhead_irqs_record *irqs;

	for_each_record(irqs, descriptor, BULKHEAD_RECORD_IRQS) {
		if (id >= irqs->first && id < irqs_end(irqs))
			return true;
	}
	return false;
}

#endif
