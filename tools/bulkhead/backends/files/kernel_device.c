// SPDX-License-Identifier: BSD-2-Clause
#include "backends/files/kernel_device.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "driver/module.h"

#define MAX_LIST_SIZE (16 * MIB)

static const struct {
	const char *node;
	const char *in_sysfs; /* the node may be there before the module, so as to load it */
	const char *module;
	const char *option;
} devices[] = {
	[KERNEL_TUN] = { "/dev/net/tun", "/sys/class/misc/tun", "tun", "CONFIG_TUN" },
	[KERNEL_VHOST_NET] = { "/dev/vhost-net", "/sys/class/misc/vhost-net", "vhost_net",
			       "CONFIG_VHOST_NET" },
	[KERNEL_VHOST_VSOCK] = { "/dev/vhost-vsock", "/sys/class/misc/vhost-vsock", "vhost_vsock",
				 "CONFIG_VHOST_VSOCK" },
};

static bool is_loaded(enum kernel_device device)
{
	return access(devices[device].in_sysfs, F_OK) == 0;
}

static bool is_installed(enum kernel_device device)
{
	char path[PATH_MAX], name[32];
	struct utsname kernel;
	struct error ignored;
	struct file list;
	bool found;

	uname(&kernel);
	snprintf(path, sizeof(path), "/lib/modules/%s/modules.dep", kernel.release);
	snprintf(name, sizeof(name), "%s.ko", devices[device].module);
	found = file_open(&list, path, MAX_LIST_SIZE, &ignored) &&
		memmem(list.content.data, list.content.size, name, strlen(name));
	file_close(&list);
	return found;
}

static bool refuse_absent(enum kernel_device device, struct error *error)
{
	return fail(error,
		    "this Linux has no %s; install the module %s, or build the kernel with %s",
		    devices[device].node, devices[device].module, devices[device].option);
}

bool kernel_device_check(enum kernel_device device, struct error *error)
{
	return is_loaded(device) || is_installed(device) || refuse_absent(device, error);
}

int kernel_device_reopen(enum kernel_device device, struct error *error)
{
	int fd = open(devices[device].node, O_RDWR | O_CLOEXEC);
	int cause = errno;

	if (fd < 0 && !is_loaded(device))
		refuse_absent(device, error);
	else if (fd < 0)
		fail(error, "%s cannot be opened: %s; run this as root, with devtmpfs on /dev",
		     devices[device].node, strerror(cause));
	errno = cause;
	return fd;
}

int kernel_device_open(enum kernel_device device, struct error *error)
{
	if (!is_loaded(device) && is_installed(device))
		modprobe(devices[device].module);
	return kernel_device_reopen(device, error);
}
