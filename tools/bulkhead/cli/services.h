/* SPDX-License-Identifier: BSD-2-Clause */
/* The tool's daemons, which are this program under other names. */
#pragma once

/* Exits at the end if this process is one of a daemon's. Otherwise it returns at once. */
void run_if_daemon(char *const *words);
