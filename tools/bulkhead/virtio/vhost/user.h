/* SPDX-License-Identifier: BSD-2-Clause */
/* A back end in another process, which speaks the vhost-user protocol. */
#pragma once

#include "virtio/vhost/back_end.h"

extern const struct back_end_calls vhost_user_calls;
