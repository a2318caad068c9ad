/* SPDX-License-Identifier: BSD-2-Clause */
/* Sending entries to systemd's journal by its native protocol. A static program has no library. */
#pragma once

#include "logs/entry.h"

#define JOURNAL_SOCKET "/run/systemd/journal/socket"
/* With a log's name, it is the identifier that `journalctl -t` takes. */
#define JOURNAL_PREFIX "bulkhead-"

/* Returns a socket, or -1 if no journal listens at the path. */
int journal_connect(const char *path);

/* Fails if the journal has gone, or takes nothing for a second. */
bool journal_send(int journal, const char *name, const struct entry *entry, uint64_t real_time);
