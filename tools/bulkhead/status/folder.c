// SPDX-License-Identifier: BSD-2-Clause
#include "status/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sha2.h>

#include "load/set.h"

/* Of a folder's entries, without reading any. */
struct stamp {
	struct digest digest;
	bool forbidden; /* this user may not read one of them */
};

/* What the folder held at the last look. */
static struct view {
	struct stamp stamp; /* empty if that does not cover all that was read */
	bool is_open; /* its descriptors have been read */
	struct error damage; /* empty if there is none */
	uint64_t checksum;
	size_t cell_count;
	struct goal_cell cells[SET_MAX_CELLS];
} view;

static void stamp_entry(SHA2_CTX *hash, int folder, const char *name, struct stamp *stamp)
{
	struct stat status;

	SHA256Update(hash, (const uint8_t *)name, strlen(name) + 1);
	if (fstatat(folder, name, &status, 0) || !S_ISREG(status.st_mode))
		return;
	/* Unlike the time of modification, that of the last change cannot be set back. */
	const uint64_t facts[] = { status.st_dev, status.st_ino, (uint64_t)status.st_size,
				   (uint64_t)status.st_ctim.tv_sec,
				   (uint64_t)status.st_ctim.tv_nsec };

	SHA256Update(hash, (const uint8_t *)facts, sizeof(facts));
	stamp->forbidden |= faccessat(folder, name, R_OK, AT_EACCESS) != 0;
}

static bool take_stamp(struct stamp *stamp, const char *path)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;
	SHA2_CTX hash;

	if (!folder)
		return false;
	stamp->forbidden = false;
	SHA256Init(&hash);
	while ((entry = readdir(folder)))
		stamp_entry(&hash, dirfd(folder), entry->d_name, stamp);
	SHA256End(&hash, stamp->digest.text);
	closedir(folder);
	return true;
}

/* Reading a pipe would wait, and would take the image from whoever else wants it. */
static bool check_regular(const char *path, struct error *error)
{
	struct stat status;

	return !path[0] || (stat(path, &status) == 0 && S_ISREG(status.st_mode)) ||
	       fail(error, "%s: it is no regular file; copy or build the whole folder again", path);
}

static bool lies_beside_descriptor(const struct member *member, uint32_t note_type)
{
	struct bytes path = descriptor_note(member->payload.cell, note_type);

	return !path.size || !memchr(path.data, '/', path.size);
}

static void view_member(struct member *member)
{
	const struct payload *payload = &member->payload;
	struct goal_cell *cell = &view.cells[view.cell_count++];
	struct error error;

	if ((!check_regular(payload->image_path, &error) ||
	     !check_regular(payload->initrd_path, &error) || !member_hash(member, &error)) &&
	    !view.damage.text[0])
		view.damage = error;
	memcpy(cell->name, payload->cell->name, sizeof(cell->name));
	cell->checksum = descriptor_checksum(payload->cell);
	cell->has_image = payload->image_path[0];
	cell->provenance.image = member->image_digest;
	cell->provenance.initrd = member->initrd_digest;
	if (!lies_beside_descriptor(member, BULKHEAD_NOTE_IMAGE) ||
	    !lies_beside_descriptor(member, BULKHEAD_NOTE_INITRD))
		view.stamp.digest.text[0] = '\0';
}

static void view_folder(const char *path, const struct stamp *stamp)
{
	struct set set;

	memset(&view, 0, sizeof(view));
	view.stamp = *stamp;
	view.is_open = set_open(&set, path, &view.damage);
	if (view.is_open)
		view.checksum = descriptor_checksum(set.system);
	for (size_t i = 0; view.is_open && i < set.count; i++)
		view_member(set.members[i]);
	set_close(&set);
}

void folder_consult(struct overview *overview)
{
	struct goal *goal = &overview->goal;
	struct stamp stamp;

	/* An `up` in an initramfs, for one, leaves no folder behind. */
	if (!take_stamp(&stamp, goal->folder)) {
		overview_add(
			overview, WARNING, "folder", NULL,
			"%s cannot be read (%s), so the cells are compared with what it held at `up`",
			goal->folder, strerror(errno));
		return;
	}
	if (!digest_equal(&stamp.digest, &view.stamp.digest))
		view_folder(goal->folder, &stamp);
	if (view.damage.text[0] && stamp.forbidden) {
		overview_add(
			overview, WARNING, "folder", NULL,
			"%s has files that this user may not read, so the cells are compared with what it held at `up`",
			goal->folder);
		return;
	}
	if (view.damage.text[0])
		overview_add(overview, PROBLEM, "folder", NULL, "%s", view.damage.text);
	if (!view.is_open)
		return;
	goal->checksum = view.checksum;
	goal->cell_count = view.cell_count;
	memcpy(goal->cells, view.cells, sizeof(view.cells));
}
