// SPDX-License-Identifier: BSD-2-Clause
#include "logs/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "logs/files.h"

#define ROOT_ONLY 0600

/* Another release may lay a ledger out differently, and its module has other logs anyway. */
#define SUFFIX "." BULKHEAD_RELEASE

struct ledger *ledger_open(int folder, const char *name, struct error *error)
{
	int fd = openat(folder, file_name(name, SUFFIX).text, O_RDWR | O_CREAT | O_CLOEXEC,
			ROOT_ONLY);
	/* With its page allocated, no store to it can fail when /run is full. */
	int cause = fd < 0 ? errno : posix_fallocate(fd, 0, sizeof(struct ledger));
	struct ledger *ledger = MAP_FAILED;

	if (!cause)
		ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ledger == MAP_FAILED)
		fail(error, "%s: cannot note how far its log is written: %s; make room in /run",
		     name, strerror(cause ? cause : errno));
	if (fd >= 0)
		close(fd);
	return ledger == MAP_FAILED ? NULL : ledger;
}

void ledger_close(struct ledger *ledger)
{
	munmap(ledger, sizeof(*ledger));
}
