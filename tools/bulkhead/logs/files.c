// SPDX-License-Identifier: BSD-2-Clause
#include "logs/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PARENT_MODE 0755
#define FOLDER_MODE 0700
#define FILE_MODE 0600
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

struct file_name file_name(const char *name, const char *suffix)
{
	struct file_name result;

	snprintf(result.text, sizeof(result.text), "%.*s%s", BULKHEAD_NAME_SIZE, name, suffix);
	return result;
}

static bool make_with_parents(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		char parent[LOG_PATH_SIZE];

		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		if (mkdir(parent, PARENT_MODE) && errno != EEXIST)
			return false;
	}
	return mkdir(path, FOLDER_MODE) == 0 || errno == EEXIST;
}

int log_folder_open(const char *path)
{
	int folder = open(path, FOLDER_FLAGS);
	struct stat status;

	if (folder < 0 && errno == ENOENT && make_with_parents(path))
		folder = open(path, FOLDER_FLAGS);
	if (folder < 0)
		return -1;
	if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
	    !(status.st_mode & (S_IWGRP | S_IWOTH)))
		return folder;
	close(folder);
	errno = EPERM;
	return -1;
}

/* What a full disk has taken of the line is cut off again. */
static bool write_whole(struct log_file *file, const char *line, size_t length)
{
	ssize_t count = write(file->fd, line, length);

	if (count == (ssize_t)length) {
		file->size += length;
		return true;
	}
	if (count >= 0 && ftruncate(file->fd, (off_t)file->size) == 0)
		errno = ENOSPC;
	return false;
}

static bool open_in(struct log_file *file, int folder)
{
	struct stat status;
	char last = '\n';

	file->fd = openat(folder, file_name(file->name, LOG_SUFFIX).text,
			  O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, FILE_MODE);
	file->is_open = file->fd >= 0;
	if (!file->is_open || fstat(file->fd, &status))
		return false;
	file->size = (uint64_t)status.st_size;

	/* A loss of power may have left half a line. */
	if (file->size && pread(file->fd, &last, 1, status.st_size - 1) < 0)
		return false;
	return last == '\n' || write_whole(file, "\n", 1);
}

static bool has_room(const struct log_file *file, size_t length)
{
	return file->is_open && file->size + length <= file->settings->file_size;
}

static bool rotate(struct log_file *file, int folder)
{
	log_file_close(file, false);
	return renameat(folder, file_name(file->name, LOG_SUFFIX).text, folder,
			file_name(file->name, OLDER_LOG_SUFFIX).text) == 0 &&
	       open_in(file, folder);
}

static bool make_room(struct log_file *file, size_t length)
{
	int folder = log_folder_open(file->settings->folders[file->in]);
	bool done = folder >= 0 && (file->is_open || open_in(file, folder)) &&
		    (has_room(file, length) || rotate(file, folder));
	int cause = errno;

	if (folder >= 0)
		close(folder);
	errno = cause;
	return done;
}

bool log_file_append(struct log_file *file, const char *line, size_t length)
{
	for (; file->in < LOG_FOLDERS; file->in++) {
		if ((has_room(file, length) || make_room(file, length)) &&
		    write_whole(file, line, length))
			return true;
		if (file->in == LASTING_FOLDER)
			file->failure = errno;
		log_file_close(file, false);
	}
	return false;
}

void log_file_close(struct log_file *file, bool sync)
{
	if (!file->is_open)
		return;
	if (sync)
		fsync(file->fd);
	close(file->fd);
	file->is_open = false;
}
