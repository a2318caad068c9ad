/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The links that the system has, and how each one's memory is laid out. The table changes under
 * `management`. A link's entry cannot change while a cell is its peer, so that cell's code may read
 * the entry without the lock.
 */
#pragma once

#include <cell/cell.h>

struct system_link {
	struct bulkhead_link_record record; /* from the system descriptor, with the root's end */
	struct memory memory;
	u64 state_table_size;
	bool changing; /* an update is removing or adding it */
	struct link *device; /* NULL if the entry is free */
};

extern struct system_link system_links[BULKHEAD_MAX_LINKS];

#define for_each_link(link)                                                               \
	for ((link) = system_links; (link) < system_links + BULKHEAD_MAX_LINKS; (link)++) \
		if (atomic_read(&(link)->device))

/* The parts of a link's memory, in order, as one peer sees them. */
enum link_section {
	SECTION_STATE_TABLE,
	SECTION_COMMON,
	SECTION_EARLIER_OUTPUTS,
	SECTION_OWN_OUTPUT,
	SECTION_LATER_OUTPUTS,
	LINK_SECTIONS,
};

struct section {
	ipa_t guest;
	struct memory memory; /* may be empty */
	u32 flags;
};

static inline bool link_has_root(const struct system_link *link)
{
	return link->record.id != BULKHEAD_NOT_A_PEER;
}

/* What a system descriptor says of one of its links. Nothing is checked. */
struct system_link link_described(const struct config *system,
				  const struct bulkhead_link_record *record);
/* Returns the link that has this name, address, size and number of peers, or NULL. */
struct system_link *link_find(const struct bulkhead_link *shape);
/* Likewise, but its colors, the size of its state table and the root's end must match too. */
struct system_link *link_find_same(const struct system_link *described);

/* How many of the hypervisor's pages a link may take, with the root's tables for it. */
size_t link_cost(const struct system_link *link);
/* Claims its memory, and enters it in the table. The caller has made sure of its cost. */
struct system_link *link_create(const struct system_link *described);
/* Undoes that, but leaves the entry. No CPU may be able to reach one of its peers any more. */
void link_release(const struct system_link *link);
void link_forget(struct system_link *link);

/* These are for a link that is in the table. `n` is an enum link_section. */
struct memory link_memory(const struct bulkhead_link *shape);
struct section link_section(const struct bulkhead_link_record *end, size_t n);
