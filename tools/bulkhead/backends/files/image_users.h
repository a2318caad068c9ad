/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding those who use an image and take no lock on it. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* Whether the path leads to that file or block device. */
bool leads_to(const char *path, const struct stat *image);

/* `read_only` is how the cell would have the image. It may then share it with other readers. */
bool check_device_unclaimed(const char *path, dev_t device, bool read_only, struct error *error);
bool check_no_loop_device(const char *path, const struct stat *image, bool read_only,
			  struct error *error);
bool check_no_writer(const char *path, const struct stat *image, struct error *error);
