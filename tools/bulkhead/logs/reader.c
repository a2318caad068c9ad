// SPDX-License-Identifier: BSD-2-Clause
#include "logs/reader.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "logs/entry.h"
#include "logs/files.h"
#include "output/terminal.h"

/* How often a follower looks for a folder that it cannot watch, as one that is not there yet. */
#define UNWATCHED_POLL_MS 1000

/* One log's two files in one folder. */
struct source {
	struct source *next;
	const char *folder;
	char name[BULKHEAD_NAME_SIZE];
	FILE *file;
	char line[ENTRY_LINE_SIZE]; /* the next to be printed, without its newline; or empty */
};

struct path {
	char text[LOG_PATH_SIZE + sizeof(struct file_name)];
};

static struct path path_of(const struct source *source, const char *suffix)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", source->folder,
		 file_name(source->name, suffix).text);
	return path;
}

static bool is_reading(const struct source *source, const char *suffix)
{
	struct stat opened, named;

	return source->file && fstat(fileno(source->file), &opened) == 0 &&
	       stat(path_of(source, suffix).text, &named) == 0 && opened.st_ino == named.st_ino;
}

/* A line that is still being written is left for later. Zeros from a loss of power are skipped. */
static bool read_line(struct source *source)
{
	source->line[0] = '\0';
	while (source->file && !source->line[0]) {
		long start = ftell(source->file);

		if (!fgets(source->line, sizeof(source->line), source->file) ||
		    feof(source->file)) {
			source->line[0] = '\0';
			fseek(source->file, start, SEEK_SET);
			break;
		}
		source->line[strcspn(source->line, "\n")] = '\0';
	}
	return source->line[0];
}

static bool open_file(struct source *source, const char *suffix)
{
	FILE *file = fopen(path_of(source, suffix).text, "re");

	if (!file)
		return false;
	if (source->file)
		fclose(source->file);
	source->file = file;
	return true;
}

static void advance(struct source *source)
{
	/* A file may have grown just before it was renamed, so it is read once more after that. */
	while (!read_line(source) && !is_reading(source, LOG_SUFFIX) && !read_line(source)) {
		if ((is_reading(source, OLDER_LOG_SUFFIX) ||
		     !open_file(source, OLDER_LOG_SUFFIX)) &&
		    !open_file(source, LOG_SUFFIX))
			return;
	}
}

static bool add_source(struct source **sources, const char *folder, const char *name)
{
	for (; *sources; sources = &(*sources)->next) {
		if ((*sources)->folder == folder && strcmp((*sources)->name, name) == 0)
			return true;
	}
	*sources = calloc(1, sizeof(**sources));
	if (!*sources)
		return false;
	(*sources)->folder = folder;
	strcpy((*sources)->name, name);
	return true;
}

static bool find_sources(struct source **sources, const char *path, const char *wanted,
			 struct error *error)
{
	DIR *folder = opendir(path);
	const struct dirent *file;
	bool done = true;

	if (!folder)
		return errno == ENOENT || errno == ENOTDIR ||
		       fail(error, "%s: cannot read it: %s; run this as root", path,
			    strerror(errno));
	while (done && (file = readdir(folder))) {
		char name[BULKHEAD_NAME_SIZE];

		snprintf(name, sizeof(name), "%.*s", (int)strcspn(file->d_name, "."), file->d_name);
		if (strcmp(file->d_name, file_name(name, LOG_SUFFIX).text) == 0 &&
		    (!wanted || strcmp(name, wanted) == 0))
			done = add_source(sources, path, name) || fail(error, "out of memory");
	}
	closedir(folder);
	return done;
}

/* Lines begin with their time, which sorts as text. */
static struct source *earliest(struct source *sources)
{
	struct source *found = NULL;

	for (struct source *source = sources; source; source = source->next) {
		if (source->line[0] &&
		    (!found || strncmp(source->line, found->line, ENTRY_TIME_LENGTH) < 0))
			found = source;
	}
	return found;
}

static bool print_new_lines(struct source *sources, bool with_names, struct error *error)
{
	struct terminal terminal = terminal_open(stdout, TERMINAL_TEXT);
	struct source *source;

	for (source = sources; source; source = source->next)
		advance(source);
	while (!ferror(stdout) && (source = earliest(sources))) {
		size_t length = strlen(source->line),
		       time_length = min_u64(length, ENTRY_TIME_LENGTH);

		terminal_write(&terminal, source->line, time_length);
		if (with_names) {
			terminal_write(&terminal, " ", 1);
			terminal_write(&terminal, source->name, strlen(source->name));
		}
		terminal_write(&terminal, source->line + time_length, length - time_length);
		terminal_write(&terminal, "\n", 1);
		advance(source);
	}
	terminal_close(&terminal);
	if (fflush(stdout) || ferror(stdout))
		return fail(error, "cannot write the output: %s", strerror(errno));
	return true;
}

/* Returns whether every folder is watched. */
static bool watch_folders(int watcher, const struct log_settings *settings)
{
	bool all = true;

	for (size_t i = 0; i < LOG_FOLDERS; i++)
		all &= inotify_add_watch(watcher, settings->folders[i], IN_MODIFY) >= 0;
	return all;
}

static void await_change(int watcher, int timeout_ms)
{
	struct pollfd watched = { watcher, POLLIN, 0 };
	char events[4096];

	if (poll(&watched, 1, timeout_ms) > 0)
		while (read(watcher, events, sizeof(events)) > 0)
			continue;
}

static void free_sources(struct source *source)
{
	while (source) {
		struct source *next = source->next;

		if (source->file)
			fclose(source->file);
		free(source);
		source = next;
	}
}

bool logs_print(const struct log_settings *settings, const char *name, bool follow, bool *found,
		struct error *error)
{
	int watcher = follow ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
	struct source *sources = NULL;
	bool done;

	for (;;) {
		bool watched = follow && watch_folders(watcher, settings);

		done = find_sources(&sources, settings->folders[LASTING_FOLDER], name, error) &&
		       find_sources(&sources, settings->folders[SPARE_FOLDER], name, error) &&
		       print_new_lines(sources, !name, error);
		if (!done || !follow)
			break;
		await_change(watcher, watched ? -1 : UNWATCHED_POLL_MS);
	}
	*found = sources;
	free_sources(sources);
	if (watcher >= 0)
		close(watcher);
	return done;
}
