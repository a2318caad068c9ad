/* SPDX-License-Identifier: BSD-2-Clause */
/* Making a tap's packets what a guest has asked for. */
#pragma once

#include "virtio/device.h"

bool tap_open(int tap, struct error *error);
/* Fails once the interface has been deleted. The file is of no use from then on. */
bool tap_exists(int tap, struct error *error);
/* Sets the header and the offloads, and drops the packets that were queued for an earlier session. */
bool tap_begin(int tap, const struct session *session, struct error *error);
