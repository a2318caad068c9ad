/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading whole files. */
#pragma once

#include "base/error.h"

/* A zeroed `struct file` is empty, and is safe to close. */
struct file {
	struct bytes content;
	bool mapped;
};

/*
 * Maps a regular file whole. Anything else, such as a pipe, is read up to one byte beyond `limit`,
 * so that the caller can tell that it is too long.
 */
bool file_open(struct file *file, const char *path, size_t limit, struct error *error);
/* Maps only a file that is beyond `limit`. Any other is copied, and may then be overwritten. */
bool file_read(struct file *file, const char *path, size_t limit, struct error *error);
void file_close(struct file *file);
bool file_equal(const struct file *one, const struct file *other);

/* Reads a short text, and drops its last newline. On failure it is empty, and errno says why. */
bool file_read_text(const char *path, char *text, size_t size);
