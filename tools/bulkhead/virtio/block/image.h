/* SPDX-License-Identifier: BSD-2-Clause */
/* A disk's contents: a file or a block device. A call that fails leaves the cause in errno. */
#pragma once

#include "virtio/block/request.h"

struct image {
	int file;
	bool is_device;
	uint64_t size; /* a file may end within its last sector */
	uint32_t block_size, physical_block_size;
};

bool image_open(struct image *image, int file, struct error *error);

bool image_read(const struct image *image, uint8_t *data, struct extent extent);
bool image_write(const struct image *image, const uint8_t *data, struct extent extent);
bool image_discard(const struct image *image, struct extent extent);
bool image_zero(const struct image *image, struct extent extent, bool may_unmap);
