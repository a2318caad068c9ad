/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's devices that back ends need. Each may be a module that nothing has loaded yet. */
#pragma once

#include "base/error.h"

enum kernel_device {
	KERNEL_TUN,
	KERNEL_VHOST_NET,
	KERNEL_VHOST_VSOCK,
};

/* Whether the kernel has it, or a module for it. This loads nothing. */
bool kernel_device_check(enum kernel_device device, struct error *error);
/* Loads its module if need be. Returns -1 on failure. */
int kernel_device_open(enum kernel_device device, struct error *error);
/* The same without loading. It also sets errno. */
int kernel_device_reopen(enum kernel_device device, struct error *error);
