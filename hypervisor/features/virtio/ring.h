/* SPDX-License-Identifier: BSD-2-Clause */
/* A split virtqueue as it lies in the guest's memory: section 2.7 of the virtio specification. */
#pragma once

#include <lib/base.h>

struct ring_descriptor {
	u64 address;
	u64 details; /* the fields below, which one load reads together */
};

#define DESCRIPTOR_SIZE BITS(31, 0)
#define DESCRIPTOR_F_NEXT BIT(32)
#define DESCRIPTOR_F_WRITE BIT(33)
#define DESCRIPTOR_F_INDIRECT BIT(34)
#define DESCRIPTOR_NEXT BITS(63, 48)

struct available_ring {
	u16 flags;
	u16 index;
	u16 heads[]; /* and after those, used_event */
};

#define AVAILABLE_F_NO_INTERRUPT 1

struct used_element {
	u32 head;
	u32 written;
};

struct used_ring {
	u16 flags;
	u16 index;
	struct used_element elements[]; /* and after those, avail_event */
};

/*
 * The guest may change any of this at any time. So each word is loaded once, by this, and only the
 * loaded value is checked and used.
 */
#define ring_load(place) __atomic_load_n(place, __ATOMIC_RELAXED)
