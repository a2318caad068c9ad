// SPDX-License-Identifier: BSD-2-Clause
#include "backends/files/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"

/* For a back end that has just been started, or that ended with the cell that this replaces. */
#define PATIENCE_MS 2000
#define POLL_MS 20

static int connect_as(int type, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd, cause;

	if (strlen(path) >= sizeof(address.sun_path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	memcpy(address.sun_path, path, strlen(path));
	fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	cause = errno;
	close(fd);
	errno = cause;
	return -1;
}

/* Returns 0 or an errno. Linux answers the wrong type of socket in one way only if one is bound. */
static int probe(const char *path)
{
	struct stat status;
	int fd;

	if (stat(path, &status))
		return errno;
	if (!S_ISSOCK(status.st_mode))
		return ENOTSOCK;
	fd = connect_as(SOCK_DGRAM, path);
	if (fd < 0)
		return errno == EPROTOTYPE ? 0 : errno;
	close(fd);
	return EPROTOTYPE;
}

bool listener_check(const char *path, struct error *error)
{
	uint64_t deadline = now_ms() + PATIENCE_MS;
	int cause;

	while (((cause = probe(path)) == ENOENT || cause == ECONNREFUSED) && now_ms() < deadline)
		sleep_ms(POLL_MS);
	if (!cause)
		return true;
	return fail(
		error,
		"no back end listens on %s: %s; start it first, or correct `socket` in the system file",
		path, strerror(cause));
}

int listener_connect(const char *path)
{
	int fd = connect_as(SOCK_STREAM, path);

	if (fd >= 0)
		fcntl(fd, F_SETFL, 0);
	return fd;
}
