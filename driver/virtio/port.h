/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A port is a back end's hold on one virtio device: its area, and its eventfds. Nothing here takes
 * management_lock, whose holder may be waiting for a guest that is syncing its disk.
 */
#ifndef BULKHEAD_DRIVER_VIRTIO_PORT_H
#define BULKHEAD_DRIVER_VIRTIO_PORT_H

#include "core/cell.h"
#include "virtio/calls.h"

struct eventfd_ctx;

struct port {
	struct hlist_node link;
	struct virtio_address address;
	pid_t opener;
	void *area;
	size_t area_size;

	/* Held for reading around each hypercall, and for writing to attach or to set `gone`. */
	struct rw_semaphore lock;
	bool gone; /* the cell has been destroyed, and its ID may be another's */

	/* NULL until it is attached. */
	struct eventfd_ctx *notified;
	struct eventfd_ctx *changed;
};

/* Returns an ERR_PTR if it fails. The caller holds cell_list_lock. */
struct port *port_create(const struct cell *cell, u64 device, struct bulkhead_refusal *refusal);
void port_destroy(struct port *port);
int port_attach(struct port *port, const struct bulkhead_virtio_attach *eventfds);

/* Answers BULKHEAD_EVENT_VIRTIO. It takes a spinlock_t, and does not sleep otherwise. */
void ports_wake(u32 cell);
/* Call it once the cell is off the list, and before its ID can be used again. */
void ports_forget_cell(const struct cell *cell);

#endif
