// SPDX-License-Identifier: BSD-2-Clause
#include "daemon/store.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(STORE_MAX_FILES * sizeof(int))];
};

/* The message's data is the list itself, which tells the reader where the gaps are. */
bool files_send(int socket, const struct stored_files *files)
{
	struct iovec data = { (void *)files, sizeof(*files) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
	union rights rights = { 0 };
	size_t size = 0;

	for (size_t i = 0; i < files->count; i++) {
		if (files->fds[i] < 0)
			continue;
		memcpy(rights.space + CMSG_LEN(size), &files->fds[i], sizeof(int));
		size += sizeof(int);
	}
	if (size) {
		rights.header.cmsg_len = CMSG_LEN(size);
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		message.msg_control = &rights;
		message.msg_controllen = CMSG_SPACE(size);
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL) == sizeof(*files);
}

int store_create(const struct stored_files *files)
{
	int ends[2], cause;
	bool sent;

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	sent = files_send(ends[0], files);
	cause = errno;
	close(ends[0]);
	if (sent)
		return ends[1];
	close(ends[1]);
	errno = cause;
	return -1;
}

bool files_receive(int socket, struct stored_files *files, int flags)
{
	struct iovec data = { files, sizeof(*files) };
	union rights rights;
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	size_t offset = 0;

	if (recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC) != sizeof(*files))
		return false;
	if (message.msg_flags & MSG_CTRUNC) {
		errno = EMFILE;
		return false;
	}
	for (size_t i = 0; i < files->count; i++) {
		if (files->fds[i] < 0)
			continue;
		memcpy(&files->fds[i], rights.space + CMSG_LEN(offset), sizeof(int));
		offset += sizeof(int);
	}
	return true;
}

bool store_read(int store, struct stored_files *files)
{
	return files_receive(store, files, MSG_PEEK | MSG_DONTWAIT);
}

void stored_files_close(struct stored_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		if (files->fds[i] >= 0)
			close(files->fds[i]);
	}
	files->count = 0;
}
