/* SPDX-License-Identifier: BSD-2-Clause */
/* Requests to the module through /dev/bulkhead, and the state of the module and the hypervisor. */
#pragma once

#include <bulkhead/hypercall.h>
#include <bulkhead/ioctl.h>

#include "base/error.h"

/* Whether messages also say who refused, and with which code. */
extern bool driver_verbose;

/* Clears a request, and names a cell in it. Fails if no cell can have that name. */
bool driver_name_cell(struct bulkhead_request *request, const char *name, struct error *error);

/*
 * Makes an ioctl. The message of a failure begins with `subject`, unless that is NULL. The device
 * stays open until driver_close().
 */
bool driver_request(unsigned long code, struct bulkhead_request *request, const char *subject,
		    struct error *error);
/* An ioctl that moves bytes. `request` names the cell, and returns their count and position. */
bool driver_transfer(unsigned long code, struct bulkhead_request *request, void *buffer,
		     size_t size, uint64_t position, struct error *error);
/* Returns the file of one of a cell's virtio devices, or -1. */
int driver_open_virtio(const char *cell, unsigned int index, struct error *error);
/* A request does this by itself. */
bool driver_open(struct error *error);
/* The open device, or -1. */
int driver_device(void);
/* This also destroys any cell that is still provisional, and detaches a debugger. */
void driver_close(void);
/* Whether Linux has failed to take back a CPU or a device. The user has been told already. */
bool driver_failed_to_reclaim(void);

bool driver_loaded(void);
bool driver_enabled(void);
bool driver_sealed(void);
/* Whether the enabled hypervisor has a BULKHEAD_FEATURE. */
bool driver_has_feature(uint32_t feature);

/* Fails if a module is loaded whose release is not this tool's. */
bool driver_check_release(struct error *error);
bool driver_require_enabled(struct error *error);
bool driver_require_feature(uint32_t feature, const char *subject, struct error *error);
