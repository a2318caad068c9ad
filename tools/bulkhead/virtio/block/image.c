// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/block/image.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PUNCH_HOLE (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE)
#define ZERO_RANGE (FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE)

bool image_open(struct image *image, int file, struct error *error)
{
	struct stat status;

	if (fstat(file, &status))
		return fail(error, "cannot examine its image: %s", strerror(errno));
	*image = (struct image){
		.file = file,
		.is_device = S_ISBLK(status.st_mode),
		.size = (uint64_t)status.st_size,
		.block_size = SECTOR_SIZE,
		.physical_block_size = SECTOR_SIZE,
	};
	if (image->is_device && (ioctl(file, BLKGETSIZE64, &image->size) ||
				 ioctl(file, BLKSSZGET, &image->block_size) ||
				 ioctl(file, BLKPBSZGET, &image->physical_block_size)))
		return fail(error, "cannot read its block device's size: %s", strerror(errno));
	return true;
}

bool image_read(const struct image *image, uint8_t *data, struct extent extent)
{
	for (uint64_t done = 0; done < extent.size;) {
		const uint64_t offset = extent.offset + done;
		const ssize_t got =
			pread(image->file, data + done, extent.size - done, (off_t)offset);

		if (got < 0 && errno != EINTR)
			return false;
		if (!got) {
			/* Past the padding of the last sector, this means that the file was cut short. */
			memset(data + done, 0, extent.size - done);
			errno = ENODATA;
			return offset >= image->size;
		}
		done += got > 0 ? (uint64_t)got : 0;
	}
	return true;
}

bool image_write(const struct image *image, const uint8_t *data, struct extent extent)
{
	for (uint64_t done = 0; done < extent.size;) {
		const ssize_t put = pwrite(image->file, data + done, extent.size - done,
					   (off_t)(extent.offset + done));

		if (!put)
			errno = ENOSPC;
		if (put <= 0 && errno != EINTR)
			return false;
		done += put > 0 ? (uint64_t)put : 0;
	}
	return true;
}

static bool allocate(const struct image *image, int mode, struct extent extent)
{
	while (fallocate(image->file, mode, (off_t)extent.offset, (off_t)extent.size)) {
		if (errno != EINTR)
			return false;
	}
	return true;
}

bool image_discard(const struct image *image, struct extent extent)
{
	const uint64_t start = align_up(extent.offset, image->block_size);
	const uint64_t end = (extent.offset + extent.size) / image->block_size * image->block_size;
	const uint64_t range[] = { start, end - start };
	bool discarded;

	if (start >= end)
		return true;
	if (image->is_device)
		discarded = !ioctl(image->file, BLKDISCARD, range);
	else
		discarded = allocate(image, PUNCH_HOLE, extent);
	/* A discard is only a hint. */
	return discarded || errno == EOPNOTSUPP;
}

static bool write_zeros(const struct image *image, struct extent extent)
{
	static uint8_t zeros[64 * KIB];

	for (uint64_t done = 0; done < extent.size; done += sizeof(zeros)) {
		const uint64_t size = min_u64(sizeof(zeros), extent.size - done);

		if (!image_write(image, zeros, (struct extent){ extent.offset + done, size }))
			return false;
	}
	return true;
}

/* Many file systems and devices lack one of the quick ways, or both, or want whole blocks. */
bool image_zero(const struct image *image, struct extent extent, bool may_unmap)
{
	return (may_unmap && allocate(image, PUNCH_HOLE, extent)) ||
	       allocate(image, ZERO_RANGE, extent) || write_zeros(image, extent);
}
