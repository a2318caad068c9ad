// SPDX-License-Identifier: BSD-2-Clause
#include "driver/module.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bulkhead/kernels.h>
#include <bulkhead/link.h>

#include "base/file.h"
#include "driver/driver.h"
#include "driver/lock.h"

#define NAME "bulkhead"
#define LINK_NAME "bulkhead-link"
/* The kernel has an underscore for each dash. */
#define LINK_KERNEL_NAME "bulkhead_link"

static const char *path_in(const char *folder, const char *module)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s.ko", folder, module);
	return path;
}

bool module_is_in(const char *folder)
{
	return access(path_in(folder, NAME), F_OK) == 0;
}

bool module_is_ready(void)
{
	char state[32];

	if (!driver_loaded())
		return false;
	/* A driver that is built into the kernel has no such file. */
	if (!file_read_text("/sys/module/" NAME "/initstate", state, sizeof(state)))
		return true;
	return strcmp(state, "live") == 0;
}

/* DKMS builds no module for a kernel that is not supported. If so, that replaces the error. */
static void blame_unsupported_kernel(struct error *error)
{
	unsigned int major, minor, release;
	char text[128];

	if (!file_read_text("/proc/sys/kernel/osrelease", text, sizeof(text)) ||
	    sscanf(text, "%3u.%2u", &major, &minor) != 2)
		return;
	release = 100 * major + minor;
	if (release < BULKHEAD_OLDEST_LINUX)
		fail(error,
		     "there is no module for Linux %u.%u, which is too old: Bulkhead needs %u.%u; boot a newer kernel",
		     major, minor, BULKHEAD_OLDEST_LINUX / 100, BULKHEAD_OLDEST_LINUX % 100);
	if (release > BULKHEAD_NEWEST_LINUX)
		fail(error,
		     "there is no module for Linux %u.%u, which is too new: this Bulkhead supports up to %u.%u; boot an older kernel, or update Bulkhead",
		     major, minor, BULKHEAD_NEWEST_LINUX / 100, BULKHEAD_NEWEST_LINUX % 100);
}

static bool insert(const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool done = fd >= 0 && (syscall(SYS_finit_module, fd, "", 0) == 0 || errno == EEXIST);
	bool is_for_another_kernel = !done && errno == ENOEXEC;

	if (!done)
		fail(error, "%s: cannot load it: %s; %s", path, strerror(errno),
		     errno == EPERM ? "run this as root, and see `dmesg`" :
				      "see `dmesg`, and build it for this kernel");
	if (is_for_another_kernel)
		blame_unsupported_kernel(error);
	if (fd >= 0)
		close(fd);
	return done;
}

void modprobe(const char *module)
{
	static char program[] = "modprobe";
	char *const words[] = { program, (char *)module, NULL };
	pid_t child;

	/* The first process of an initramfs has no PATH. */
	if (posix_spawnp(&child, program, NULL, NULL, words, environ) == 0 ||
	    posix_spawn(&child, "/sbin/modprobe", NULL, NULL, words, environ) == 0)
		waitpid(child, NULL, 0);
}

bool module_load(const char *folder, struct error *error)
{
	if (access("/sys/kernel", F_OK) != 0)
		return fail(error, "/sys is empty; mount sysfs there, and devtmpfs on /dev");
	if (module_is_in(folder))
		return insert(path_in(folder, NAME), error);
	modprobe(NAME);
	if (driver_loaded())
		return true;
	fail(error, "modprobe could not load the module; install it, or copy it to %s",
	     path_in(folder, NAME));
	blame_unsupported_kernel(error);
	return false;
}

void module_unload(void)
{
	driver_close();
	system_unlock();
	syscall(SYS_delete_module, NAME, O_NONBLOCK);
}

bool link_module_is_loaded(void)
{
	return access(BULKHEAD_LINK_SYSFS_PATH, F_OK) == 0;
}

bool link_module_load(const char *folder, struct error *error)
{
	const char *path = path_in(folder, LINK_NAME);

	if (access(path, F_OK) == 0)
		return insert(path, error);
	modprobe(LINK_NAME);
	return link_module_is_loaded() ||
	       fail(error, "modprobe could not load " LINK_NAME "; install it, or copy it to %s",
		    path);
}

void link_module_unload(void)
{
	syscall(SYS_delete_module, LINK_KERNEL_NAME, O_NONBLOCK);
}
