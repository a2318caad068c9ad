/* SPDX-License-Identifier: BSD-2-Clause */
/* The back ends in Linux. */
#pragma once

#include "virtio/vhost/back_end.h"

extern const struct back_end_calls vhost_net_calls, vhost_vsock_calls;
