/* SPDX-License-Identifier: BSD-2-Clause */
/* The three forms in which `status` prints what it has found. */
#pragma once

#include "status/overview.h"

void status_print_screen(const struct overview *overview);
void status_print_json(const struct overview *overview);
/* In Prometheus's text format, version 0.0.4. */
void status_print_metrics(const struct overview *overview);
