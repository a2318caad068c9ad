/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes the system's links those of a system descriptor: at enable, and again while cells run. */
#pragma once

#include <lib/config.h>
#include <vdev/call.h>

/* The latest descriptor that was accepted. Only its links count: `root.config` has the rest. */
extern struct config links_config;

/* At enable, the first checks and claims the links. The second follows the features' `prepare`. */
struct verdict links_create(void);
void links_open(struct cpu *self);

struct verdict call_links_check(const struct call *call);
struct verdict call_links_update(const struct call *call);
struct verdict call_links_advance(const struct call *call);
