/* SPDX-License-Identifier: BSD-2-Clause */
/* A stand-in for a vhost-user back end. */
#pragma once

int peer_connect(unsigned int device);
/* Returns one request, or something else. */
void peer_use(void);
void peer_stop(void);
