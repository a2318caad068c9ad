/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The plan: what differs between the running system and a set, and the steps that end the
 * difference. It depends only on what exists now, so it also finishes or reverses the work of an
 * `up` that was killed. Nothing here does I/O.
 */
#pragma once

#include "load/set.h"
#include "system/running.h"

enum change {
	CHANGE_KEEP,
	CHANGE_ADD,
	CHANGE_REMOVE,
	CHANGE_REPLACE, /* it is removed, and added in its new form */
	CHANGE_RELOAD, /* only a cell's images differ, so it keeps its CPUs and devices */
	CHANGE_START, /* an `up` has stopped the cell, and did not live to start it */
};

struct cell_change {
	enum change kind;
	const char *name;
	const struct cell *old; /* NULL if there is no such cell yet */
	const struct file *old_file; /* its descriptor */
	struct member *member; /* NULL if the set lacks it */
};

struct link_change {
	enum change kind;
	char name[BULKHEAD_NAME_SIZE];
};

/* Each is one change in the driver, or is provisional until its last, so a kill cannot split it. */
enum step_kind {
	STEP_STOP,
	STEP_DESTROY,
	STEP_UPDATE_SYSTEM,
	STEP_CREATE, /* and load and start, if the cell has an image */
	STEP_LOAD,
	STEP_START,
};

struct step {
	enum step_kind kind;
	const struct cell_change *cell; /* NULL for STEP_UPDATE_SYSTEM */
};

#define PLAN_MAX_CELLS (2 * SET_MAX_CELLS)

struct plan {
	const struct running *running; /* it has no cells if the hypervisor is disabled */
	const struct set *set;
	size_t cell_count, link_count, step_count;
	/* The set's members in their order, and then the other cells that exist. */
	struct cell_change cells[PLAN_MAX_CELLS];
	struct link_change links[2 * BULKHEAD_MAX_LINKS];
	/* Every stop comes first, so that a cell's refusal finds nothing destroyed. */
	struct step steps[2 * PLAN_MAX_CELLS + 1];
};

/* What a member would be loaded from: as its files were found, or else as the manifest says. */
struct provenance member_provenance(const struct member *member);

/* The provenance must be known of each member that has an image and a cell of its name. */
void plan_make(struct plan *plan, const struct running *running, const struct set *set);

bool plan_has_step(const struct plan *plan, enum step_kind kind);
bool plan_changes_links(const struct plan *plan);

static inline const struct bulkhead_header *old_descriptor(const struct cell_change *change)
{
	return (const void *)change->old_file->content.data;
}

static inline bool change_destroys(const struct cell_change *change)
{
	return change->kind == CHANGE_REMOVE || change->kind == CHANGE_REPLACE;
}

static inline bool change_creates(const struct cell_change *change)
{
	return change->kind == CHANGE_ADD || change->kind == CHANGE_REPLACE;
}

/* Whether what the cell has loaded is lost. */
static inline bool change_unloads(const struct cell_change *change)
{
	return change_destroys(change) || change->kind == CHANGE_RELOAD;
}

/* Whether a cell that runs now has to stop. */
static inline bool change_stops(const struct cell_change *change)
{
	return change->kind != CHANGE_KEEP && change->old &&
	       !cell_state_is_stopped(change->old->state);
}
