/* SPDX-License-Identifier: BSD-2-Clause */
/* A disk's image, which is a file or a block device. Whoever writes it must have it alone. */
#pragma once

#include "base/error.h"

/* Whether it could be a disk, whoever uses it now. */
bool image_check(const char *path, bool read_only, struct error *error);
bool image_check_free(const char *path, bool read_only, struct error *error);
/* Makes both checks, and locks it for as long as the result is open. Returns -1 on failure. */
int image_claim(const char *path, bool read_only, struct error *error);

/* Whether two paths lead to one file, device or socket. */
bool same_file(const char *one, const char *other);
