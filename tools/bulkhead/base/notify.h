/* SPDX-License-Identifier: BSD-2-Clause */
/* systemd's protocol for services of Type=notify. Debian has no static libsystemd. */
#pragma once

/* Tells the service manager that the service is ready, if one has asked for that. */
void notify_ready(void);
