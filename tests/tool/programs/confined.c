// SPDX-License-Identifier: BSD-2-Clause
/* Confines itself as a virtio daemon's worker does, and prints what becomes of some calls. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backends/confine.h"

#define TRY(call) printf("%s: %s\n", #call, (long)(call) == -1 ? strerrorname_np(errno) : "done")

int main(void)
{
	int given = open("/dev/zero", O_RDONLY), other = open("/dev/zero", O_RDONLY);
	char *const nothing[] = { NULL };
	struct error error;
	char byte;

	if (!confine(&given, 1, &error)) {
		puts(error.text);
		return 1;
	}
	TRY(read(given, &byte, 1));
	TRY(read(other, &byte, 1));
	TRY(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, given, 0));
	TRY(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, given, 0));
	TRY(open("/", O_RDONLY));
	TRY(socket(AF_UNIX, SOCK_STREAM, 0));
	TRY(ioctl(given, FIOCLEX));
	TRY(fcntl(given, F_GETLEASE));
	TRY(kill(1, 0));
	TRY(fork());
	TRY(execve("/none", (char *[]){ "none", NULL }, nothing));
	return 0;
}
