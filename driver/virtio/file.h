/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The file through which a back end serves one device. See <bulkhead/virtio_backend.h>. */
#ifndef BULKHEAD_DRIVER_VIRTIO_FILE_H
#define BULKHEAD_DRIVER_VIRTIO_FILE_H

#include "core/call.h"

#include <bulkhead/virtio_backend.h>

/* BULKHEAD_IOCTL_VIRTIO_OPEN. Returns a reserved file descriptor, and sets call->opened. */
int virtio_open(struct call *call);

#endif
