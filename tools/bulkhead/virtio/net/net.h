/* SPDX-License-Identifier: BSD-2-Clause */
/* A network card on a tap, for a root that has no vhost-net. */
#pragma once

#include "virtio/device.h"

extern const struct service net_service;
