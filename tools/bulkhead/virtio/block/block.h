/* SPDX-License-Identifier: BSD-2-Clause */
/* A disk, kept in a file or on a block device of the root's. */
#pragma once

#include "virtio/device.h"

extern const struct service block_service;
