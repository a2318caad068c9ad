/* SPDX-License-Identifier: BSD-2-Clause */
/* How the root's answers reach the guest. */
#pragma once

#include <features/virtio/device.h>

/* BULKHEAD_HC_VIRTIO_COMPLETE. */
void virtio_complete(struct vcpu *self);

/* Shows the guest the completions of a list that was left unfinished. The caller holds the lock. */
void complete_abandoned_list(struct vcpu *self, struct virtio_device *device);
