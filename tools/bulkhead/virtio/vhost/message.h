/* SPDX-License-Identifier: BSD-2-Clause */
/* The messages of the vhost-user protocol. */
#pragma once

#include "base/error.h"

enum user_request {
	USER_GET_FEATURES = 1,
	USER_SET_FEATURES = 2,
	USER_SET_OWNER = 3,
	USER_SET_MEM_TABLE = 5,
	USER_SET_VRING_NUM = 8,
	USER_SET_VRING_ADDR = 9,
	USER_SET_VRING_BASE = 10,
	USER_GET_VRING_BASE = 11,
	USER_SET_VRING_KICK = 12,
	USER_SET_VRING_CALL = 13,
	USER_GET_PROTOCOL_FEATURES = 15,
	USER_SET_PROTOCOL_FEATURES = 16,
	USER_SET_VRING_ENABLE = 18,
	USER_GET_CONFIG = 24,
	USER_RESET_DEVICE = 34,
};

/*
 * After its first failure a conversation does nothing more, and `error` has the cause. So a series
 * of messages needs one check, at its end.
 */
struct conversation {
	int socket;
	int stop; /* waiting ends when this file becomes readable */
	struct error *error;
	bool failed;
};

/* `file` goes with it, unless that is -1. */
void message_send(struct conversation *conversation, enum user_request request, const void *payload,
		  size_t size, int file);
/* Receives the reply to that request, which must have exactly `size` bytes. */
void message_receive(struct conversation *conversation, enum user_request request, void *payload,
		     size_t size);
