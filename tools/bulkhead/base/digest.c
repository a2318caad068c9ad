// SPDX-License-Identifier: BSD-2-Clause
#include "base/digest.h"

#include <errno.h>
#include <limits.h>
#include <sha2.h>
#include <stdio.h>

#include "base/sha256_arm.h"

#define CHUNK_SIZE (1024 * SHA256_BLOCK_LENGTH)

/* A cell waits for its image's hash. All that came before `data` must have been whole blocks. */
static void add(SHA2_CTX *context, const uint8_t *data, size_t size)
{
	size_t whole = size - size % SHA256_BLOCK_LENGTH;

	if (sha256_arm_blocks(context->state.st32, data, whole / SHA256_BLOCK_LENGTH))
		context->bitcount[0] += (uint64_t)whole * CHAR_BIT;
	else
		whole = 0;
	if (size > whole)
		SHA256Update(context, data + whole, size - whole);
}

struct digest digest_of(struct bytes content)
{
	struct digest digest;
	SHA2_CTX context;

	SHA256Init(&context);
	add(&context, content.data, content.size);
	SHA256End(&context, digest.text);
	return digest;
}

static bool add_stream(SHA2_CTX *context, FILE *stream)
{
	static uint8_t chunk[CHUNK_SIZE];
	size_t size;

	do {
		size = fread(chunk, 1, sizeof(chunk), stream);
		add(context, chunk, size);
	} while (size == sizeof(chunk));
	return !ferror(stream);
}

bool digest_of_file(struct digest *digest, const char *path, struct error *error)
{
	FILE *stream = fopen(path, "re");
	SHA2_CTX context;
	bool done;

	SHA256Init(&context);
	done = stream && add_stream(&context, stream);
	if (done)
		SHA256End(&context, digest->text);
	else
		fail(error, "%s: cannot read it: %s; check the path and its permissions", path,
		     strerror(errno));
	if (stream)
		fclose(stream);
	return done;
}
