// SPDX-License-Identifier: BSD-2-Clause
/* `enable` and `disable`. */
#include "commands/enable.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/signals.h"
#include "base/text.h"
#include "commands/commands.h"
#include "driver/descriptor_file.h"
#include "driver/lock.h"
#include "driver/sysfs.h"
#include "logs/logs.h"
#include "output/terminal.h"
#include "system/hypervisor.h"

#define COLORING_POLL_MS 50

void report_root_coloring(void)
{
	uint64_t pages, withheld, unmoved;
	char text[256], colors[256];
	bool done;

	while (sysfs_read(text, sizeof(text), "root_coloring") && has_word(text, "working") &&
	       !interrupted())
		sleep_ms(COLORING_POLL_MS);
	done = has_word(text, "done");
	if (!done && !has_word(text, "incomplete"))
		return;
	pages = keyed_number(text, "pages");
	withheld = keyed_number(text, "withheld");
	unmoved = keyed_number(text, "unmoved");
	sysfs_read(colors, sizeof(colors), "cells/root/colors");
	printf("root: Linux keeps the colors %s. Of its %" PRIu64 " pages of other colors, %" PRIu64
	       " (%.1f%%) are withheld, and %" PRIu64 " %s.\n",
	       colors, pages, withheld, pages ? 100.0 * (double)withheld / (double)pages : 100.0,
	       unmoved, done ? "could not move" : "have not moved yet");
	if (!done)
		print_message(
			"the root is not yet kept to its colors, as Linux is short of memory or has pinned much of it; the driver keeps at it, and `seal` is refused until it is done. End programs, free memory or give the root more colors.");
	printf("root: Until `disable`, Linux has %" PRIu64
	       " MiB less, and large contiguous allocations (CMA, huge pages, DMA buffers) can fail.\n",
	       withheld * BULKHEAD_PAGE_SIZE / MIB);
}

enum status command_enable(struct arguments *arguments, struct error *error)
{
	struct file file;
	bool done = descriptor_open(&file, arguments->subject, BULKHEAD_KIND_SYSTEM, error) &&
		    system_lock(WAIT_FOR_EVER, error) &&
		    system_enable(&file, arguments->subject, 0, error);

	file_close(&file);
	if (!done)
		return STATUS_REFUSED;
	logs_start();
	report_root_coloring();
	return STATUS_DONE;
}

enum status command_disable(struct arguments *arguments, struct error *error)
{
	if (!system_lock(WAIT_FOR_EVER, error) || !system_disable(error))
		return STATUS_REFUSED;
	logs_stop();
	return STATUS_DONE;
}
