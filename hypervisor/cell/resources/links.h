/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A cell's ends of links: the shared memory and doorbells between cells, which a guest sees as
 * ivshmem devices. The system descriptor lists the links, and a cell's descriptor says which peer
 * it is on each.
 */
#pragma once

#include <cell/needs.h>
#include <cell/resources/link_table.h>

/* Checks one peer's record. `slots` has a bit for each PCI slot that earlier records use. */
struct verdict link_check_end(const struct config *config,
			      const struct bulkhead_link_record *record, u64 *slots);
/* Makes the cell that peer. The record must stay in place for as long as it is. */
void link_attach(struct cell *cell, const struct bulkhead_link_record *record);
void links_add_bridge(struct cell *cell, ipa_t ecam, ipa_t window, u32 window_on_bus);

/* Checks a cell's LINK records. `needs` has the SPIs that the cell asks for. */
struct verdict links_admit(const struct config *config, const struct needs *needs);
/* For the checks that follow that one. Looking ahead, it is the least that the link can have. */
struct memory link_memory_to_admit(const struct needs *needs,
				   const struct bulkhead_link_record *end);
/* These connect a cell to its peers and its PCI bus, and disconnect it. */
void links_attach(struct cell *cell);
void links_detach(struct cell *cell);

step_function scrub_links, map_links;
