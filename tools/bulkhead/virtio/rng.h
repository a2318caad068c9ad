/* SPDX-License-Identifier: BSD-2-Clause */
/* An entropy source, fed by the root's generator. */
#pragma once

#include "virtio/device.h"

extern const struct service rng_service;
