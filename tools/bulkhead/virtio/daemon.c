// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/daemon.h"

bool daemon_serve(const struct daemon_setup *setup, struct error *error)
{
	return fail(error, "this build serves no virtio devices");
}
