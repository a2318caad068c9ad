// SPDX-License-Identifier: BSD-2-Clause
#include "logs/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"

#define FIELDS_SIZE 512
#define SEND_BUFFER_SIZE (4 * MIB)

static const struct {
	const char *word;
	int priority;
} kinds[] = {
	[ENTRY_LINE] = { "output", LOG_INFO },
	[ENTRY_REST_OF_LINE] = { "output", LOG_INFO },
	[ENTRY_EARLIER_LINE] = { "output", LOG_INFO },
	[ENTRY_START] = { "start", LOG_NOTICE },
	[ENTRY_END] = { "end", LOG_NOTICE },
	[ENTRY_FAULT] = { "fault", LOG_ERR },
	[ENTRY_CORE] = { "core", LOG_NOTICE },
	[ENTRY_LOST] = { "lost", LOG_WARNING },
	[ENTRY_DIVERTED] = { "diverted", LOG_WARNING },
};

int journal_connect(const char *path)
{
	const struct timeval patience = { .tv_sec = 1 };
	const int buffer_size = SEND_BUFFER_SIZE;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int journal = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (journal < 0)
		return -1;
	/*
	 * A sender whose buffer is full sleeps until most of it is free, so a slow journal would seem
	 * stuck. With a large one it waits only for one place in the journal's queue.
	 */
	setsockopt(journal, SOL_SOCKET, SO_SNDBUFFORCE, &buffer_size, sizeof(buffer_size));
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (connect(journal, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	    setsockopt(journal, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0)
		return journal;
	close(journal);
	return -1;
}

/*
 * The journal dates an entry when it arrives, and lets no client say otherwise. So the message is
 * the whole line, with the cell's time. It has no newline within it, and so can add no field.
 */
bool journal_send(int journal, const char *name, const struct entry *entry, uint64_t real_time)
{
	char message[FIELDS_SIZE + ENTRY_LINE_SIZE];
	char *end = message;
	ssize_t sent;

	end += sprintf(end,
		       "SYSLOG_IDENTIFIER=" JOURNAL_PREFIX "%s\nPRIORITY=%d\n"
		       "BULKHEAD_CELL=%s\nBULKHEAD_KIND=%s\n"
		       "BULKHEAD_REALTIME_USEC=%" PRIu64 "\nBULKHEAD_MONOTONIC_USEC=%" PRIu64 "\n",
		       name, kinds[entry->kind].priority, name, kinds[entry->kind].word,
		       real_time / NS_PER_US, entry->time / NS_PER_US);
	if (entry->run)
		end += sprintf(end, "BULKHEAD_RUN=%u\n", entry->run);
	end = stpcpy(end, "MESSAGE=");
	end += entry_format(end, entry, real_time);

	do
		sent = send(journal, message, (size_t)(end - message), MSG_NOSIGNAL);
	while (sent < 0 && errno == EINTR);
	return sent >= 0;
}
