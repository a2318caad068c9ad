/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The log's daemon, and what commands call so that the consoles and the hypervisor's log are kept.
 * None of those calls can make a command fail: each prints a warning instead.
 */
#pragma once

#include "daemon/service.h"

#define LOG_DAEMON_KIND "log"

service_function logs_serve;

/* Starts the log's daemon, unless it runs already or is turned off. The hypervisor is enabled. */
void logs_start(void);

/* Saves the cell's cores that the daemon has not yet. A load or a destroy would drop them. */
void logs_save_cores(const char *cell);

/* Fails, with the cause, if logs are wanted and are not being kept. Any user may ask. */
bool logs_healthy(struct error *why);

/* Fails, with the cause, if a reboot will lose some files although the root has a disk. */
bool logs_are_lasting(struct error *why);

/* Writes out what the daemon has not got to yet. */
void logs_catch_up(void);

/* After a disable: writes out what is left, and returns once the daemon has let go of the module. */
void logs_stop(void);
