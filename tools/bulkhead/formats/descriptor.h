/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Facts that several commands read from a descriptor, besides those of <bulkhead/reader.h>. The
 * descriptor must have passed bulkhead_check_descriptor().
 */
#pragma once

#include <bulkhead/reader.h>

#include "base/ranges.h"

/* Over the records of every type. */
#define for_each_item(item, header)                                               \
	for ((item) = bulkhead_item_at(header, sizeof(*(header)));                \
	     bulkhead_offset_of(header, item) < (header)->size;                   \
	     (item) = bulkhead_item_at(header, bulkhead_offset_of(header, item) + \
						       bulkhead_item_span(item)))

#define for_each_note(note, header, type)                        \
	for ((note) = bulkhead_note(header, type, NULL); (note); \
	     (note) = bulkhead_note(header, type, note))

static inline struct bytes note_content(const struct bulkhead_item *note)
{
	return (struct bytes){ (const uint8_t *)(note + 1), note->size - sizeof(*note) };
}

static inline struct range record_range(const struct bulkhead_range_record *record)
{
	return (struct range){ record->base, record->size };
}

static inline bool region_is_private_ram(const struct bulkhead_region_record *region)
{
	return !(region->flags & (BULKHEAD_REGION_DEVICE | BULKHEAD_REGION_SHARED));
}

/* Both its checksums, as a cell's `checksum` in sysfs has them. */
static inline uint64_t descriptor_checksum(const struct bulkhead_header *descriptor)
{
	return (uint64_t)descriptor->crc << 32 | descriptor->notes_crc;
}

/* The content of the first note of a type. It is empty if there is none. */
struct bytes descriptor_note(const struct bulkhead_header *descriptor, uint32_t type);
uint64_t descriptor_options(const struct bulkhead_header *descriptor);
/* Bit n is set if it lists the CPU with index n. */
uint64_t descriptor_cpus(const struct bulkhead_header *descriptor);

bool descriptor_is_critical(const struct bulkhead_header *cell);
/* At guest-physical addresses. */
struct ranges descriptor_private_ram(const struct bulkhead_header *cell);

/* Whether the system expects its memory to be set aside by mem= on Linux's command line. */
bool descriptor_relies_on_mem(const struct bulkhead_header *system);
bool descriptor_lists_its(const struct bulkhead_header *system, uint64_t address);
/*
 * The first part of a reservation that lies in one of the ranges; its size is 0 if there is none.
 * The n-th reservation is skipped if bit n of `skipped` is set.
 */
struct range descriptor_reserved_part(const struct bulkhead_header *system,
				      const struct ranges *ranges, uint32_t skipped);
