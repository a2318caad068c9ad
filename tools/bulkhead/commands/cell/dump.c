// SPDX-License-Identifier: BSD-2-Clause
/* `cell dump`. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/destination.h"
#include "base/signals.h"
#include "base/text.h"
#include "commands/commands.h"
#include "driver/console.h"
#include "driver/descriptor_file.h"
#include "formats/core.h"
#include "output/terminal.h"
#include "refusals/explain.h"
#include "system/cells.h"
#include "system/evidence.h"

#define MOST_TRIES 100

struct dump {
	struct bulkhead_request cell; /* names it */
	struct cell status;
	struct core core;
	char console[BULKHEAD_CONSOLE_SIZE];
	/* For the evidence of a failure: its whole core, which takes the place of `core`. */
	char *evidence;
	size_t evidence_size;
};

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size,
			struct error *error)
{
	struct dump *dump = context;

	return check_not_interrupted(error) &&
	       driver_transfer(BULKHEAD_IOCTL_CELL_READ, &dump->cell, buffer, size, address, error);
}

static bool read_status(struct dump *dump, const char *name, struct error *error)
{
	static struct cells cells;

	if (!cells_read(&cells, name, error))
		return false;
	if (!cells.count)
		return explain_code(BULKHEAD_REFUSED_NO_SUCH_CELL, name, error);
	dump->status = cells.list[0];
	if (dump->status.id == BULKHEAD_ROOT_ID)
		return explain_code(BULKHEAD_REFUSED_IS_ROOT, name, error);
	return driver_require_feature(BULKHEAD_FEATURE_SUPERVISION, name, error);
}

static bool check_holds_still(const struct dump *dump, struct error *error)
{
	const char *name = dump->status.name;

	if (driver_sealed() && dump->status.failures)
		return fail(
			error,
			"%s: the system is sealed, so its memory cannot be read; add `--failure last` for what is kept of its failure",
			name);
	if (driver_sealed())
		return explain_code(BULKHEAD_REFUSED_SEALED, name, error);
	if (!cell_state_is_stopped(dump->status.state))
		return fail(
			error,
			"%s: the cell is %s, and only a stopped one holds still; run `bulkhead cell shutdown %s` first%s",
			name, cell_state_name(dump->status.state), name,
			dump->status.failures ?
				", or add `--failure last` for what is kept of its failure" :
				"");
	return dump->status.starts ||
	       fail(error,
		    "%s: the cell has never run, so there is nothing to dump; start it first",
		    name);
}

/* The CPU that failed comes first, since that is the one that a debugger shows. */
static bool read_cpus(struct dump *dump, unsigned int count, struct error *error)
{
	struct core *core = &dump->core;
	unsigned int first = core->failed ? core->fault.cpu : 0;

	for (unsigned int i = 0; i < count; i++) {
		struct core_cpu *cpu = &core->cpus[core->cpu_count];

		*cpu = (struct core_cpu){ .number = (first + i) % count };
		if (!driver_transfer(BULKHEAD_IOCTL_CELL_REGISTERS, &dump->cell, &cpu->registers,
				     sizeof(cpu->registers), cpu->number, error))
			return false;
		if (cpu->registers.valid)
			core->cpu_count++;
	}
	return true;
}

static bool read_console(struct dump *dump, struct error *error)
{
	struct console_reader reader = { .cell = dump->cell };
	size_t size;

	if (!console_read(&reader, dump->console, sizeof(dump->console), &size, error))
		return false;
	dump->core.console = (struct bytes){ (const uint8_t *)dump->console, size };
	return true;
}

static bool read_cell(struct dump *dump, const struct bulkhead_header *descriptor,
		      struct error *error)
{
	struct core *core = &dump->core;

	core->name = dump->status.name;
	core->failed = dump->status.state == BULKHEAD_CELL_FAILED;
	core->has_entry = cell_entry(core->name, &core->entry);
	cell_fault_record(core->name, &core->fault);
	snprintf(core->fault_text, sizeof(core->fault_text), "%s", dump->status.fault);
	core->memory.read = read_memory;
	core->memory.context = dump;
	core->memory.ram = descriptor_private_ram(descriptor);
	return read_cpus(dump, (unsigned int)__builtin_popcountll(descriptor_cpus(descriptor)),
			 error) &&
	       read_console(dump, error) &&
	       guest_map_read(&core->map, &core->memory, &core->cpus[0].registers, error);
}

static void report_gaps(const struct evidence *evidence, size_t index)
{
	const char *name = evidence->cell.name;

	if (evidence->lost)
		print_message("%s: the evidence of %u other failure%s is lost", name,
			      evidence->lost, plural(evidence->lost));
	if (evidence->kept[index].failure.size)
		return;
	print_message(
		"%s: the core has only the fault, since %s", name,
		driver_sealed() ?
			"the system is sealed; evidence_when_sealed = true would add the rest" :
			"its images fill its image_store; raise that");
}

/* A cell that keeps failing may replace its latest evidence while that is being read. */
static bool read_evidence(struct dump *dump, enum failure_choice choice, struct error *error)
{
	FILE *out = open_memstream(&dump->evidence, &dump->evidence_size);
	const char *name = dump->status.name;
	struct evidence evidence;
	bool done = false;
	size_t index = 0;

	if (!out)
		return fail(error, "out of memory");
	for (unsigned int tries = 0; !done && tries < MOST_TRIES; tries++) {
		if (!evidence_list(&evidence, name, error))
			break;
		index = choice == LAST_FAILURE && evidence.count ? evidence.count - 1 : 0;
		if (evidence.count)
			done = evidence_write_core(&evidence, index, out, error);
		else
			fail(error,
			     "%s: it has not failed since it was loaded, so there is no evidence; leave out --failure to dump a stopped cell",
			     name);
	}
	if (fclose(out))
		return fail(error, "out of memory");
	if (done)
		report_gaps(&evidence, index);
	return done;
}

/* It closes `fd`. */
static bool write_to(const struct dump *dump, int fd, bool is_new_file, const char *path,
		     struct error *error)
{
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	bool done = true;

	if (!out)
		return cannot_write(path, error);
	if (dump->evidence)
		fwrite(dump->evidence, dump->evidence_size, 1, out);
	else
		done = core_write(&dump->core, out, is_new_file, error);
	if (done && (ferror(out) || fflush(out) || (is_new_file && fsync(fd))))
		done = cannot_write(path, error);
	fclose(out);
	if (done && !dump->evidence && cell_starts(dump->status.name) != dump->status.starts)
		return fail(error, "%s: the cell was started meanwhile; dump it again",
			    dump->status.name);
	return done;
}

/* An earlier dump of that name stays until this one is complete. Only the owner may read it. */
static bool replace_file(const struct dump *dump, const char *target, const char *path,
			 struct error *error)
{
	char partial[PATH_MAX + sizeof(".XXXXXX")];
	bool done;
	int fd;

	snprintf(partial, sizeof(partial), "%s.XXXXXX", target);
	signals_defer(RESTART_CALLS);
	fd = mkostemp(partial, O_CLOEXEC);
	done = write_to(dump, fd, true, path, error) &&
	       (rename(partial, target) == 0 || cannot_write(path, error));
	if (!done && fd >= 0)
		unlink(partial);
	return done;
}

static bool write_stream(const struct dump *dump, int fd, const char *path, struct error *error)
{
	if (!isatty(fd))
		return write_to(dump, fd, false, path, error);
	close(fd);
	return fail(error, "a core file is no text; redirect it, or use -o FILE");
}

static bool save(const struct dump *dump, const char *path, struct error *error)
{
	struct destination destination;

	if (strcmp(path, "-") == 0)
		return write_stream(dump, dup(STDOUT_FILENO), "the output", error);
	if (!destination_find(&destination, path, error))
		return false;
	if (destination.stream >= 0)
		return write_stream(dump, destination.stream, path, error);
	if (!replace_file(dump, destination.file, path, error))
		return false;
	printf("%s: dumped; open it with `gdb-multiarch PROGRAM.elf ", dump->status.name);
	print_text(stdout, path);
	puts("`");
	return true;
}

static bool dump_stopped(struct dump *dump, const char *path, struct error *error)
{
	const char *name = dump->status.name;
	const struct bulkhead_header *descriptor;
	struct file file;
	bool done;

	if (!check_holds_still(dump, error) || !driver_name_cell(&dump->cell, name, error))
		return false;
	descriptor = descriptor_of_cell(&file, name, error);
	done = descriptor && read_cell(dump, descriptor, error) && save(dump, path, error);
	file_close(&file);
	if (done && dump->core.map.incomplete)
		print_message(
			"%s: its page tables could not all be followed; the core has all its RAM, but not at every virtual address",
			name);
	return done;
}

enum status command_dump(struct arguments *arguments, struct error *error)
{
	static struct dump dump;
	char usual_path[BULKHEAD_NAME_SIZE + sizeof(".core")];
	const char *path = arguments->output ? arguments->output : usual_path;
	bool done;

	if (!read_status(&dump, arguments->subject, error))
		return STATUS_REFUSED;
	snprintf(usual_path, sizeof(usual_path), "%s.core", dump.status.name);
	if (arguments->failure == NO_FAILURE)
		return status_of(dump_stopped(&dump, path, error));
	done = read_evidence(&dump, arguments->failure, error) && save(&dump, path, error);
	free(dump.evidence);
	return status_of(done);
}
