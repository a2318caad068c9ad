/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * /dev/bulkhead-NAME: a link, for whoever the file's permissions admit.
 *
 * mmap    Shared, at an offset into the link's memory: the state table, the common section,
 *         then each peer's output. Only the common section and the own output can be writable,
 *         and nothing executable.
 * poll    POLLIN: there was a doorbell or a change of state since this file's last read.
 * read    Waits for that, and gives a uint64_t, the number of interrupts since the last read.
 *         An interrupt masks the link and a read unmasks it, so look in memory after each
 *         read. An event may be for another link that shares the interrupt.
 * close   The state returns to 0 when no file that is open for writing, or mapping of one, is left.
 *
 * Once the device is gone, calls fail with ENODEV, poll says POLLHUP, and mappings show other
 * memory, in which every state is 0.
 */
#ifndef BULKHEAD_LINK_H
#define BULKHEAD_LINK_H

#include <linux/ioctl.h>
#include <bulkhead/descriptor.h>

#define BULKHEAD_LINK_DEVICE_PREFIX "/dev/bulkhead-"
/* Each device in it has a folder "bulkhead". */
#define BULKHEAD_LINK_SYSFS_PATH "/sys/bus/pci/drivers/bulkhead-link"

struct bulkhead_link_info {
	char name[BULKHEAD_NAME_SIZE];
	uint32_t id; /* this peer's */
	uint32_t peers;
	uint32_t protocol;
	uint32_t reserved;
	uint64_t size; /* of all the memory */
	uint64_t common_offset;
	uint64_t common_size;
	uint64_t output_offset; /* of peer 0's section */
	uint64_t output_size;
	uint64_t reserved2[5];
};

#define BULKHEAD_LINK_IOCTL_TYPE 0xb9
#define BULKHEAD_LINK_IOCTL_INFO _IOR(BULKHEAD_LINK_IOCTL_TYPE, 0x80, struct bulkhead_link_info)
/* These take a value, not a pointer, and need a file that is open for writing. */
#define BULKHEAD_LINK_IOCTL_RING _IO(BULKHEAD_LINK_IOCTL_TYPE, 0x81) /* a peer's ID */
#define BULKHEAD_LINK_IOCTL_SET_STATE _IO(BULKHEAD_LINK_IOCTL_TYPE, 0x82) /* 32 bits */

#endif
