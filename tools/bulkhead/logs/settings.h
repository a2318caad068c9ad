/* SPDX-License-Identifier: BSD-2-Clause */
/* Where the logs go. `enable` and `up` record that, so that every later command agrees with it. */
#pragma once

#include "base/error.h"
#include "daemon/state.h"

#define LOG_DEFAULTS_FILE "/etc/default/bulkhead"
/* How far each log has been written, and the settings. */
#define LOG_STATE_FOLDER RUN_FOLDER "/log-state"
#define LOG_PATH_SIZE 256

enum log_target {
	LOG_TO_JOURNAL, /* or to the files, where there is none */
	LOG_TO_FILES,
	LOG_NOWHERE,
};

enum log_folder {
	LASTING_FOLDER,
	SPARE_FOLDER, /* in memory, for what the other cannot take */
	LOG_FOLDERS,
};

struct log_settings {
	uint64_t target; /* an enum log_target */
	uint64_t file_size;
	char folders[LOG_FOLDERS][LOG_PATH_SIZE];
};

/*
 * Takes each variable from the environment, or else from a file of shell assignments. A bad value
 * is an error, and leaves that setting at its default.
 */
bool settings_read(struct log_settings *settings, const char *path, struct error *error);

/* Whether the path exists, and its file system is in memory. */
bool is_in_memory(const char *path);

/* Gives those last recorded in this boot. If there are none, it reads them, and returns false. */
bool settings_recall(struct log_settings *settings);
bool settings_record(const struct log_settings *settings, struct error *error);
