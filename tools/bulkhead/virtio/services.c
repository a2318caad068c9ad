// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/services.h"

#include "virtio/block/block.h"
#include "virtio/net/net.h"
#include "virtio/rng.h"
#include "virtio/vhost/front_end.h"

const struct service *service_for(const struct served_device *given)
{
	switch (given->kind) {
	case SERVED_BLOCK:
		return &block_service;
	case SERVED_NET:
		return given->vhost < 0 ? &net_service : &vhost_service;
	case SERVED_RNG:
		return &rng_service;
	default:
		return &vhost_service;
	}
}
