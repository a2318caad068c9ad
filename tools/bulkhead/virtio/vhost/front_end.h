/* SPDX-License-Identifier: BSD-2-Clause */
/* A device that a vhost back end serves, in the kernel or in another process. */
#pragma once

#include "virtio/device.h"

extern const struct service vhost_service;
