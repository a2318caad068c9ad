/* SPDX-License-Identifier: BSD-2-Clause */
/* What the hypervisor has kept of a cell's failures, as core files. It never waits for a command. */
#pragma once

#include <stdio.h>

#include <bulkhead/ioctl.h>
#include <bulkhead/supervision.h>

#include "base/error.h"

struct kept_failure {
	/* With a `size` of 0, its core has only the fault, as after the seal. */
	struct bulkhead_failure failure;
	char text[BULKHEAD_FAULT_TEXT_SIZE];
};

struct evidence {
	struct bulkhead_request cell; /* names it */
	uint32_t lost; /* failures whose evidence was replaced before anyone had saved it */
	size_t count;
	struct kept_failure kept[BULKHEAD_EVIDENCE_SLOTS]; /* the oldest first */
};

/* A cell that has not failed has a `count` of 0. */
bool evidence_list(struct evidence *evidence, const char *cell, struct error *error);

/*
 * Writes the core of evidence->kept[index], which is at most 200 KiB. Nothing is written if it
 * fails, as it does if a later failure has replaced that one. The oldest that is not marked as saved
 * is never replaced. The caller must check `out` for write errors.
 */
bool evidence_write_core(struct evidence *evidence, size_t index, FILE *out, struct error *error);

/* Lets a later failure replace that one. It can be read again until then. */
bool evidence_mark_saved(struct evidence *evidence, size_t index, struct error *error);
