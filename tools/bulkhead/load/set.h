/* SPDX-License-Identifier: BSD-2-Clause */
/* A set: the system and its cells, as `bulkhead-config build` has written them into a folder. */
#pragma once

#include "load/manifest.h"
#include "load/payload.h"

#define SET_MAX_CELLS (BULKHEAD_MAX_CELLS - 1)

/* One cell of a set. */
struct member {
	char path[PATH_MAX];
	struct payload payload;
	uint64_t image_size; /* of its files, as they are stored */
	/* The hashes that the manifest gives those files, if it does. */
	struct digest listed_image, listed_initrd;
	/* The hashes that they have. Both are empty until the files have been read. */
	struct digest image_digest, initrd_digest;
};

struct file_stamp {
	uint64_t device, inode, seconds, nanoseconds;
};

struct set {
	const char *folder;
	char system_path[PATH_MAX];
	struct file system_file;
	struct file_stamp system_stamp;
	const struct bulkhead_header *system;
	struct manifest manifest;
	size_t count;
	/*
	 * In the order in which they start: the critical ones, smallest first, and then the rest.
	 */
	struct member *members[SET_MAX_CELLS];
};

/*
 * Reads the descriptors and checks them against the manifest, but reads no image. Call set_close()
 * whatever this returns.
 */
bool set_open(struct set *set, const char *folder, struct error *error);
void set_close(struct set *set);

/*
 * Fails if the folder has been built anew or switched since set_open(). Where the manifest has no
 * hashes, nothing else would show that what has been read is from two builds.
 */
bool set_check_unchanged(const struct set *set, struct error *error);

/* Hashes a member's images, if it has any, and refuses one that differs from the manifest's. */
bool member_hash(struct member *member, struct error *error);

/* Does the same, and also places them. */
bool member_lay_out(struct member *member, struct error *error);
