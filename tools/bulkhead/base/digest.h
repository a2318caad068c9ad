/* SPDX-License-Identifier: BSD-2-Clause */
/* The hashes by which images and descriptors are recognised. */
#pragma once

#include "base/error.h"

#define DIGEST_LENGTH 64

/* A SHA-256 as sha256sum prints it. An empty text means that there is none. */
struct digest {
	char text[DIGEST_LENGTH + 1];
};

struct digest digest_of(struct bytes content);
bool digest_of_file(struct digest *digest, const char *path, struct error *error);

static inline bool digest_equal(const struct digest *one, const struct digest *other)
{
	return strcmp(one->text, other->text) == 0;
}
