/* SPDX-License-Identifier: BSD-2-Clause */
/* Which code serves which device. */
#pragma once

#include "virtio/device.h"

const struct service *service_for(const struct served_device *given);
