/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The goal: `bulkhead up`'s note of what should run. The driver keeps it so that it needs no
 * writable file system, ends with the hypervisor, and shows whether that `up` is still alive.
 */
#ifndef BULKHEAD_DRIVER_CORE_GOAL_H
#define BULKHEAD_DRIVER_CORE_GOAL_H

#include "core/call.h"

#include <linux/types.h>

/* The caller of these three holds management_lock, unless the module is being unloaded. */
int goal_set(struct call *call);
void goal_file_closed(const struct file *file);
void goal_clear(void);

/* For sysfs. They never wait for a command. */
const char *goal_state_name(void);
ssize_t goal_read(char *buffer, loff_t offset, size_t size);

#endif
