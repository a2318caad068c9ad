// SPDX-License-Identifier: BSD-2-Clause
#include "logs/cores.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "system/evidence.h"

#define KEPT_CORES 8
#define ROOT_ONLY 0600
#define SUFFIX ".core"

/* A crash loop must not wear the disk out. */
static const struct rate core_rate = { KEPT_CORES, 60 * NS_PER_SECOND };

static struct file_name core_name(const char *name, uint64_t number)
{
	char suffix[32];

	snprintf(suffix, sizeof(suffix), ".%" PRIu64 SUFFIX, number);
	return file_name(name, suffix);
}

/* Returns 0 for a file that is no core of this cell's. */
static uint64_t number_of(const char *file, const char *name)
{
	const char *dot = strchr(file, '.');
	uint64_t number = dot ? strtoull(dot + 1, NULL, 10) : 0;

	return strcmp(file, core_name(name, number).text) == 0 ? number : 0;
}

/* Deletes the cell's cores up to that number, and returns the highest number that it has found. */
static uint64_t prune(const char *path, const char *name, uint64_t up_to)
{
	DIR *folder = opendir(path);
	const struct dirent *file;
	uint64_t highest = 0;

	if (!folder)
		return 0;
	while ((file = readdir(folder))) {
		uint64_t number = number_of(file->d_name, name);

		if (number && number <= up_to)
			unlinkat(dirfd(folder), file->d_name, 0);
		highest = max_u64(highest, number);
	}
	closedir(folder);
	return highest;
}

/* The file gets its name only once it is whole, and on the disk. */
static bool write_file(int folder, const char *name, struct file_name final, struct bytes core)
{
	struct file_name partial = file_name(name, SUFFIX ".new");
	int fd = openat(folder, partial.text, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
			ROOT_ONLY);
	bool done = fd >= 0 && write(fd, core.data, core.size) == (ssize_t)core.size &&
		    fsync(fd) == 0 && renameat(folder, partial.text, folder, final.text) == 0;

	if (fd >= 0)
		close(fd);
	if (done)
		fsync(folder);
	else
		unlinkat(folder, partial.text, 0);
	return done;
}

/* Numbers order the cores, since a board without a real-time clock has no dates that would. */
static bool store_in(struct writer *writer, const char *path, uint32_t run, struct bytes core)
{
	int folder = log_folder_open(path);
	struct file_name file;
	uint64_t number;
	bool done;

	if (folder < 0)
		return false;
	number = prune(path, writer->name, 0) + 1;
	file = core_name(writer->name, number);
	done = write_file(folder, writer->name, file, core);
	close(folder);
	if (!done)
		return false;
	prune(path, writer->name, number - min_u64(number, KEPT_CORES));
	writer_note(writer, ENTRY_CORE, run, "the core of run %u is %s/%s", run, path, file.text);
	return true;
}

static void store(struct writer *writer, uint32_t run, struct bytes core)
{
	const struct log_settings *settings = writer->round->settings;

	for (size_t i = 0; i < LOG_FOLDERS; i++) {
		if (store_in(writer, settings->folders[i], run, core))
			return;
	}
	writer_note(writer, ENTRY_LOST, run,
		    "lost the core of run %u: it could not be written in %s", run,
		    settings->folders[LASTING_FOLDER]);
}

/* Fails if a later failure has replaced that one meanwhile. */
static bool save(struct writer *writer, struct evidence *evidence, size_t index)
{
	struct error ignored;
	char *core = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&core, &size);
	bool done = out && evidence_write_core(evidence, index, out, &ignored) && !ferror(out);

	if (out && fclose(out))
		done = false;
	if (done) {
		store(writer, evidence->kept[index].failure.run,
		      (struct bytes){ (const uint8_t *)core, size });
		evidence_mark_saved(evidence, index, &ignored);
	}
	free(core);
	return done;
}

static bool may_save(struct writer *writer, bool urgent)
{
	struct quota *quota = &writer->ledger->cores;
	struct round *round = writer->round;

	if (!urgent && !quota_left(quota, core_rate, round->now)) {
		round_again_at(round, quota_has_at(quota, core_rate, 1));
		return false;
	}
	quota_spend(quota, core_rate, round->now, 1);
	quota_cancel_debt(quota, core_rate, round->now);
	return true;
}

/*
 * The hypervisor keeps a failure's evidence a little after it has marked the failure, but before the
 * next run or the next event. A failure that the log does not show yet is left for a later round.
 */
void cores_save(struct writer *writer, bool urgent)
{
	const struct place *place = &ledger_progress(writer->ledger)->place;
	bool all_seen = place->run > place->failed_run;
	struct evidence evidence;
	struct error ignored;

	if (writer->ledger->saved_run >= place->failed_run ||
	    !evidence_list(&evidence, writer->name, &ignored))
		return;
	for (size_t i = 0; i < evidence.count; i++) {
		const struct bulkhead_failure *failure = &evidence.kept[i].failure;

		if (failure->run > place->failed_run)
			return;
		if (!failure->saved && !(may_save(writer, urgent) && save(writer, &evidence, i)))
			return;
		all_seen |= failure->run == place->failed_run;
	}
	if (all_seen)
		writer->ledger->saved_run = place->failed_run;
}
