// SPDX-License-Identifier: BSD-2-Clause
#include "load/set.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "driver/descriptor_file.h"
#include "output/terminal.h"

static bool join_path(char path[PATH_MAX], const char *folder, const char *name,
		      struct error *error)
{
	size_t length = strlen(folder);

	return snprintf(path, PATH_MAX, "%s%s%s", folder,
			length && folder[length - 1] != '/' ? "/" : "", name) < PATH_MAX ||
	       fail(error, "%s: its path is too long; move the folder", name);
}

/* Skips the manifest's comments, and hidden files, which editors and other systems leave behind. */
static bool names_a_cell(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return name[0] != '.' && name[0] != '#' && suffix && strcmp(suffix, ".cell") == 0 &&
	       strcmp(name, SYSTEM_FILE) != 0;
}

static bool add_file_size(struct member *member, const char *path, struct error *error)
{
	struct stat status;

	if (!path[0])
		return true;
	if (stat(path, &status))
		return fail(error, "%s: cannot read it: %s; copy or build the whole folder again",
			    path, strerror(errno));
	member->image_size += (uint64_t)status.st_size;
	return true;
}

static bool check_descriptor(const struct set *set, const char *name, const char *path,
			     const struct file *file, struct error *error)
{
	struct digest listed = manifest_digest(&set->manifest, name), found;

	if (!listed.text[0])
		return true;
	found = digest_of(file->content);
	return digest_equal(&listed, &found) ||
	       fail(error,
		    "%s: it is not from the same build as " MANIFEST_FILE
		    ", which has another hash for it; copy or build the whole folder again",
		    path);
}

/* The manifest knows a file by the name that the descriptor's note gives it. */
static struct digest listed_digest(const struct set *set, const struct member *member,
				   uint32_t note_type)
{
	char name[PATH_MAX];

	copy_text(name, sizeof(name), descriptor_note(member->payload.cell, note_type));
	return manifest_digest(&set->manifest, name);
}

static bool starts_before(const struct member *one, const struct member *other)
{
	if (!descriptor_is_critical(one->payload.cell))
		return false;
	return !descriptor_is_critical(other->payload.cell) || one->image_size < other->image_size;
}

static bool add_member(struct set *set, const char *name, struct error *error)
{
	size_t place = set->count;
	struct member *member;

	if (place == ARRAY_SIZE(set->members))
		return fail(error,
			    "%s: it has more than %zu cells, which is the limit; remove some",
			    set->folder, ARRAY_SIZE(set->members));
	member = calloc(1, sizeof(*member));
	if (!member)
		return fail(error, "out of memory");
	set->members[set->count++] = member;
	if (!join_path(member->path, set->folder, name, error) ||
	    !payload_open(&member->payload, member->path, error) ||
	    !check_descriptor(set, name, member->path, &member->payload.descriptor, error) ||
	    !add_file_size(member, member->payload.image_path, error) ||
	    !add_file_size(member, member->payload.initrd_path, error))
		return false;
	member->listed_image = listed_digest(set, member, BULKHEAD_NOTE_IMAGE);
	member->listed_initrd = listed_digest(set, member, BULKHEAD_NOTE_INITRD);

	/* Insert it in the order of starting. */
	for (; place && starts_before(member, set->members[place - 1]); place--)
		set->members[place] = set->members[place - 1];
	set->members[place] = member;
	return true;
}

static int is_cell_entry(const struct dirent *entry)
{
	return names_a_cell(entry->d_name);
}

/* Adds every cell in the folder. With a manifest, it only warns of those that are not listed. */
static bool scan_folder(struct set *set, struct error *error)
{
	struct dirent **entries;
	int count = scandir(set->folder, &entries, is_cell_entry, alphasort);
	bool done = true;

	if (count < 0)
		return fail(error, "%s: cannot list it: %s; check its permissions", set->folder,
			    strerror(errno));
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!set->manifest.count)
			done = done && add_member(set, name, error);
		else if (!manifest_lists(&set->manifest, name))
			print_message("%s is not in " MANIFEST_FILE ", and is left out", name);
		free(entries[i]);
	}
	free(entries);
	return done;
}

static bool add_members(struct set *set, struct error *error)
{
	char path[PATH_MAX];

	if (!join_path(path, set->folder, MANIFEST_FILE, error))
		return false;
	if (access(path, F_OK) == 0 && !manifest_open(&set->manifest, path, error))
		return false;
	if (!check_descriptor(set, SYSTEM_FILE, set->system_path, &set->system_file, error) ||
	    !scan_folder(set, error))
		return false;
	for (size_t i = 0; i < set->manifest.count; i++) {
		const char *name = set->manifest.words[i];

		if (names_a_cell(name) && !add_member(set, name, error))
			return false;
	}
	return true;
}

static struct file_stamp stamp_of(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return (struct file_stamp){ 0 };
	return (struct file_stamp){ status.st_dev, status.st_ino, (uint64_t)status.st_mtim.tv_sec,
				    (uint64_t)status.st_mtim.tv_nsec };
}

bool set_check_unchanged(const struct set *set, struct error *error)
{
	const struct file_stamp now = stamp_of(set->system_path);

	return memcmp(&now, &set->system_stamp, sizeof(now)) == 0 ||
	       fail(error, "%s: it was replaced while it was being read; try again", set->folder);
}

bool set_open(struct set *set, const char *folder, struct error *error)
{
	struct stat status;

	memset(set, 0, sizeof(*set));
	set->folder = folder;
	if (stat(folder, &status) || !S_ISDIR(status.st_mode))
		return fail(
			error,
			"%s: there is no such folder; give the one that `bulkhead-config build -o` wrote",
			folder);
	if (!join_path(set->system_path, folder, SYSTEM_FILE, error))
		return false;
	set->system_stamp = stamp_of(set->system_path);
	set->system =
		descriptor_open(&set->system_file, set->system_path, BULKHEAD_KIND_SYSTEM, error);
	return set->system && add_members(set, error);
}

void set_close(struct set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		payload_free(&set->members[i]->payload);
		free(set->members[i]);
	}
	manifest_close(&set->manifest);
	file_close(&set->system_file);
}

static bool check_image(const char *path, const struct digest *listed, const struct digest *found,
			struct error *error)
{
	return !listed->text[0] || digest_equal(listed, found) ||
	       fail(error,
		    "%s: it is damaged or has been replaced, since " MANIFEST_FILE
		    " has another hash for it; copy or build the whole folder again, or, to run it "
		    "as it is, delete the line with that hash",
		    path);
}

static bool check_images(const struct member *member, struct error *error)
{
	const struct payload *payload = &member->payload;

	return check_image(payload->image_path, &member->listed_image, &member->image_digest,
			   error) &&
	       check_image(payload->initrd_path, &member->listed_initrd, &member->initrd_digest,
			   error);
}

bool member_hash(struct member *member, struct error *error)
{
	const char *image = member->payload.image_path, *initrd = member->payload.initrd_path;

	if (!image[0])
		return true;
	return digest_of_file(&member->image_digest, image, error) &&
	       (!initrd[0] || digest_of_file(&member->initrd_digest, initrd, error)) &&
	       check_images(member, error);
}

bool member_lay_out(struct member *member, struct error *error)
{
	struct payload *payload = &member->payload;

	if (!payload->image_path[0])
		return true;
	payload->copies_files = true;
	if (!payload_add_defaults(payload, error) || !payload_lay_out(payload, NULL, error))
		return false;
	member->image_digest = payload->provenance.image;
	member->initrd_digest = payload->provenance.initrd;
	return check_images(member, error);
}
