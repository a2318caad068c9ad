/* SPDX-License-Identifier: BSD-2-Clause */
/* Saving the cores of a cell's failures beside its log, as NAME.NUMBER.core. The latest are kept. */
#pragma once

#include "logs/writer.h"

/*
 * Saves what the hypervisor has kept, if the log shows a failure that has not been seen to. Unless
 * it is `urgent`, a cell that keeps failing has to wait for a later round.
 */
void cores_save(struct writer *writer, bool urgent);
