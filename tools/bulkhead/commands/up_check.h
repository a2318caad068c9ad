/* SPDX-License-Identifier: BSD-2-Clause */
/* `up --check`: would a folder come up on this machine, and what would that change? */
#pragma once

#include "base/error.h"

bool up_check(const char *folder, uint32_t flags, bool as_json, struct error *error);
