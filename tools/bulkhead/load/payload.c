// SPDX-License-Identifier: BSD-2-Clause
#include "load/payload.h"

#include <stdio.h>
#include <sys/random.h>

#include "base/text.h"
#include "driver/descriptor_file.h"
#include "driver/driver.h"
#include "system/cells.h"

/* The limit for an image that comes through a pipe. Regular files are mapped, and have none. */
#define MAX_STREAM_SIZE (512 * MIB)
/* How much of a file may be left out of its load, as symbols are, if the file is to be copied. */
#define MAX_COPIED_SURPLUS (64 * MIB)

/* A relative path in a note starts at the descriptor's folder. */
static void resolve_path(const struct payload *payload, uint32_t note_type, char path[PATH_MAX])
{
	struct bytes note = descriptor_note(payload->cell, note_type);
	const char *slash = strrchr(payload->path, '/');
	int folder = slash ? (int)(slash + 1 - payload->path) : 0;

	if (note.size)
		snprintf(path, PATH_MAX, "%.*s%.*s", note.data[0] == '/' ? 0 : folder,
			 payload->path, (int)note.size, (const char *)note.data);
}

bool payload_open(struct payload *payload, const char *path, struct error *error)
{
	payload->path = path;
	payload->cell = descriptor_open(&payload->descriptor, path, BULKHEAD_KIND_CELL, error);
	if (!payload->cell)
		return false;
	resolve_path(payload, BULKHEAD_NOTE_IMAGE, payload->image_path);
	resolve_path(payload, BULKHEAD_NOTE_INITRD, payload->initrd_path);
	return true;
}

static bool add_default(struct payload *payload, const char *path, enum source_kind kind,
			struct error *error)
{
	if (payload->count == ARRAY_SIZE(payload->sources))
		return fail(error, "%s: one load holds at most %zu segments; load fewer", path,
			    ARRAY_SIZE(payload->sources));
	payload->sources[payload->count++] = (struct source){ .name = path, .kind = kind };
	return true;
}

static bool has_source(const struct payload *payload, enum source_kind kind)
{
	return sources_have(payload->sources, payload->count, kind);
}

bool payload_add_defaults(struct payload *payload, struct error *error)
{
	bool has_initrd = payload->initrd_path[0];

	if (!has_source(payload, SOURCE_IMAGE) && !has_source(payload, SOURCE_KERNEL)) {
		if (!payload->image_path[0])
			return fail(
				error,
				"%s: the cell has no default image; name one after the descriptor",
				payload->path);
		if (!add_default(payload, payload->image_path,
				 has_initrd ? SOURCE_KERNEL : SOURCE_IMAGE, error))
			return false;
		payload->sources[payload->count - 1].raw =
			bulkhead_note(payload->cell, BULKHEAD_NOTE_RAW_IMAGE, NULL) != NULL;
	}
	if (has_initrd && has_source(payload, SOURCE_KERNEL) && !has_source(payload, SOURCE_INITRD))
		return add_default(payload, payload->initrd_path, SOURCE_INITRD, error);
	return true;
}

/* Early in a boot, a weak seed is better than waiting for a strong one. */
static uint64_t fresh_seed(void)
{
	uint64_t seed = 0;

	return getrandom(&seed, sizeof(seed), GRND_INSECURE) == sizeof(seed) ? seed : 0;
}

/* The image is the one that starts. Anything that `up` would not have done is a customization. */
static struct provenance find_provenance(const struct payload *payload, const char *command_line)
{
	struct provenance found = { .customized = command_line != NULL };
	bool raw_by_default = bulkhead_note(payload->cell, BULKHEAD_NOTE_RAW_IMAGE, NULL);

	for (size_t i = 0; i < payload->count; i++) {
		const struct source *source = &payload->sources[i];

		if (is_program(source) && !found.image.text[0]) {
			found.image = digest_of(source->content);
			found.customized |= source->raw != raw_by_default;
		} else if (source->kind == SOURCE_INITRD) {
			found.initrd = digest_of(source->content);
		} else {
			found.customized = true;
		}
		found.customized |= source->has_address;
	}
	return found;
}

static bool open_source(const struct payload *payload, struct file *file, const char *path,
			struct error *error)
{
	uint64_t limit = MAX_STREAM_SIZE;

	if (payload->copies_files)
		limit = bulkhead_image_room(payload->cell) + MAX_COPIED_SURPLUS;
	if (!(payload->copies_files ? file_read : file_open)(file, path, limit, error))
		return false;
	return file->mapped || file->content.size <= limit ||
	       fail(error, "%s: a stream may hold at most %s; give a regular file", path,
		    size_phrase(limit).text);
}

bool payload_lay_out(struct payload *payload, const char *command_line, struct error *error)
{
	for (size_t i = 0; i < payload->count; i++) {
		struct source *source = &payload->sources[i];
		struct file *file = &payload->files[i];

		if (source->kind == SOURCE_STRING)
			continue;
		if (!open_source(payload, file, source->name, error))
			return false;
		source->content = file->content;
		source->raw |= payload->raw;
		source->kaslr_seed = fresh_seed();
	}
	if (!layout_build(&payload->layout, payload->cell, payload->sources, payload->count,
			  command_line, error))
		return false;
	payload->provenance = find_provenance(payload, command_line);
	return true;
}

bool load_send(struct bulkhead_load *load, const struct provenance *provenance,
	       struct bulkhead_request request, struct error *error)
{
	struct bulkhead_load_source *source = &load->source;

	*source = (struct bulkhead_load_source){ .customized = provenance->customized };
	memcpy(source->image_hash, provenance->image.text, strlen(provenance->image.text));
	memcpy(source->initrd_hash, provenance->initrd.text, strlen(provenance->initrd.text));
	request.data = (uintptr_t)load;
	request.size = sizeof(*load);
	return driver_request(BULKHEAD_IOCTL_CELL_LOAD, &request, request.name, error);
}

bool layout_send(const struct layout *layout, const struct provenance *provenance,
		 struct bulkhead_request request, struct error *error)
{
	struct bulkhead_load_segment segments[BULKHEAD_MAX_SEGMENTS];
	struct bulkhead_load load = {
		.entry = layout->entry,
		.argument = layout->device_tree,
		.segments = (uintptr_t)segments,
	};

	/* The hypervisor zeroes the RAM at every start, so only the content is sent. */
	for (size_t i = 0; i < layout->pieces.count; i++) {
		const struct piece *piece = &layout->pieces.list[i].piece;

		if (piece->content.size)
			segments[load.count++] =
				(struct bulkhead_load_segment){ piece->address, piece->content.size,
								(uintptr_t)piece->content.data };
	}
	return load_send(&load, provenance, request, error);
}

bool payload_run(const struct payload *payload, uint32_t flags, struct error *error)
{
	struct bulkhead_request create =
		descriptor_request(&payload->descriptor, BULKHEAD_FLAG_PROVISIONAL | flags);
	struct bulkhead_request request = { 0 };

	if (!cell_create_by(&create, payload->path, error))
		return false;
	memcpy(request.name, create.name, sizeof(request.name));
	request.instance = create.instance;
	if (layout_send(&payload->layout, &payload->provenance, request, error) &&
	    driver_request(BULKHEAD_IOCTL_CELL_START, &request, create.name, error))
		return true;
	cell_abandon(&create);
	return false;
}

void payload_free(struct payload *payload)
{
	layout_free(&payload->layout);
	for (size_t i = 0; i < ARRAY_SIZE(payload->files); i++)
		file_close(&payload->files[i]);
	file_close(&payload->descriptor);
}
