// SPDX-License-Identifier: BSD-2-Clause
/*
 * daemon SOCKET DEVICE...: the virtio daemon, until its standard input ends. Each DEVICE is
 * "KIND PORT FILE READ_ONLY DEVICE_ID BACK_END", with numbers but for the path of a back end.
 * With "vhost-net" for that path, FILE stands for both the tap and /dev/vhost-net.
 *
 * Its ioctls go to SOCKET, where tests/virtio/hypervisor.py plays the driver. So does word of each
 * write and sync, which lets a test hold one up or fail it. With CLOCK set, time stands still or
 * races, so that the test decides whether requests count as quick.
 */
#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include <bulkhead/virtio_backend.h>
#include <linux/if_tun.h>
#include <linux/vhost.h>

#include "virtio/daemon.h"

enum announcement {
	WRITE = 1,
	SYNC = 2,
};

struct message {
	uint32_t request;
	int32_t number; /* the file, and in the reply an errno */
	uint8_t argument[1024];
};

int __wrap_ioctl(int file, unsigned long request, void *argument);
ssize_t __wrap_pwrite(int file, const void *data, size_t size, off_t offset);
ssize_t __real_pwrite(int file, const void *data, size_t size, off_t offset);
int __wrap_fdatasync(int file);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);
int __real_clock_gettime(clockid_t clock, struct timespec *now);

static const char *driver_path;
static char back_ends[BULKHEAD_MAX_VIRTIO_DEVICES][100];

static int connect_to(const char *path, int type)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int file = socket(AF_UNIX, type, 0);

	assert(strlen(path) < sizeof(address.sun_path));
	strcpy(address.sun_path, path);
	if (!connect(file, (struct sockaddr *)&address, sizeof(address)))
		return file;
	close(file);
	return -1;
}

static int ask(uint32_t request, int file, void *argument, size_t size)
{
	static _Thread_local int driver = -1;
	struct message message = { request, file, { 0 } };
	struct iovec part = { &message, offsetof(struct message, argument) + size };
	struct msghdr header = { .msg_iov = &part, .msg_iovlen = 1 };
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(2 * sizeof(int))];
	ssize_t got;

	if (driver < 0)
		driver = connect_to(driver_path, SOCK_SEQPACKET);
	if (size)
		memcpy(message.argument, argument, size);
	if (request == BULKHEAD_VIRTIO_IOCTL_ATTACH || request == VHOST_SET_VRING_ERR) {
		/* The one passes two files, and the other a ring's index and a file. */
		const size_t skip = request == VHOST_SET_VRING_ERR ? sizeof(int) : 0;

		header.msg_control = control;
		header.msg_controllen = sizeof(control);
		*CMSG_FIRSTHDR(&header) =
			(struct cmsghdr){ CMSG_LEN(size - skip), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(CMSG_FIRSTHDR(&header)), message.argument + skip, size - skip);
	}
	sendmsg(driver, &header, 0);
	got = read(driver, &message, sizeof(message)) - (ssize_t)offsetof(struct message, argument);
	assert(got >= 0);
	if (got)
		memcpy(argument, message.argument, (size_t)got);
	errno = message.number;
	return errno ? -1 : 0;
}

int __wrap_ioctl(int file, unsigned long request, void *argument)
{
	return ask((uint32_t)request, file, request == TUNSETOFFLOAD ? &argument : argument,
		   _IOC_SIZE(request));
}

ssize_t __wrap_pwrite(int file, const void *data, size_t size, off_t offset)
{
	if (ask(WRITE, file, &offset, sizeof(offset)))
		return -1;
	return __real_pwrite(file, data, size, offset);
}

int __wrap_fdatasync(int file)
{
	return ask(SYNC, file, &file, 0);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	static _Thread_local time_t seconds;
	const char *pace = getenv("CLOCK");

	if (!pace)
		return __real_clock_gettime(clock, now);
	*now = (struct timespec){ .tv_sec = seconds += !strcmp(pace, "races") };
	return 0;
}

static int connect_back_end(unsigned int device)
{
	return connect_to(back_ends[device], SOCK_STREAM);
}

static void report(unsigned int device, const char *problem)
{
	dprintf(STDOUT_FILENO, "%u %s\n", device, problem);
}

static void ready(void)
{
	dprintf(STDOUT_FILENO, "ready\n");
}

int main(int argc, char **argv)
{
	struct served_device devices[BULKHEAD_MAX_VIRTIO_DEVICES];
	const struct daemon_setup setup = {
		.devices = devices,
		.device_count = (unsigned int)argc - 2,
		.hooks = { connect_back_end, report, ready },
		.stop = STDIN_FILENO,
	};
	struct error error;

	signal(SIGPIPE, SIG_IGN);
	driver_path = argv[1];
	for (unsigned int index = 0; index < setup.device_count; index++) {
		struct served_device *device = &devices[index];
		int kind, read_only;

		*device = (struct served_device){
			.vhost = -1, .id = "serial-7", .mac = { 2, 0, 0, 0, 0, 7 }, .tag = "share"
		};
		sscanf(argv[2 + index], "%d %d %d %d %u %99s", &kind, &device->port, &device->file,
		       &read_only, &device->device_id, back_ends[index]);
		device->kind = (enum served_kind)kind;
		device->read_only = read_only;
		if (!strcmp(back_ends[index], "vhost-net"))
			device->vhost = device->file;
	}
	if (daemon_serve(&setup, &error))
		return 0;
	dprintf(STDOUT_FILENO, "failed: %s\n", error.text);
	return 2;
}
