/* SPDX-License-Identifier: BSD-2-Clause */
/* The hashes by which images and descriptors are recognised. */
#pragma once

#include "base/error.h"

#define DIGEST_LENGTH 64

/* A SHA-256 as sha256sum prints it. An empty text means that there is none. */
struct digest {
	char text[DIGEST_LENGTH + 1];
};

/* What a cell is loaded from. Either hash may be empty. */
struct provenance {
	struct digest image, initrd;
	bool customized; /* more went into it: another file, a string, an address or a command line */
};

struct digest digest_of(struct bytes content);
bool digest_of_file(struct digest *digest, const char *path, struct error *error);

static inline bool digest_equal(const struct digest *one, const struct digest *other)
{
	return strcmp(one->text, other->text) == 0;
}

static inline bool provenance_equal(const struct provenance *one, const struct provenance *other)
{
	return digest_equal(&one->image, &other->image) &&
	       digest_equal(&one->initrd, &other->initrd) && one->customized == other->customized;
}
