// SPDX-License-Identifier: BSD-2-Clause
#include "logs/settings.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "base/parse.h"
#include "base/text.h"

#define RECORD LOG_STATE_FOLDER "/settings"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LEAST_FILE_SIZE (16 * KIB)
#define ANY_READER 0644
#define VALUE_SIZE 1024

static const struct log_settings defaults = {
	.target = LOG_TO_JOURNAL,
	.file_size = MIB,
	.folders = { "/var/log/bulkhead", RUN_FOLDER "/log" },
};

bool is_in_memory(const char *path)
{
	struct statfs system;

	return statfs(path, &system) == 0 &&
	       (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

/* In a folder that all may write to, such as /tmp, any user could take our folder's name first. */
static bool can_keep_logs(const char *path)
{
	struct statvfs system;
	struct stat status;

	return stat(path, &status) == 0 && !(status.st_mode & S_IWOTH) && !is_in_memory(path) &&
	       statvfs(path, &system) == 0 && !(system.f_flag & ST_RDONLY);
}

static const char *skip_word(const char *text, const char *word)
{
	text += strspn(text, WHITE_SPACE);
	return strncmp(text, word, strlen(word)) == 0 ? text + strlen(word) : text;
}

/* Copies the value if the line assigns to the variable, as in `export NAME="VALUE" # why`. */
static void parse_assignment(const char *line, const char *name, char value[VALUE_SIZE])
{
	const char *ends = WHITE_SPACE;

	line = skip_word(skip_word(line, BYTE_ORDER_MARK), "export ");
	line += strspn(line, WHITE_SPACE);
	if (strncmp(line, name, strlen(name)) != 0 || line[strlen(name)] != '=')
		return;
	line += strlen(name) + 1;
	if (*line == '"' || *line == '\'')
		ends = *line++ == '"' ? "\"\r\n" : "'\r\n";
	snprintf(value, VALUE_SIZE, "%.*s", (int)strcspn(line, ends), line);
}

/* The value is empty if the variable is not set. */
static void find_value(const char *path, const char *name, char value[VALUE_SIZE])
{
	const char *from_environment = getenv(name);
	FILE *file = from_environment ? NULL : fopen(path, "re");
	char line[VALUE_SIZE];

	snprintf(value, VALUE_SIZE, "%s", from_environment ? from_environment : "");
	if (!file)
		return;
	while (fgets(line, sizeof(line), file))
		parse_assignment(line, name, value);
	fclose(file);
}

static bool set_target(struct log_settings *settings, const char *value)
{
	static const char *const words[] = { "journal", "files", "off" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcmp(value, words[i]) == 0) {
			settings->target = i;
			return true;
		}
	}
	return false;
}

static bool set_folder(struct log_settings *settings, const char *value)
{
	size_t length = strlen(value);

	while (length > 1 && value[length - 1] == '/')
		length--;
	if (value[0] != '/' || length >= LOG_PATH_SIZE)
		return false;
	memset(settings->folders[LASTING_FOLDER], 0, LOG_PATH_SIZE);
	memcpy(settings->folders[LASTING_FOLDER], value, length);
	return true;
}

static bool set_file_size(struct log_settings *settings, const char *value)
{
	uint64_t size;

	if (!parse_size(value, &size) || size < LEAST_FILE_SIZE)
		return false;
	settings->file_size = size;
	return true;
}

static const struct variable {
	const char *name;
	bool (*set)(struct log_settings *settings, const char *value);
	const char *wanted;
} variables[] = {
	{ "BULKHEAD_LOG", set_target, "journal, files or off" },
	{ "BULKHEAD_LOG_DIR", set_folder, "an absolute path of at most 255 bytes" },
	{ "BULKHEAD_LOG_SIZE", set_file_size, "a size such as 4MiB, and at least 16KiB" },
};

bool settings_read(struct log_settings *settings, const char *path, struct error *error)
{
	bool good = true;

	*settings = defaults;
	/* Buildroot and Yocto keep /var/log in memory. */
	if (!can_keep_logs("/var/log") && can_keep_logs("/var/lib"))
		strncpy(settings->folders[LASTING_FOLDER], "/var/lib/bulkhead/log", LOG_PATH_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const struct variable *variable = &variables[i];
		char value[VALUE_SIZE];

		find_value(path, variable->name, value);
		if (value[0] && !variable->set(settings, value))
			good = fail(error, "%s: %s=%.200s is ignored; it must be %s",
				    getenv(variable->name) ? "the environment" : path,
				    variable->name, value, variable->wanted);
	}
	return good;
}

bool settings_recall(struct log_settings *settings)
{
	FILE *file = fopen(RECORD, "re");
	bool found = file && fread(settings, sizeof(*settings), 1, file) == 1;
	struct error ignored;

	if (file)
		fclose(file);
	if (!found)
		settings_read(settings, LOG_DEFAULTS_FILE, &ignored);
	return found;
}

bool settings_record(const struct log_settings *settings, struct error *error)
{
	FILE *file;
	bool written;

	if (!make_run_folder(LOG_STATE_FOLDER, error))
		return false;
	file = fopen(RECORD ".new", "we");
	written = file && fchmod(fileno(file), ANY_READER) == 0 &&
		  fwrite(settings, sizeof(*settings), 1, file) == 1;
	if (file && fclose(file) == 0 && written && rename(RECORD ".new", RECORD) == 0)
		return true;
	return fail(error, "%s: cannot write it: %s; make room in /run", RECORD, strerror(errno));
}
