/* SPDX-License-Identifier: BSD-2-Clause */
/* What a daemon is given: the devices of one cell, with their files already open. */
#pragma once

#include "base/util.h"

#define SERVED_ID_SIZE 20
#define SERVED_MAC_SIZE 6
#define SERVED_TAG_SIZE 36

enum served_kind {
	SERVED_BLOCK,
	SERVED_NET,
	SERVED_RNG,
	SERVED_VSOCK,
	SERVED_VHOST_USER,
};

/* A file that a kind has no use for is -1. */
struct served_device {
	enum served_kind kind;
	/* The driver's file for this device. */
	int port;
	/*
	 * Block: the image. Net: the tap, attached with IFF_TAP | IFF_NO_PI | IFF_VNET_HDR.
	 * Both may outlive a daemon, and be given to the next.
	 */
	int file;
	/*
	 * Net: /dev/vhost-net, or -1 to move packets without it. The kernel ties it to one process,
	 * so each daemon needs it opened anew.
	 */
	int vhost;

	bool read_only; /* block */
	char id[SERVED_ID_SIZE + 1]; /* block: the serial number */
	uint8_t mac[SERVED_MAC_SIZE]; /* net, also over vhost-user */
	uint64_t cid; /* vsock */
	uint32_t device_id; /* vhost-user: one of <linux/virtio_ids.h> */
	char tag[SERVED_TAG_SIZE + 1]; /* vhost-user: a file system's */
};

/* What the daemon asks of whoever started it. Any of its threads may call these, at once. */
struct daemon_hooks {
	/*
	 * Returns a socket that is connected to a vhost-user device's back end, or for vsock a newly
	 * opened /dev/vhost-vsock; or -1, with errno. It is called again whenever the daemon has
	 * closed the last one. Nobody else may keep a copy: a back end serves one at a time.
	 */
	int (*connect)(unsigned int device);
	/* Says what is wrong with a device. An empty text says that it works again. */
	void (*report)(unsigned int device, const char *problem);
	/* Called once, when every device has its features and configuration, and the cell may start. */
	void (*ready)(void);
};

struct daemon_setup {
	const struct served_device *devices;
	unsigned int device_count;
	struct daemon_hooks hooks;
	/* The daemon ends when this file becomes readable or hangs up. It is never read. */
	int stop;
};
