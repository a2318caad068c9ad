/* SPDX-License-Identifier: BSD-2-Clause */
/* How the guest's requests reach the root. */
#pragma once

#include <vdev/call.h>

/* BULKHEAD_HC_VIRTIO_PENDING and _TAKE. */
void virtio_pending(struct vcpu *self);
void virtio_take(struct vcpu *self);
