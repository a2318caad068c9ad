// SPDX-License-Identifier: BSD-2-Clause
/*
 * The log's writer and reader, with a test in place of the driver. It works in the current folder,
 * which has the settings in `defaults`, the ledger, the spare folder and the journal's socket.
 *
 *   logged write [N]      does a round for each struct input and its excerpt on standard input, and
 *                         prints when the next is due. It is killed at its N-th write to a file.
 *   logged print [NAME]
 *   logged follow [NAME]
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "logs/journal.h"
#include "logs/reader.h"
#include "logs/writer.h"

struct input {
	char name[BULKHEAD_NAME_SIZE];
	uint64_t now;
	uint64_t log_count;
	uint64_t size;
};

static long writes_left;

ssize_t __real_write(int fd, const void *data, size_t size);
ssize_t __wrap_write(int fd, const void *data, size_t size);

ssize_t __wrap_write(int fd, const void *data, size_t size)
{
	if (writes_left && --writes_left == 0)
		raise(SIGKILL);
	return __real_write(fd, data, size);
}

static void do_round(const struct log_settings *settings, const struct input *input,
		     const struct bulkhead_log_excerpt *excerpt)
{
	struct round round = {
		.settings = settings,
		.now = input->now,
		.log_count = input->log_count,
		.journal = journal_connect("journal"),
	};
	struct ledger *ledger = ledger_open(AT_FDCWD, input->name, &round.problem);
	struct writer writer = writer_open(&round, input->name, ledger);

	writer_cursor(&writer, excerpt->id);
	if (writer_is_ready(&writer))
		writer_take(&writer, excerpt);
	writer_close(&writer);
	ledger_close(ledger);
	if (round.journal >= 0)
		close(round.journal);
	printf("%" PRIu64 "\n", round.next_due);
	if (round.problem.text[0])
		fprintf(stderr, "%s\n", round.problem.text);
}

static void do_rounds(const struct log_settings *settings)
{
	struct input input;

	while (fread(&input, sizeof(input), 1, stdin) == 1) {
		void *excerpt = malloc(input.size);

		if (fread(excerpt, input.size, 1, stdin) != 1)
			abort();
		do_round(settings, &input, excerpt);
		free(excerpt);
	}
}

int main(int argc, char **argv)
{
	struct log_settings settings;
	struct error error;
	bool found;

	if (!settings_read(&settings, "defaults", &error))
		fprintf(stderr, "%s\n", error.text);
	strcpy(settings.folders[SPARE_FOLDER], "spare");
	if (strcmp(argv[1], "write") == 0) {
		writes_left = argc > 2 ? atol(argv[2]) : 0;
		do_rounds(&settings);
		return 0;
	}
	return !logs_print(&settings, argv[2], strcmp(argv[1], "follow") == 0, &found, &error) ||
	       !found;
}
