/* SPDX-License-Identifier: BSD-2-Clause */
/* Starting a process that has no tie to the command that starts it. */
#pragma once

#include "base/util.h"

/* Runs this program with `words`, and the files of enum daemon_fd. Sets errno if it fails. */
bool spawn_detached(char *const *words, int state, int store);

/* Closes every file from this descriptor on, but for those listed. */
void close_files_from(int first, const int *kept, size_t count);
