// SPDX-License-Identifier: BSD-2-Clause
#include "backends/files/image_users.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <mntent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"

bool leads_to(const char *path, const struct stat *image)
{
	struct stat status;

	if (stat(path, &status))
		return false;
	if (S_ISBLK(image->st_mode))
		return S_ISBLK(status.st_mode) && status.st_rdev == image->st_rdev;
	return status.st_dev == image->st_dev && status.st_ino == image->st_ino;
}

struct mounts {
	char first[PATH_MAX]; /* empty if there is none */
	bool any_writable;
};

static void find_mounts(dev_t device, struct mounts *mounts)
{
	const struct stat image = { .st_mode = S_IFBLK, .st_rdev = device };
	FILE *table = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;

	memset(mounts, 0, sizeof(*mounts));
	if (!table)
		return;
	while ((mount = getmntent(table))) {
		if (mount->mnt_fsname[0] != '/' || !leads_to(mount->mnt_fsname, &image))
			continue;
		if (!mounts->first[0])
			snprintf(mounts->first, sizeof(mounts->first), "%s", mount->mnt_dir);
		mounts->any_writable |= hasmntopt(mount, MNTOPT_RW) != NULL;
	}
	endmntent(table);
}

/* The kernel refuses O_EXCL if anything has claimed the device, a part of it, or its whole disk. */
bool check_device_unclaimed(const char *path, dev_t device, bool read_only, struct error *error)
{
	int fd = open(path, O_RDONLY | O_EXCL | O_CLOEXEC);
	struct mounts mounts;

	if (fd >= 0)
		close(fd);
	if (fd >= 0 || errno != EBUSY)
		return true;
	find_mounts(device, &mounts);
	if (!mounts.first[0])
		return fail(
			error,
			"%s, a partition of it or its whole disk is in use, by a mount, swap, a volume or a cell; see `lsblk`, and release it",
			path);
	return (read_only && !mounts.any_writable) ||
	       fail(error, "%s is mounted on %s; unmount it", path, mounts.first);
}

static bool read_attribute(const char *device, const char *name, char *text, size_t size)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", device, name);
	return file_read_text(path, text, size);
}

/* `device` is its folder in sysfs. */
static bool check_loop_device(const char *device, const char *path, const struct stat *image,
			      bool read_only, struct error *error)
{
	const char *name = strrchr(device, '/') + 1;
	unsigned int major = 0, minor = 0;
	struct mounts mounts = { "", false };
	char text[PATH_MAX];

	if (!read_attribute(device, "loop/backing_file", text, sizeof(text)) ||
	    !leads_to(text, image))
		return true;
	if (read_only && read_attribute(device, "ro", text, sizeof(text)) && text[0] == '1')
		return true;
	read_attribute(device, "dev", text, sizeof(text));
	if (sscanf(text, "%u:%u", &major, &minor) == 2)
		find_mounts(makedev(major, minor), &mounts);
	if (mounts.first[0])
		return fail(error, "%s is mounted on %s, through /dev/%s; unmount it", path,
			    mounts.first, name);
	return fail(error, "%s is attached to /dev/%s; unmount that, and run `losetup -d /dev/%s`",
		    path, name, name);
}

bool check_no_loop_device(const char *path, const struct stat *image, bool read_only,
			  struct error *error)
{
	glob_t devices = { 0 };
	bool is_free = true;

	glob("/sys/block/loop*", 0, NULL, &devices);
	for (size_t i = 0; is_free && i < devices.gl_pathc; i++)
		is_free = check_loop_device(devices.gl_pathv[i], path, image, read_only, error);
	globfree(&devices);
	return is_free;
}

/* A lease is granted only if nobody has the file open for writing, but may fail otherwise too. */
static bool may_have_writer(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool leased;

	if (fd < 0)
		return true;
	/* A writer that comes during the lease would otherwise end this process with SIGIO. */
	leased = fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
	close(fd);
	return !leased;
}

/* The mode of a link in /proc/PID/fd says how the file is open. */
static bool writes_to(const char *link, const struct stat *image)
{
	struct stat status;

	return lstat(link, &status) == 0 && status.st_mode & S_IWUSR && leads_to(link, image);
}

bool check_no_writer(const char *path, const struct stat *image, struct error *error)
{
	char attribute[32], name[32];
	glob_t links = { 0 };
	int writer = 0;

	if (!may_have_writer(path))
		return true;
	glob("/proc/[1-9]*/fd/*", GLOB_NOSORT, NULL, &links);
	for (size_t i = 0; !writer && i < links.gl_pathc; i++) {
		if (writes_to(links.gl_pathv[i], image))
			sscanf(links.gl_pathv[i], "/proc/%d", &writer);
	}
	globfree(&links);
	if (!writer)
		return true;
	snprintf(attribute, sizeof(attribute), "/proc/%d/comm", writer);
	file_read_text(attribute, name, sizeof(name));
	return fail(error, "%s is open for writing in process %d (%s); wait for that, or end it",
		    path, writer, name);
}
