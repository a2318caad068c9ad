// SPDX-License-Identifier: BSD-2-Clause
/* The commands that change something. */
#include <limits.h>
#include <stdio.h>

#include "commands.h"
#include "driver.h"
#include "machine.h"
#include "refusal.h"

/* Only for images that come through a pipe. */
#define MAX_STREAM_SIZE (512 * MIB)

/* A cell's images, read and laid out. */
struct payload {
	struct file descriptor;
	struct file files[BULKHEAD_MAX_SEGMENTS];
	struct layout layout;
};

static struct bulkhead_request descriptor_request(const struct file *file, uint32_t flags)
{
	return (struct bulkhead_request){
		.data = (uintptr_t)file->content.data,
		.size = file->content.size,
		.flags = flags,
	};
}

/* The driver checks the rest, but cannot see these. */
static bool check_boot_reservations(const struct bulkhead_header *system, const char *path,
				    struct error *error)
{
	struct bulkhead_refusal refusal;
	struct ranges held = { 0 };
	struct machine machine;

	if (machine_open(&machine, error))
		machine_boot_reservations(&machine, &held);
	machine_close(&machine);
	return reservations_avoid(system, &held, BULKHEAD_REFUSED_FIRMWARE_MEMORY, &refusal) ||
	       explain_refusal(&refusal, path, system, error);
}

static bool enable(const struct file *file, const char *path, struct error *error)
{
	struct bulkhead_request check = descriptor_request(file, BULKHEAD_FLAG_CHECK_ONLY);
	struct bulkhead_request request = descriptor_request(file, 0);
	const struct bulkhead_header *system =
		descriptor_in(file, BULKHEAD_KIND_SYSTEM, path, error);

	return system && driver_request(BULKHEAD_IOCTL_ENABLE, &check, path, error) &&
	       check_boot_reservations(system, path, error) &&
	       driver_request(BULKHEAD_IOCTL_ENABLE, &request, path, error);
}

enum status command_enable(struct arguments *arguments, struct error *error)
{
	struct file file;
	bool done = file_open(&file, arguments->subject, BULKHEAD_MAX_DESCRIPTOR_SIZE, error) &&
		    enable(&file, arguments->subject, error);

	file_close(&file);
	return status_of(done);
}

enum status command_disable(struct arguments *arguments, struct error *error)
{
	struct bulkhead_request request = { 0 };

	return status_of(driver_request(BULKHEAD_IOCTL_DISABLE, &request, "cannot disable", error));
}

enum status command_create(struct arguments *arguments, struct error *error)
{
	struct bulkhead_request request;
	struct file file;
	bool done;

	if (!file_open(&file, arguments->subject, BULKHEAD_MAX_DESCRIPTOR_SIZE, error))
		return STATUS_REFUSED;
	request = descriptor_request(&file, arguments->flags);
	done = driver_request(BULKHEAD_IOCTL_CELL_CREATE, &request, arguments->subject, error);
	file_close(&file);
	return status_of(done);
}

static const struct bulkhead_header *open_descriptor(struct payload *payload, const char *path,
						     struct error *error)
{
	if (!file_open(&payload->descriptor, path, BULKHEAD_MAX_DESCRIPTOR_SIZE, error))
		return NULL;
	return descriptor_in(&payload->descriptor, BULKHEAD_KIND_CELL, path, error);
}

static bool lay_out(struct payload *payload, const struct bulkhead_header *cell,
		    struct arguments *arguments, struct error *error)
{
	for (size_t i = 0; i < arguments->source_count; i++) {
		struct source *source = &arguments->sources[i];
		struct file *file = &payload->files[i];

		if (source->kind == SOURCE_STRING)
			continue;
		if (!file_open(file, source->name, MAX_STREAM_SIZE, error))
			return false;
		if (!file->mapped && file->content.size > MAX_STREAM_SIZE)
			return fail(error, "%s: a stream may hold at most %s; give a regular file",
				    source->name, size_phrase(MAX_STREAM_SIZE).text);
		source->content = file->content;
	}
	return layout_build(&payload->layout, cell, arguments->sources, arguments->source_count,
			    arguments->command_line, error);
}

static void free_payload(struct payload *payload)
{
	layout_free(&payload->layout);
	for (size_t i = 0; i < ARRAY_SIZE(payload->files); i++)
		file_close(&payload->files[i]);
	file_close(&payload->descriptor);
}

/* The request only has to name the cell. */
static bool send_layout(const struct layout *layout, struct bulkhead_request request,
			struct error *error)
{
	struct bulkhead_load_segment segments[BULKHEAD_MAX_SEGMENTS];
	struct bulkhead_load load = {
		.entry = layout->entry,
		.argument = layout->device_tree,
		.segments = (uintptr_t)segments,
	};

	/* Every start zeroes the RAM, so the zeros need not travel. */
	for (size_t i = 0; i < layout->count; i++) {
		const struct piece *piece = &layout->pieces[i].piece;

		if (piece->content.size)
			segments[load.count++] =
				(struct bulkhead_load_segment){ piece->address, piece->content.size,
								(uintptr_t)piece->content.data };
	}
	request.data = (uintptr_t)&load;
	request.size = sizeof(load);
	return driver_request(BULKHEAD_IOCTL_CELL_LOAD, &request, layout->cell->name, error);
}

static bool load(struct payload *payload, struct arguments *arguments, struct error *error)
{
	const char *name = arguments->subject;
	const struct bulkhead_header *cell;
	struct bulkhead_request request;
	char path[PATH_MAX];

	if (!driver_require_cell(name, error) || !driver_name_cell(&request, name, error))
		return false;
	if (strcmp(name, "root") == 0)
		return driver_request(BULKHEAD_IOCTL_CELL_LOAD, &request, name, error);
	snprintf(path, sizeof(path), "%s/cells/%s/descriptor", BULKHEAD_SYSFS_PATH, name);
	cell = open_descriptor(payload, path, error);
	return cell && lay_out(payload, cell, arguments, error) &&
	       send_layout(&payload->layout, request, error);
}

enum status command_load(struct arguments *arguments, struct error *error)
{
	struct payload payload = { 0 };
	bool done = load(&payload, arguments, error);

	free_payload(&payload);
	return status_of(done);
}

static bool add_default_image(struct arguments *arguments, const struct bulkhead_header *cell,
			      char path[PATH_MAX], struct error *error)
{
	struct bytes note = note_content(cell, BULKHEAD_NOTE_IMAGE);
	const char *slash = strrchr(arguments->subject, '/');
	int folder = slash ? (int)(slash + 1 - arguments->subject) : 0;

	for (size_t i = 0; i < arguments->source_count; i++) {
		if (is_program(&arguments->sources[i]))
			return true;
	}
	if (!note.size || arguments->source_count == ARRAY_SIZE(arguments->sources))
		return fail(error,
			    "%s: the cell has no default image; name one after the descriptor",
			    arguments->subject);
	snprintf(path, PATH_MAX, "%.*s%.*s", note.data[0] == '/' ? 0 : folder, arguments->subject,
		 (int)note.size, (const char *)note.data);
	arguments->sources[arguments->source_count++] = (struct source){ .name = path };
	return true;
}

/* Until it has started, the cell lasts only as long as this process does. */
static bool create_and_start(const struct payload *payload, const struct arguments *arguments,
			     struct error *error)
{
	struct bulkhead_request create = descriptor_request(
		&payload->descriptor, BULKHEAD_FLAG_PROVISIONAL | arguments->flags);
	struct bulkhead_request request = { 0 };

	if (!driver_request(BULKHEAD_IOCTL_CELL_CREATE, &create, arguments->subject, error))
		return false;
	memcpy(request.name, create.name, sizeof(request.name));
	request.instance = create.instance;
	return send_layout(&payload->layout, request, error) &&
	       driver_request(BULKHEAD_IOCTL_CELL_START, &request, create.name, error);
}

enum status command_run(struct arguments *arguments, struct error *error)
{
	static char default_image[PATH_MAX];
	struct payload payload = { 0 };
	const struct bulkhead_header *cell = open_descriptor(&payload, arguments->subject, error);
	bool done = cell && add_default_image(arguments, cell, default_image, error) &&
		    lay_out(&payload, cell, arguments, error) &&
		    create_and_start(&payload, arguments, error);

	free_payload(&payload);
	return status_of(done);
}

/* A job always ends, but may have had to give up on a CPU. */
static enum status run_job(unsigned long code, const struct arguments *arguments,
			   struct error *error)
{
	const char *name = arguments->subject;
	struct bulkhead_request request;
	char before[256], after[256];

	if (!driver_name_cell(&request, name, error))
		return STATUS_REFUSED;
	request.flags = arguments->flags;
	driver_read(before, sizeof(before), "lost_cpus");
	if (!driver_request(code, &request, name, error))
		return STATUS_REFUSED;

	if (request.outcome & BULKHEAD_OUTCOME_UNANSWERED)
		fprintf(stderr,
			"bulkhead: %s: it did not answer the shutdown request in time, and was stopped anyway\n",
			name);
	if (!driver_read(after, sizeof(after), "lost_cpus") || strcmp(before, after) == 0)
		return STATUS_DONE;
	fprintf(stderr, "bulkhead: %s: a CPU did not answer; lost until the next boot: %s\n", name,
		after);
	/* A cell can be stopped without that CPU, but not started. */
	return status_of(code == BULKHEAD_IOCTL_CELL_SHUTDOWN ||
			 code == BULKHEAD_IOCTL_CELL_DESTROY);
}

enum status command_start(struct arguments *arguments, struct error *error)
{
	return run_job(BULKHEAD_IOCTL_CELL_START, arguments, error);
}

enum status command_shutdown(struct arguments *arguments, struct error *error)
{
	return run_job(BULKHEAD_IOCTL_CELL_SHUTDOWN, arguments, error);
}

enum status command_restart(struct arguments *arguments, struct error *error)
{
	return run_job(BULKHEAD_IOCTL_CELL_RESTART, arguments, error);
}

enum status command_destroy(struct arguments *arguments, struct error *error)
{
	return run_job(BULKHEAD_IOCTL_CELL_DESTROY, arguments, error);
}
