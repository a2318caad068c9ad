// SPDX-License-Identifier: BSD-2-Clause
/* The commands that create, load, start and stop one cell. */
#include "backends/backends.h"
#include "commands/commands.h"
#include "driver/descriptor_file.h"
#include "load/payload.h"
#include "logs/logs.h"
#include "system/cells.h"

enum status command_create(struct arguments *arguments, struct error *error)
{
	struct file file;
	bool done;

	if (!file_open(&file, arguments->subject, BULKHEAD_MAX_DESCRIPTOR_SIZE, error))
		return STATUS_REFUSED;
	done = cell_create(&file, arguments->subject, arguments->flags, error);
	file_close(&file);
	return status_of(done);
}

static void take_sources(struct payload *payload, const struct arguments *arguments)
{
	memcpy(payload->sources, arguments->sources, sizeof(payload->sources));
	payload->count = arguments->source_count;
	payload->raw = arguments->raw;
}

static bool load(struct payload *payload, const struct arguments *arguments, struct error *error)
{
	const char *name = arguments->subject;
	struct bulkhead_request request;

	if (!cell_require(name, error) || !driver_name_cell(&request, name, error))
		return false;
	/* The driver refuses this, and says why. */
	if (strcmp(name, "root") == 0)
		return driver_request(BULKHEAD_IOCTL_CELL_LOAD, &request, name, error);
	logs_save_cores(name);
	payload->cell = descriptor_of_cell(&payload->descriptor, name, error);
	return payload->cell && payload_lay_out(payload, arguments->command_line, error) &&
	       layout_send(&payload->layout, &payload->provenance, request, error);
}

enum status command_load(struct arguments *arguments, struct error *error)
{
	struct payload payload = { 0 };
	bool done;

	take_sources(&payload, arguments);
	done = load(&payload, arguments, error);
	payload_free(&payload);
	return status_of(done);
}

enum status command_run(struct arguments *arguments, struct error *error)
{
	struct payload payload = { 0 };
	bool done;

	take_sources(&payload, arguments);
	done = payload_open(&payload, arguments->subject, error) &&
	       payload_add_defaults(&payload, error) &&
	       payload_lay_out(&payload, arguments->command_line, error) &&
	       payload_run(&payload, arguments->flags, error);
	payload_free(&payload);
	return status_of(done);
}

static enum status control(unsigned long code, const struct arguments *arguments,
			   struct error *error)
{
	return status_of(cell_control(code, arguments->subject, arguments->flags, error));
}

static bool lacks_only_its_daemon(const char *name)
{
	enum bulkhead_cell_state state;

	return bulkhead_valid_name(name) && cell_read_state(name, &state) &&
	       state == BULKHEAD_CELL_RUNNING && backends_lack_daemon(name);
}

enum status command_start(struct arguments *arguments, struct error *error)
{
	if (lacks_only_its_daemon(arguments->subject))
		return status_of(backends_ensure(arguments->subject, error));
	return control(BULKHEAD_IOCTL_CELL_START, arguments, error);
}

enum status command_shutdown(struct arguments *arguments, struct error *error)
{
	return control(BULKHEAD_IOCTL_CELL_SHUTDOWN, arguments, error);
}

enum status command_restart(struct arguments *arguments, struct error *error)
{
	return control(BULKHEAD_IOCTL_CELL_RESTART, arguments, error);
}

enum status command_destroy(struct arguments *arguments, struct error *error)
{
	logs_save_cores(arguments->subject);
	return control(BULKHEAD_IOCTL_CELL_DESTROY, arguments, error);
}
