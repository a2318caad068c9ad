/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Replacing the system descriptor, as far as its links and notes go, while cells run. */
#ifndef BULKHEAD_DRIVER_SYSTEM_UPDATE_H
#define BULKHEAD_DRIVER_SYSTEM_UPDATE_H

#include "core/call.h"

int system_update(struct call *call);

#endif
