/* SPDX-License-Identifier: BSD-2-Clause */
/* Admission: whether a cell can have all that its descriptor asks for. */
#pragma once

#include <cell/needs.h>

enum admission {
	/* The driver asks this first, while Linux still runs on the CPUs that the cell wants. */
	ADMIT_PREVIEW,
	/* The same, but whichever cells and links exist now. An update asks before it stops any. */
	ADMIT_AHEAD,
	/* The CPUs must be offline as well. */
	ADMIT_TO_CREATE,
};

/*
 * Makes every check that could stop a creation, and fills in `needs`. It changes nothing else.
 * Whether somebody else has a resource is decided by the owner_check_*() calls within it.
 */
struct verdict cell_admit(struct cpu *self, const struct config *config, enum admission admission,
			  struct needs *needs);
