// SPDX-License-Identifier: BSD-2-Clause
#include "backends/files/tap.h"

#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/if_tun.h>

#include "backends/files/kernel_device.h"
#include "base/file.h"
#include "base/parse.h"

/* Returns 0 if the interface has no such attribute, or does not exist. */
static uint64_t attribute(const char *name, const char *file)
{
	char path[64], text[32];
	uint64_t number;

	snprintf(path, sizeof(path), "/sys/class/net/%s/%s", name, file);
	return file_read_text(path, text, sizeof(text)) && parse_number(text, &number) ? number : 0;
}

static bool exists(const char *name)
{
	return attribute(name, "ifindex");
}

bool tap_check(const char *name, struct error *error)
{
	uint64_t flags = attribute(name, "tun_flags");

	if (!exists(name))
		return kernel_device_check(KERNEL_TUN, error);
	if (!(flags & IFF_TAP))
		return fail(
			error,
			"the interface %s is not a tap; choose another name in `tap`, and bridge the two",
			name);
	if (flags & IFF_MULTI_QUEUE)
		return fail(error,
			    "the tap %s has several queues; make it again without multi_queue",
			    name);
	return true;
}

static bool refuse_taken(const char *name, struct error *error)
{
	return fail(
		error,
		"the tap %s is in use by another program; end that, or choose another name in `tap`",
		name);
}

/* Only while it is attached does a tap have a carrier, or one that is not persistent exist. */
bool tap_check_free(const char *name, struct error *error)
{
	if (exists(name) &&
	    (attribute(name, "carrier") || !(attribute(name, "tun_flags") & IFF_PERSIST)))
		return refuse_taken(name, error);
	return true;
}

static bool bring_up(struct ifreq request)
{
	int control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool done = control >= 0 && ioctl(control, SIOCGIFFLAGS, &request) == 0;

	request.ifr_flags |= IFF_UP;
	done = done && ioctl(control, SIOCSIFFLAGS, &request) == 0;
	if (control >= 0)
		close(control);
	return done;
}

int tap_claim(const char *name, struct error *error)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	int fd = tap_check(name, error) ? kernel_device_open(KERNEL_TUN, error) : -1;
	bool is_new = !exists(name);

	if (fd < 0)
		return -1;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (ioctl(fd, TUNSETIFF, &request) == 0 && (!is_new || bring_up(request)))
		return fd;
	if (errno == EBUSY)
		refuse_taken(name, error);
	else
		fail(error, "the tap %s cannot be set up: %s; check its name, and run this as root",
		     name, strerror(errno));
	close(fd);
	return -1;
}
