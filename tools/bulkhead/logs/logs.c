// SPDX-License-Identifier: BSD-2-Clause
#include "logs/logs.h"

void logs_start(void)
{
}

void logs_before_destroy(const char *cell)
{
}

void logs_stop(void)
{
}
