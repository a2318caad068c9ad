/* SPDX-License-Identifier: BSD-2-Clause */
/* The root's calls that are not on the data path. They hold `management`. */
#pragma once

#include <vdev/call.h>

struct verdict virtio_control(const struct call *call);
struct verdict virtio_describe(const struct call *call);
