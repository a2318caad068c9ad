/* SPDX-License-Identifier: BSD-2-Clause */
/* The fixed-width types of the ABI, for the kernel, for EL2 and for programs. */
#ifndef BULKHEAD_TYPES_H
#define BULKHEAD_TYPES_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdint.h>
#endif

#endif
