/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Open files that outlive a daemon's service. They wait in a socket's queue, so each service gets
 * the very same files, with their locks, whatever has happened to their paths.
 */
#pragma once

#include "base/util.h"

#define STORE_MAX_FILES 64

struct stored_files {
	size_t count;
	int fds[STORE_MAX_FILES]; /* a negative one is passed on as it is */
};

/* Returns the socket, or -1 with errno set. The caller's own files stay open. */
int store_create(const struct stored_files *files);
/* Gives new descriptors for the files, which stay in the store. */
bool store_read(int store, struct stored_files *files);
void stored_files_close(struct stored_files *files);

/* For any socket of packets whose sender is trusted. `flags` are recvmsg()'s. */
bool files_send(int socket, const struct stored_files *files);
bool files_receive(int socket, struct stored_files *files, int flags);
