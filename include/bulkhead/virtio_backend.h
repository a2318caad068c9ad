/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a virtio back end in Linux works with: the note that says what it is to serve, and the file
 * through which it does. virtio.h explains the calls that the file passes on.
 */
#ifndef BULKHEAD_VIRTIO_BACKEND_H
#define BULKHEAD_VIRTIO_BACKEND_H

#include <bulkhead/ioctl.h>
#include <bulkhead/virtio.h>

enum bulkhead_virtio_note_type {
	/* Cell, one for each VIRTIO record and in their order: a struct bulkhead_virtio_note. */
	BULKHEAD_NOTE_VIRTIO = 15,
};

/* The comments say what the note's `source` is. */
enum bulkhead_virtio_backend {
	BULKHEAD_BACKEND_BLOCK = 1, /* the absolute path of a file or a block device */
	BULKHEAD_BACKEND_NET = 2, /* the name of a tap interface */
	BULKHEAD_BACKEND_RNG = 3, /* empty */
	BULKHEAD_BACKEND_VSOCK = 4, /* empty */
	BULKHEAD_BACKEND_VHOST_USER = 5, /* the absolute path of a socket */
};

#define BULKHEAD_BACKEND_READ_ONLY 0x1 /* BLOCK */
#define BULKHEAD_BACKEND_NO_VHOST 0x2 /* NET: do without vhost-net, even if Linux has it */

#define BULKHEAD_VIRTIO_MAC_SIZE 6
#define BULKHEAD_VIRTIO_SERIAL_SIZE 20
#define BULKHEAD_VIRTIO_TAG_SIZE 36

/*
 * The `source` follows it, without a NUL. A field that the device has no use for is zero. `serial`
 * and `tag` are padded with NULs, and have none if they are full.
 */
struct bulkhead_virtio_note {
	struct bulkhead_item item;
	uint32_t backend;
	uint32_t flags;
	uint64_t cid; /* VSOCK: the guest's address */
	uint8_t mac[BULKHEAD_VIRTIO_MAC_SIZE]; /* a network card, also by vhost-user */
	uint8_t reserved[2];
	char serial[BULKHEAD_VIRTIO_SERIAL_SIZE]; /* BLOCK */
	char tag[BULKHEAD_VIRTIO_TAG_SIZE]; /* a file system by vhost-user */
};

/*
 * On /dev/bulkhead, with a struct bulkhead_request. name; position: the number of one of the cell's
 * devices. The ioctl's result is a new file descriptor for that device, with close-on-exec set.
 * It works on a provisional cell, after the seal, and while Linux shuts down, and waits for no
 * other request.
 *
 * Whoever has that file can serve the one device, and nothing else. It needs no capability. Closing
 * it detaches, so that the next back end is given the chains that were in flight.
 */
#define BULKHEAD_IOCTL_VIRTIO_OPEN BULKHEAD_IOCTL(15)

enum bulkhead_virtio_driver_refusal_code {
	/* The device's number, the process that opened it: each has one file at a time. */
	BULKHEAD_REFUSED_VIRTIO_OPEN = 0x190,
};

/*
 * The rest is about a device's file. mmap() with MAP_SHARED gives the device's area, which starts
 * as zeros and has `max_area_size` bytes. Any number of threads may use the file at once.
 *
 * Its ioctls fail with:
 *
 *	ENODEV	the cell has been destroyed
 *	ESTALE	the epoch is over, or the device is not running in it: use INFO
 *	EBUSY	PREPARE would change more than `config`, and it is too late for that
 *	EINVAL	any other refusal
 */

/*
 * Two eventfds, which the driver signals from its interrupt handler. They may be the same. Each
 * signal needs an answer before the next can come, so a guest cannot flood the root.
 */
struct bulkhead_virtio_attach {
	int32_t notified; /* answer by taking from the queues, until none has more */
	int32_t changed; /* answer by INFO; it is also signalled when the cell is destroyed */
};

/* Completes, and then takes. Either half may be left out. Offsets are in the area. */
struct bulkhead_virtio_transfer {
	uint64_t epoch;

	/*
	 * The whole list is carried out, whatever signal comes. Only a process that has been killed
	 * may leave part of a very long one undone. The guest sees the list's completions together,
	 * unless another thread completes or detaches for the same device meanwhile.
	 */
	uint32_t pieces; /* the offset of a list of struct bulkhead_virtio_piece */
	uint32_t piece_count; /* or 0 */

	/* One BULKHEAD_HC_VIRTIO_TAKE, unless completing has failed. */
	uint32_t queues; /* a bit for each, or 0 */
	uint32_t chains; /* the offset for a list of struct bulkhead_virtio_chain */
	uint32_t chain_count; /* the most to take */
	uint32_t data; /* the offset for their readable bytes */
	uint32_t data_size;

	uint32_t taken; /* out: how many chains */
	uint32_t more; /* out: the queues that have more */
	uint32_t reserved;
};

#define BULKHEAD_VIRTIO_IOCTL_PREPARE _IOW(BULKHEAD_IOCTL_TYPE, 0x80, struct bulkhead_virtio_setup)
/* Comes before the first TRANSFER. Repeating it detaches first, and keeps the area's content. */
#define BULKHEAD_VIRTIO_IOCTL_ATTACH _IOW(BULKHEAD_IOCTL_TYPE, 0x81, struct bulkhead_virtio_attach)
#define BULKHEAD_VIRTIO_IOCTL_INFO _IOR(BULKHEAD_IOCTL_TYPE, 0x82, struct bulkhead_virtio_info)
#define BULKHEAD_VIRTIO_IOCTL_FAIL _IOW(BULKHEAD_IOCTL_TYPE, 0x83, struct bulkhead_virtio_failure)
#define BULKHEAD_VIRTIO_IOCTL_TRANSFER \
	_IOWR(BULKHEAD_IOCTL_TYPE, 0x84, struct bulkhead_virtio_transfer)

#endif
