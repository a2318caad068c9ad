/* SPDX-License-Identifier: BSD-2-Clause */
/* What the front end asks of a back end, be it in the kernel or in another process. */
#pragma once

#include "virtio/vhost/types.h"

struct back_end {
	struct device *device;
	const struct device_type *type;
	int file; /* -1 while it is not connected */
	int errors; /* vhost-net: an event file, while it is connected */
	uint64_t features;
	uint64_t protocol_features; /* vhost-user: as negotiated */
	uint8_t config[BULKHEAD_VIRTIO_CONFIG_SIZE];
};

/* After any failure comes `disconnect`. */
struct back_end_calls {
	/* Fills in the file, the features and the configuration. */
	bool (*connect)(struct back_end *back_end, struct error *error);
	/* `features` are among those that the back end offered. */
	bool (*start)(struct back_end *back_end, uint64_t features, const struct rings *rings,
		      struct error *error);
	/* Leaves the back end as a guest's reset would. */
	bool (*stop)(struct back_end *back_end, struct error *error);
	void (*disconnect)(struct back_end *back_end);
};
