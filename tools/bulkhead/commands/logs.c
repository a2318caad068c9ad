// SPDX-License-Identifier: BSD-2-Clause
/* `logs`. */
#include "logs/logs.h"

#include <unistd.h>

#include "commands/commands.h"
#include "driver/driver.h"
#include "logs/journal.h"
#include "logs/reader.h"
#include "output/terminal.h"

static bool uses_journal(const struct log_settings *settings)
{
	int journal = settings->target == LOG_TO_JOURNAL ? journal_connect(JOURNAL_SOCKET) : -1;

	if (journal >= 0)
		close(journal);
	return journal >= 0;
}

static bool explain_absence(const struct log_settings *settings, const char *name,
			    struct error *error)
{
	if (settings->target == LOG_NOWHERE)
		return fail(
			error,
			"no logs are kept; remove BULKHEAD_LOG=off, and run `bulkhead up` again");
	if (name)
		return fail(
			error,
			"%s: %s has no log of that name; `bulkhead logs` prints all that it has",
			name, settings->folders[LASTING_FOLDER]);
	return fail(error, "%s has no logs yet; `bulkhead up` and `bulkhead enable` begin them",
		    settings->folders[LASTING_FOLDER]);
}

enum status command_logs(struct arguments *arguments, struct error *error)
{
	const char *name = arguments->subject;
	struct bulkhead_request request;
	struct log_settings settings;
	bool found, has_journal;

	if (name && !driver_name_cell(&request, name, error))
		return STATUS_REFUSED;
	logs_catch_up();
	/* A follower must not keep the module from being unloaded. */
	driver_close();

	settings_recall(&settings);
	has_journal = uses_journal(&settings);
	if (has_journal)
		print_message(
			"the files have only what the journal did not take; see `journalctl -t %s%s`",
			JOURNAL_PREFIX, name ? name : "NAME");
	if (!logs_print(&settings, name, arguments->follow, &found, error))
		return STATUS_REFUSED;
	return status_of(found || has_journal || explain_absence(&settings, name, error));
}
