/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What commands call so that the consoles and the hypervisor's log are kept. None of these can make
 * a command fail: each prints a warning instead.
 */
#pragma once

/* Starts the log's daemon, unless it runs already or is turned off. The hypervisor is enabled. */
void logs_start(void);

/* Saves the core of the cell's last failure if the daemon has not yet. Call it before a destroy. */
void logs_before_destroy(const char *cell);

/* After a disable: writes out what is left, and returns once the daemon has let go of the module. */
void logs_stop(void);
