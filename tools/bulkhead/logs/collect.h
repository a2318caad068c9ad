/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One round of writing out what is new in all the driver's logs. The daemon does one after each
 * event. Any command may do one too, whether or not the daemon is alive.
 */
#pragma once

#include "logs/writer.h"

/*
 * The caller sets the round's `settings` and `is_last`. `urgent` names a cell whose core must be
 * saved now, or is NULL. It fails if the logs cannot be read, or another round does not end.
 */
bool logs_collect(struct round *round, const char *urgent, struct error *error);

uint64_t monotonic_ns(void);
