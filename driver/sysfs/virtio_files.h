/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The folder `virtio` of a cell that has such devices, with a file for each. */
#ifndef BULKHEAD_DRIVER_SYSFS_VIRTIO_FILES_H
#define BULKHEAD_DRIVER_SYSFS_VIRTIO_FILES_H

#include "core/cell.h"

int virtio_files_add(struct cell *cell);
/* This also follows an addition that has failed, or was never made. */
void virtio_files_remove(struct cell *cell);

#endif
