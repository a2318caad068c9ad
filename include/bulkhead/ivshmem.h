/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A link as a guest sees it: an ivshmem device, version 2, with INTx and one vector.
 * Its memory cannot be moved, and is to be mapped write-back cacheable.
 */
#ifndef BULKHEAD_IVSHMEM_H
#define BULKHEAD_IVSHMEM_H

#define IVSHMEM_VENDOR 0x110a
#define IVSHMEM_DEVICE 0x4106
#define IVSHMEM_CLASS 0xff /* the two bytes below it are the protocol */

#define IVSHMEM_PROTOCOL_UNDEFINED 0x0000
#define IVSHMEM_PROTOCOL_ETHERNET 0x0001 /* the specification's, whose layout is not Bulkhead's */
#define IVSHMEM_PROTOCOL_BULKHEAD_ETHERNET 0x4201

/* With this subsystem ID, configuration space holds the link's name, padded with NULs. */
#define IVSHMEM_SUBSYSTEM_BULKHEAD 0x4248
#define IVSHMEM_CONFIG_NAME 0x80

/* Offsets into the vendor-specific capability. */
#define IVSHMEM_CAP_CONTROL 0x03
#define IVSHMEM_CAP_STATE_SIZE 0x04
#define IVSHMEM_CAP_COMMON_SIZE 0x08
#define IVSHMEM_CAP_OUTPUT_SIZE 0x10
#define IVSHMEM_CAP_ADDRESS 0x18
#define IVSHMEM_CAP_LENGTH 0x20
#define IVSHMEM_CONTROL_ONE_SHOT 0x1

/* BAR 0 is one page of 32-bit registers. */
#define IVSHMEM_ID 0x00
#define IVSHMEM_MAX_PEERS 0x04
#define IVSHMEM_INTERRUPT_CONTROL 0x08
#define IVSHMEM_DOORBELL 0x0c
#define IVSHMEM_STATE 0x10
#define IVSHMEM_INTERRUPT_ENABLE 0x1
#define IVSHMEM_DOORBELL_PEER_SHIFT 16

#endif
