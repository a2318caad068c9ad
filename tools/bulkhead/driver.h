/* SPDX-License-Identifier: BSD-2-Clause */
/* Talking to the module: its device and its sysfs files. */
#ifndef BULKHEAD_TOOL_DRIVER_H
#define BULKHEAD_TOOL_DRIVER_H

#include <bulkhead/hypercall.h>
#include <bulkhead/reader.h>

#include "file.h"

/* Whether messages also say who refused, and with which code. */
extern bool driver_verbose;

/* Starts a request about a cell. */
bool driver_name_cell(struct bulkhead_request *request, const char *name, struct error *error);

/* The device stays open until driver_close(). `subject` starts the message, unless it is NULL. */
bool driver_request(unsigned long code, struct bulkhead_request *request, const char *subject,
		    struct error *error);
void driver_close(void);

bool driver_require_enabled(struct error *error);
bool driver_require_cell(const char *name, struct error *error);

/* A sysfs file, by its path below BULKHEAD_SYSFS_PATH. */
bool driver_read(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
bool driver_cell_state(const char *name, enum bulkhead_cell_state *state);

/* NULL unless the file is a descriptor of this kind, whole and sound. */
const struct bulkhead_header *descriptor_in(const struct file *file, uint32_t kind,
					    const char *path, struct error *error);

#endif
