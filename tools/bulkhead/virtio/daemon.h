/* SPDX-License-Identifier: BSD-2-Clause */
/* The daemon that serves one cell's virtio devices. It opens no file: it is given them all. */
#pragma once

#include "base/error.h"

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
	 * Vsock: /dev/vhost-vsock. Net: /dev/vhost-net, or -1 to move packets without it.
	 * The kernel ties these to one process, so each daemon needs them opened anew.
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
	 * Returns a socket that is connected to a vhost-user device's back end, or -1. It is called
	 * at the start, and now and then while the back end is away. Nobody else may keep the socket
	 * open, since a back end takes one connection at a time.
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

/*
 * Serves until it is told to stop or the cell is destroyed, then finishes the writes that it has
 * begun and syncs the images. It fails, before `ready`, if a device cannot be set up.
 *
 * The daemon before it must have been reaped, so that none of that one's writes is still under way.
 * SIGPIPE and SIGXFSZ must be ignored.
 */
bool daemon_serve(const struct daemon_setup *setup, struct error *error);
