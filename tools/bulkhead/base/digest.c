// SPDX-License-Identifier: BSD-2-Clause
#include "base/digest.h"

#include <errno.h>
#include <sha2.h>

struct digest digest_of(struct bytes content)
{
	struct digest digest;

	SHA256Data(content.data, content.size, digest.text);
	return digest;
}

bool digest_of_file(struct digest *digest, const char *path, struct error *error)
{
	return SHA256File(path, digest->text) ||
	       fail(error, "%s: cannot read it: %s; check the path and its permissions", path,
		    strerror(errno));
}
