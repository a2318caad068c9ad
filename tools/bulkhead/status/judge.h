/* SPDX-License-Identifier: BSD-2-Clause */
/* The rules by which `status` finds problems and warnings. */
#pragma once

#include "status/overview.h"

/* So much of a hash is shown to people. */
#define SHORT_HASH_LENGTH 12

/* Reads the system's state, and judges it. */
void status_judge(struct overview *overview);
