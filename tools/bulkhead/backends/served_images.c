// SPDX-License-Identifier: BSD-2-Clause
#include "backends/served_images.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/files/image_users.h"
#include "daemon/state.h"

#define FOLDER RUN_FOLDER "/images"
#define ANY_READER 0644

/* A cell's file is a row of these. */
struct entry {
	struct stat image;
	char path[PATH_MAX];
};

struct path {
	char text[sizeof(FOLDER) + BULKHEAD_NAME_SIZE];
};

static struct path path_of(const char *cell)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), FOLDER "/%s", cell);
	return path;
}

static bool write_entries(FILE *file, const struct virtio_specs *specs, const int *images)
{
	for (unsigned int i = 0; i < specs->count; i++) {
		struct entry entry = { 0 };

		if (specs->list[i].backend != BULKHEAD_BACKEND_BLOCK)
			continue;
		snprintf(entry.path, sizeof(entry.path), "%s", specs->list[i].source);
		if (fstat(images[i], &entry.image) || fwrite(&entry, sizeof(entry), 1, file) != 1)
			return false;
	}
	return fchmod(fileno(file), ANY_READER) == 0;
}

bool served_images_record(const struct backends *backends, const int *images, struct error *error)
{
	struct path path = path_of(backends->cell);
	FILE *file;
	bool done;

	if (!make_run_folder(FOLDER, error))
		return false;
	file = fopen(path.text, "we");
	done = file && write_entries(file, &backends->specs, images);
	if (file && fclose(file))
		done = false;
	return done || fail(error, "%s: cannot write it: %s; make room in /run", path.text,
			    strerror(errno));
}

void served_images_forget(const char *cell)
{
	unlink(path_of(cell).text);
}

/* A user who may not search the image's folder cannot tell. */
static bool is_in_place(const struct entry *entry)
{
	return leads_to(entry->path, &entry->image) ||
	       (access(entry->path, F_OK) && errno == EACCES);
}

bool served_images_are_in_place(const char *cell, struct error *why)
{
	FILE *file = fopen(path_of(cell).text, "re");
	struct entry entry = { 0 };
	bool in_place = true;

	if (!file)
		return true;
	while (in_place && fread(&entry, sizeof(entry), 1, file) == 1)
		in_place = is_in_place(&entry);
	fclose(file);
	return in_place ||
	       fail(why,
		    "%s is no longer the file that it has as its disk; put that back, or run `bulkhead cell restart %s` to use the new one",
		    entry.path, cell);
}
