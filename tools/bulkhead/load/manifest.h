/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A folder's manifest.txt: words that white space separates. Each is a file's name, or a comment:
 *
 *	#begin			the manifest is whole only if it has #end too
 *	#sha256:NAME:HASH	what the file held when the folder was built
 */
#pragma once

#include "base/digest.h"

#define MANIFEST_FILE "manifest.txt"
#define SYSTEM_FILE "system.cell"

/* A zeroed one stands for a folder that has no manifest. */
struct manifest {
	char *text; /* which the words point into */
	const char **words;
	size_t count;
};

/* Refuses one that is damaged. Call manifest_close() whatever this returns. */
bool manifest_open(struct manifest *manifest, const char *path, struct error *error);
void manifest_close(struct manifest *manifest);

bool manifest_lists(const struct manifest *manifest, const char *name);

/* The hash that the build gave a file. It is empty if the manifest has none for that name. */
struct digest manifest_digest(const struct manifest *manifest, const char *name);
