/* SPDX-License-Identifier: BSD-2-Clause */
/* A log's files: NAME.log, which becomes NAME.log.1 when it is full. Only root may read them. */
#pragma once

#include <bulkhead/descriptor.h>

#include "logs/settings.h"

#define LOG_SUFFIX ".log"
#define OLDER_LOG_SUFFIX ".log.1"

struct file_name {
	char text[BULKHEAD_NAME_SIZE + 32];
};

struct file_name file_name(const char *name, const char *suffix);

/*
 * Opens a folder, and first makes it if it is missing. Fails, with errno set, for one that another
 * user could have planted or could write to, as where /var/log is a link to /tmp.
 */
int log_folder_open(const char *path);

/* The caller sets the first two, and zeroes the rest. */
struct log_file {
	const struct log_settings *settings;
	const char *name;
	enum log_folder in; /* the folder that is being tried */
	bool is_open;
	int fd;
	uint64_t size;
	int failure; /* the errno that ruled out the lasting folder */
};

/* Writes all of a line or none, to the spare folder if the lasting one does not take it. */
bool log_file_append(struct log_file *file, const char *line, size_t length);
/* With `sync`, what has been written survives a loss of power. */
void log_file_close(struct log_file *file, bool sync);
