/* SPDX-License-Identifier: BSD-2-Clause */
/* Loading and unloading bulkhead.ko and bulkhead-link.ko. */
#pragma once

#include "base/error.h"

/* Whether the folder has a bulkhead.ko of its own. */
bool module_is_in(const char *folder);
/* False while another process is still loading it: its sysfs files appear before its device. */
bool module_is_ready(void);
/* Loads the folder's module or, if it has none, the one that modprobe finds. */
bool module_load(const char *folder, struct error *error);
void module_unload(void);

/* The same for the driver of the links. */
bool link_module_is_loaded(void);
bool link_module_load(const char *folder, struct error *error);
void link_module_unload(void);

/* Runs modprobe for any module. The caller looks for the result. */
void modprobe(const char *module);
