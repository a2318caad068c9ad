/* SPDX-License-Identifier: BSD-2-Clause */
/* The driver's file for one virtio device. <bulkhead/virtio_backend.h> explains the calls. */
#pragma once

#include <stdatomic.h>

#include <bulkhead/virtio_backend.h>

#include "base/error.h"

struct port {
	int file;
	uint8_t *area;
	size_t area_size;
	/* Event files, which the driver signals. */
	int notified, changed;
	/* The errno of the first call that failed for a reason other than the end of an epoch. */
	atomic_int failure;
};

/* A port must be closed even if it failed to open. */
bool port_open(struct port *port, size_t area_size, struct error *error);
void port_close(struct port *port);
/* Has the chains that are in flight handed out again, in their old order. */
void port_rewind(struct port *port);

/* This one leaves its failure in errno, and not in the port. */
bool port_prepare(struct port *port, const struct bulkhead_virtio_setup *setup);
bool port_info(struct port *port, struct bulkhead_virtio_info *info);
void port_needs_reset(struct port *port, uint64_t epoch, uint64_t reason);
bool port_transfer(struct port *port, struct bulkhead_virtio_transfer *transfer);
