/* SPDX-License-Identifier: BSD-2-Clause */
/* The confined process of a virtio daemon, which serves the devices, and its messages. */
#pragma once

#include "virtio/daemon.h"

enum worker_news {
	WORKER_IS_READY,
	/* It is answered by files_send(), with the connection or with a negated errno. */
	WORKER_NEEDS_SOCKET,
	WORKER_HAS_PROBLEM, /* or has it no more, if the text is empty */
	WORKER_HAS_FAILED,
};

/* The parent must not trust it: a cell may have taken the worker over. */
struct worker_message {
	uint32_t news;
	uint32_t device;
	char text[MESSAGE_SIZE];
};

/* Serves until `stop` hangs up, or the cell is destroyed. `parent` is a socket of packets. */
_Noreturn void worker_run(const struct served_device *devices, unsigned int count, int parent,
			  int stop);
