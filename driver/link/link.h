/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the parts of bulkhead-link.ko share. */
#ifndef BULKHEAD_DRIVER_LINK_H
#define BULKHEAD_DRIVER_LINK_H

#include <linux/io.h>
#include <linux/pci.h>

#include <bulkhead/ivshmem.h>
#include <bulkhead/link.h>

struct link;

/* How Linux offers a link: as a file, or as a network interface. */
struct link_front {
	/* Sets link->front_data before it unmasks the link. */
	int (*add)(struct link *link);
	/* It may be spurious, and may run until remove() has called link_quiesce(). */
	void (*interrupt)(struct link *link);
	void (*remove)(struct link *link);
	const char *(*name)(const struct link *link);
};

/* It lasts as long as the device is bound. */
struct link {
	struct bulkhead_link_info info;
	struct pci_dev *pci;
	void __iomem *registers;
	phys_addr_t base;
	const u32 *states;
	const struct link_front *front;
	void *front_data;
	bool listening;
	unsigned long interrupts;
};

extern const struct link_front link_file_front, link_ethernet_front;

/* Between these two, the front's interrupt() may be called. */
int link_listen(struct link *link);
void link_quiesce(struct link *link);

static inline u64 link_output_offset(const struct bulkhead_link_info *info, unsigned int peer)
{
	return info->output_offset + peer * info->output_size;
}

static inline void link_set_state(const struct link *link, u32 state)
{
	/* A peer that sees the state may reuse what was read here, too. */
	mb();
	writel(state, link->registers + IVSHMEM_STATE);
}

static inline void link_ring(const struct link *link, unsigned int peer)
{
	writel(peer << IVSHMEM_DOORBELL_PEER_SHIFT, link->registers + IVSHMEM_DOORBELL);
}

static inline void link_mask(const struct link *link)
{
	writel(0, link->registers + IVSHMEM_INTERRUPT_CONTROL);
}

/* Allows one interrupt. Earlier events were dropped, so the caller must then look in memory. */
static inline void link_unmask(const struct link *link)
{
	writel(IVSHMEM_INTERRUPT_ENABLE, link->registers + IVSHMEM_INTERRUPT_CONTROL);
	mb();
}

#endif
