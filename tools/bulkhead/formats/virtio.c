// SPDX-License-Identifier: BSD-2-Clause
#include "formats/virtio.h"

#include <linux/virtio_ids.h>
#include <net/if.h>
#include <sys/un.h>

#include "formats/descriptor.h"

#define SOCKET_PATH_SIZE sizeof(((struct sockaddr_un *)NULL)->sun_path)
/* Lower addresses are the host's, and the highest of 32 bits means any. */
#define FIRST_GUEST_CID 3
#define LAST_GUEST_CID (UINT32_MAX - 1)

static const struct backend_rules {
	uint32_t device_id; /* or 0 for any */
	size_t source_size; /* with its NUL */
	bool source_is_path;
	uint32_t flags; /* those that it may have */
} backends[] = {
	[BULKHEAD_BACKEND_BLOCK] = { VIRTIO_ID_BLOCK, PATH_MAX, true, BULKHEAD_BACKEND_READ_ONLY },
	[BULKHEAD_BACKEND_NET] = { VIRTIO_ID_NET, IF_NAMESIZE, false, BULKHEAD_BACKEND_NO_VHOST },
	[BULKHEAD_BACKEND_RNG] = { VIRTIO_ID_RNG, 1, false, 0 },
	[BULKHEAD_BACKEND_VSOCK] = { VIRTIO_ID_VSOCK, 1, false, 0 },
	[BULKHEAD_BACKEND_VHOST_USER] = { 0, SOCKET_PATH_SIZE, true, 0 },
};

/* `to` has room for the text and a NUL. Fails if there is a control character. */
static bool copy_text(char *to, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if ((unsigned char)text[i] < ' ' || text[i] == 0x7f)
			return false;
	}
	memcpy(to, text, length);
	to[length] = '\0';
	return true;
}

static bool read_source(struct virtio_spec *spec, const struct bulkhead_virtio_note *note)
{
	const struct backend_rules *rules = &backends[note->backend];
	size_t length = note->item.size - sizeof(*note);

	if (length >= rules->source_size || (!length && rules->source_size > 1))
		return false;
	return copy_text(spec->source, (const char *)(note + 1), length) &&
	       (!rules->source_is_path || spec->source[0] == '/');
}

/* Returns the part that is wrong, or NULL. */
static const char *read_device(struct virtio_spec *spec,
			       const struct bulkhead_virtio_record *record,
			       const struct bulkhead_virtio_note *note)
{
	const struct backend_rules *rules;

	if (!note || note->item.size < sizeof(*note))
		return "note";
	if (!note->backend || note->backend >= ARRAY_SIZE(backends))
		return "back end";
	rules = &backends[note->backend];
	if (rules->device_id && rules->device_id != record->device_id)
		return "type";
	if (note->flags & ~rules->flags)
		return "set of options";

	*spec = (struct virtio_spec){
		.backend = note->backend,
		.device_id = record->device_id,
		.queues = record->queues,
		.queue_size = record->queue_size,
		.read_only = note->flags & BULKHEAD_BACKEND_READ_ONLY,
		.no_vhost = note->flags & BULKHEAD_BACKEND_NO_VHOST,
		.cid = note->cid,
	};
	memcpy(spec->mac, note->mac, sizeof(spec->mac));
	if (!read_source(spec, note))
		return "image, tap or socket";
	if (!copy_text(spec->serial, note->serial, strnlen(note->serial, sizeof(note->serial))))
		return "serial number";
	if (!copy_text(spec->tag, note->tag, strnlen(note->tag, sizeof(note->tag))))
		return "tag";
	if (note->backend == BULKHEAD_BACKEND_VSOCK &&
	    (note->cid < FIRST_GUEST_CID || note->cid > LAST_GUEST_CID))
		return "cid";
	return NULL;
}

bool virtio_specs_read(const struct bulkhead_header *cell, struct virtio_specs *specs,
		       struct error *error)
{
	const struct bulkhead_virtio_record *record;
	const struct bulkhead_item *note = NULL;

	specs->count = 0;
	for_each_record(record, cell, BULKHEAD_RECORD_VIRTIO) {
		const char *wrong = "number";

		note = bulkhead_note(cell, BULKHEAD_NOTE_VIRTIO, note);
		if (specs->count < ARRAY_SIZE(specs->list))
			wrong = read_device(&specs->list[specs->count], record, (const void *)note);
		if (wrong)
			return fail(
				error,
				"%s: virtio device %u has no valid %s; build the descriptor again with this release's bulkhead-config",
				cell->name, specs->count, wrong);
		specs->count++;
	}
	return true;
}
