// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "sysfs/virtio_files.h"

#include "core/records.h"
#include "virtio/calls.h"

#include <linux/virtio_ids.h>

static const char *type_name(u32 device_id)
{
	switch (device_id) {
	case VIRTIO_ID_NET:
		return "net";
	case VIRTIO_ID_BLOCK:
		return "block";
	case VIRTIO_ID_RNG:
		return "rng";
	case VIRTIO_ID_VSOCK:
		return "vsock";
	case VIRTIO_ID_FS:
		return "fs";
	default:
		return "other";
	}
}

static const char *state_name(const struct bulkhead_virtio_info *info)
{
	if (!info->prepared)
		return "unprepared";
	if (info->status & BULKHEAD_VIRTIO_NEEDS_RESET)
		return "needs-reset";
	if (info->status & BULKHEAD_VIRTIO_FAILED)
		return "failed";
	if (info->status & BULKHEAD_VIRTIO_DRIVER_OK)
		return "running";
	return info->status ? "starting" : "reset";
}

static ssize_t emit_device(char *text, const struct bulkhead_virtio_info *info)
{
	u64 requests = 0, bytes_out = 0, bytes_in = 0;
	u32 depth = 0, max_depth = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(info->queues); i++) {
		const struct bulkhead_virtio_queue_info *queue = &info->queues[i];

		requests += queue->requests;
		bytes_out += queue->bytes_out;
		bytes_in += queue->bytes_in;
		depth += queue->depth;
		max_depth += queue->max_depth;
	}
	return sysfs_emit(text,
			  "device_id %u\nstatus %u\nfeatures %llu\nepoch %llu\nprepared %u\n"
			  "attached %u\nfaults %u\nfault_kind %u\nfault_queue %u\n"
			  "fault_value %llu\ninterrupts %llu\nrequests %llu\nbytes_out %llu\n"
			  "bytes_in %llu\ndepth %u\nmax_depth %u\ntype %s\nstate %s\n",
			  info->device_id, info->status, info->features, info->epoch,
			  info->prepared, info->attached != 0, info->faults, info->fault.kind,
			  info->fault.queue, info->fault.value, info->interrupts, requests,
			  bytes_out, bytes_in, depth, max_depth, type_name(info->device_id),
			  state_name(info));
}

static ssize_t device_show(struct kobject *kobj, struct kobj_attribute *attribute, char *text)
{
	struct virtio_address address = { .cell = container_of(kobj, struct cell, kobj)->id };
	struct bulkhead_virtio_info info;
	int error = kstrtou32(attribute->attr.name, 10, &address.device);

	if (!error)
		error = virtio_call_info(address, &info, false);
	return error ?: emit_device(text, &info);
}

#define DEVICE_FILE(number) (&(struct kobj_attribute)__ATTR(number, 0444, device_show, NULL).attr)

static struct attribute *device_attrs[] = {
	DEVICE_FILE(0),
	DEVICE_FILE(1),
	DEVICE_FILE(2),
	DEVICE_FILE(3),
	DEVICE_FILE(4),
	DEVICE_FILE(5),
	DEVICE_FILE(6),
	DEVICE_FILE(7),
	DEVICE_FILE(8),
	DEVICE_FILE(9),
	DEVICE_FILE(10),
	DEVICE_FILE(11),
	DEVICE_FILE(12),
	DEVICE_FILE(13),
	DEVICE_FILE(14),
	DEVICE_FILE(15),
	NULL,
};
static_assert(ARRAY_SIZE(device_attrs) == BULKHEAD_MAX_VIRTIO_DEVICES + 1);

static umode_t device_mode(struct kobject *kobj, struct attribute *attribute, int number)
{
	const struct cell *cell = container_of(kobj, struct cell, kobj);

	return number < descriptor_count(cell->descriptor, BULKHEAD_RECORD_VIRTIO) ?
		       attribute->mode :
		       0;
}

static const struct attribute_group device_group = {
	.name = "virtio",
	.attrs = device_attrs,
	.is_visible = device_mode,
};

int virtio_files_add(struct cell *cell)
{
	int error;

	if (!descriptor_has_record(cell->descriptor, BULKHEAD_RECORD_VIRTIO))
		return 0;
	error = sysfs_create_group(&cell->kobj, &device_group);
	cell->has_virtio_files = !error;
	return error;
}

void virtio_files_remove(struct cell *cell)
{
	if (cell->has_virtio_files)
		sysfs_remove_group(&cell->kobj, &device_group);
	cell->has_virtio_files = false;
}
