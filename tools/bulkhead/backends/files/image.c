// SPDX-License-Identifier: BSD-2-Clause
#include "backends/files/image.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <linux/fs.h>

#include "backends/files/image_users.h"
#include "base/file.h"
#include "output/terminal.h"

#define SECTOR_SIZE 512
#define QCOW_MAGIC "QFI\xfb"
#define QCOW_REMEDY "use `qemu-img convert -O raw`, or serve it with qemu-storage-daemon"

/*
 * QEMU's image locking, so that it and a cell keep each other out. A shared lock on one of these
 * bytes says what its holder does, or what it forbids others to do.
 */
enum lock_byte {
	READS = 100,
	WRITES = 101,
	FORBIDS_READING = 200,
	FORBIDS_WRITING = 201,
	FORBIDS_RESIZING = 203,
};

static struct flock lock_on(enum lock_byte byte, short type)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };
}

static bool another_holds(int fd, enum lock_byte byte)
{
	struct flock lock = lock_on(byte, F_WRLCK);

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool hold(int fd, enum lock_byte byte)
{
	struct flock lock = lock_on(byte, F_RDLCK);

	return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

static bool refuse_locked(const char *path, struct error *error)
{
	return fail(
		error,
		"%s is locked by another cell, a QEMU or a like program; end that, or give this cell a copy",
		path);
}

static bool check_locks(int fd, const char *path, bool read_only, struct error *error)
{
	if (another_holds(fd, WRITES) || another_holds(fd, FORBIDS_READING) ||
	    (!read_only && another_holds(fd, FORBIDS_WRITING)))
		return refuse_locked(path, error);
	return true;
}

/* Locks are taken before the others' are tested, so of two that race, at most one succeeds. */
static bool take_locks(int fd, const char *path, bool read_only, struct error *error)
{
	if (hold(fd, READS) && hold(fd, FORBIDS_WRITING) && hold(fd, FORBIDS_RESIZING) &&
	    (read_only || hold(fd, WRITES)))
		return check_locks(fd, path, read_only, error);
	if (errno == EAGAIN || errno == EACCES)
		return refuse_locked(path, error);
	return fail(error, "%s cannot be locked: %s; put it on a file system that has locks", path,
		    strerror(errno));
}

static bool refuse_unopened(const char *path, struct error *error)
{
	const char *remedy = "check the path and its permissions";

	if (errno == ENOENT)
		remedy = "make it, or correct `path` in the system file";
	if (errno == EROFS)
		remedy = "make it writable, or add read_only = true";
	return fail(error, "%s cannot be opened: %s; %s", path, strerror(errno), remedy);
}

/* A guest can write these bytes, so they alone must not keep any cell from starting. */
static bool has_qcow_magic(int fd)
{
	char start[sizeof(QCOW_MAGIC)] = "";

	return pread(fd, start, sizeof(start) - 1, 0) > 0 && strcmp(start, QCOW_MAGIC) == 0;
}

static bool has_qcow_name(const char *path)
{
	char real[PATH_MAX];
	const char *suffix = realpath(path, real) ? strrchr(real, '.') : NULL;

	return suffix && strcmp(suffix, ".qcow2") == 0;
}

static bool check_content(int fd, const char *path, bool read_only, struct error *error)
{
	char start[SECTOR_SIZE];
	ssize_t count = read(fd, start, sizeof(start));
	int is_protected = 0;

	if (count < 0)
		return fail(error, "%s cannot be read: %s; see `dmesg`", path, strerror(errno));
	if (count < SECTOR_SIZE)
		return fail(error,
			    "%s is smaller than a sector; give it a size, as with `truncate -s 1G`",
			    path);
	if (has_qcow_magic(fd) && has_qcow_name(path))
		return fail(error, "%s is a qcow2 image, and a disk must be raw; " QCOW_REMEDY,
			    path);
	if (!read_only && ioctl(fd, BLKROGET, &is_protected) == 0 && is_protected) {
		errno = EROFS;
		return refuse_unopened(path, error);
	}
	return true;
}

bool image_check(const char *path, bool read_only, struct error *error)
{
	struct stat status;
	bool good;
	int fd;

	if (stat(path, &status))
		return refuse_unopened(path, error);
	if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
		return fail(
			error,
			"%s is neither a file nor a block device; correct `path` in the system file",
			path);
	if (!read_only && access(path, W_OK))
		return refuse_unopened(path, error);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return refuse_unopened(path, error);
	good = check_content(fd, path, read_only, error);
	close(fd);
	return good;
}

static bool check_path_unlocked(const char *path, bool read_only, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_free = fd < 0 || check_locks(fd, path, read_only, error);

	if (fd >= 0)
		close(fd);
	return is_free;
}

/* A loop device is another way to its file. */
static bool check_backing_file(dev_t device, bool read_only, struct error *error)
{
	char attribute[64], path[PATH_MAX];

	snprintf(attribute, sizeof(attribute), "/sys/dev/block/%u:%u/loop/backing_file",
		 major(device), minor(device));
	return !file_read_text(attribute, path, sizeof(path)) ||
	       check_path_unlocked(path, read_only, error);
}

bool image_check_free(const char *path, bool read_only, struct error *error)
{
	struct stat status;

	if (stat(path, &status))
		return refuse_unopened(path, error);
	if (!check_path_unlocked(path, read_only, error))
		return false;
	if (S_ISBLK(status.st_mode))
		return check_device_unclaimed(path, status.st_rdev, read_only, error) &&
		       check_backing_file(status.st_rdev, read_only, error);
	return check_no_loop_device(path, &status, read_only, error) &&
	       check_no_writer(path, &status, error);
}

/* O_EXCL keeps a block device from being mounted, and means nothing for a file. */
int image_claim(const char *path, bool read_only, struct error *error)
{
	int fd;

	if (!image_check(path, read_only, error) || !image_check_free(path, read_only, error))
		return -1;
	fd = open(path, (read_only ? O_RDONLY : O_RDWR | O_EXCL) | O_CLOEXEC);
	if (fd < 0) {
		refuse_unopened(path, error);
		return -1;
	}
	if (has_qcow_magic(fd))
		print_message(
			"%s starts as a qcow2 image does, but is served as raw; if it is one, " QCOW_REMEDY,
			path);
	if (take_locks(fd, path, read_only, error))
		return fd;
	close(fd);
	return -1;
}

bool same_file(const char *one, const char *other)
{
	struct stat status;

	return stat(one, &status) == 0 && leads_to(other, &status);
}
