/* SPDX-License-Identifier: BSD-2-Clause */
/* The root's end of a cell's network card. */
#pragma once

#include "base/error.h"

/* Whether it is a tap, or could be made, whoever uses it now. */
bool tap_check(const char *name, struct error *error);
bool tap_check_free(const char *name, struct error *error);
/* A tap that is absent is made, and brought up. It lasts as long as the result, or -1, is open. */
int tap_claim(const char *name, struct error *error);
