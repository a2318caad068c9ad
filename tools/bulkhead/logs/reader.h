/* SPDX-License-Identifier: BSD-2-Clause */
/* Printing the logs' files. */
#pragma once

#include "logs/settings.h"

/*
 * Prints the files of the log of that name, the oldest line first. With NULL it prints every log,
 * merged by time, with its name on each line. `found` says whether there was any file. With
 * `follow`, it returns only if it fails.
 */
bool logs_print(const struct log_settings *settings, const char *name, bool follow, bool *found,
		struct error *error);
