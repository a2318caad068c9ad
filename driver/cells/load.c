// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cells/load.h"

#include "checks/lockdown/lockdown.h"
#include "core/hypercall.h"
#include "core/refusal.h"
#include "devices/power/rates.h"

#include <linux/ctype.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

/* One copy from user space is limited to 2 GiB, and cannot be preempted. */
#define COPY_CHUNK_SIZE SZ_1M

struct staging {
	struct bulkhead_load_plan plan; /* for EL2 */
	struct bulkhead_load_segment segments[BULKHEAD_MAX_SEGMENTS]; /* the caller's */
	struct bulkhead_load_source source;
	u8 *bytes; /* all segments, end to end */
	size_t size;
};

static bool is_hash_or_none(const char hash[BULKHEAD_HASH_LENGTH])
{
	for (unsigned int i = 0; i < BULKHEAD_HASH_LENGTH; i++) {
		if (!isxdigit(hash[i]) || isupper(hash[i]))
			return !memchr_inv(hash, 0, BULKHEAD_HASH_LENGTH);
	}
	return true;
}

static bool is_well_formed(const struct bulkhead_load *load)
{
	return !load->reserved && is_hash_or_none(load->source.image_hash) &&
	       is_hash_or_none(load->source.initrd_hash) && load->source.customized <= 1;
}

static int read_plan(struct staging *staging, struct bulkhead_request *request)
{
	struct bulkhead_load load;
	int error = copy_struct_from_user(&load, sizeof(load), u64_to_user_ptr(request->data),
					  min_t(u64, request->size, PAGE_SIZE));

	if (error)
		return error;
	if (!is_well_formed(&load))
		return -EINVAL;
	if (load.count > BULKHEAD_MAX_SEGMENTS)
		return refuse(&request->refusal, BULKHEAD_REFUSED_TOO_MANY_SEGMENTS, load.count,
			      BULKHEAD_MAX_SEGMENTS);
	if (copy_from_user(staging->segments, u64_to_user_ptr(load.segments),
			   load.count * sizeof(*staging->segments)))
		return -EFAULT;

	staging->source = load.source;
	staging->plan.entry = load.entry;
	staging->plan.argument = load.argument;
	staging->plan.count = load.count;
	for (unsigned int i = 0; i < load.count; i++) {
		staging->plan.segments[i].guest = staging->segments[i].guest;
		staging->plan.segments[i].size = staging->segments[i].size;
		staging->size = size_add(staging->size, staging->segments[i].size);
	}
	return 0;
}

/* EL2 checks this too, but only after Linux would have found memory for the copy. */
static int check_size(const struct cell *cell, size_t size, struct bulkhead_refusal *refusal)
{
	u64 room = bulkhead_image_room(cell->descriptor);

	return size > room ? refuse(refusal, BULKHEAD_REFUSED_IMAGE_TOO_LARGE, size, room) : 0;
}

static int copy_segment(u8 *bytes, const struct bulkhead_load_segment *segment)
{
	for (u64 done = 0; done < segment->size; done += COPY_CHUNK_SIZE) {
		size_t size = min_t(u64, segment->size - done, COPY_CHUNK_SIZE);

		if (copy_from_user(bytes + done, u64_to_user_ptr(segment->data + done), size))
			return -EFAULT;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

static int copy_segments(struct staging *staging)
{
	size_t offset = 0;

	if (!staging->size)
		return 0;
	staging->bytes = __vmalloc(staging->size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!staging->bytes)
		return -ENOMEM;

	for (unsigned int i = 0; i < staging->plan.count; i++) {
		int error = copy_segment(staging->bytes + offset, &staging->segments[i]);

		if (error)
			return error;
		offset += staging->segments[i].size;
	}
	return 0;
}

static int fill_in_rates(struct staging *staging, struct call *call)
{
	size_t offset = 0;

	for (unsigned int i = 0; i < staging->plan.count; i++) {
		size_t size = staging->segments[i].size;
		int error = rates_fill(call->cell, staging->bytes + offset, size, &call->request);

		if (error)
			return error;
		offset += size;
	}
	return 0;
}

static phys_addr_t physical_address(const u8 *byte)
{
	return page_to_phys(vmalloc_to_page(byte)) + offset_in_page(byte);
}

/* How many of these bytes one hypercall can take, which needs them physically contiguous. */
static size_t contiguous_size(const u8 *bytes, size_t size)
{
	phys_addr_t start = physical_address(bytes);
	size_t length = PAGE_SIZE - offset_in_page(bytes);

	size = min_t(size_t, size, BULKHEAD_MAX_TRANSFER);
	while (length < size && physical_address(bytes + length) == start + length)
		length += PAGE_SIZE;
	return min(length, size);
}

static int send(const struct staging *staging, u32 id, struct bulkhead_refusal *refusal)
{
	struct hvc hvc = { .args = { id, virt_to_phys(&staging->plan), sizeof(staging->plan) } };
	int error = hypercall(BULKHEAD_HC_CELL_LOAD_PLAN, &hvc, refusal);
	size_t done = 0;

	while (!error && done < staging->size) {
		const u8 *bytes = staging->bytes + done;
		size_t size = contiguous_size(bytes, staging->size - done);

		hvc = (struct hvc){ .args = { id, physical_address(bytes), size } };
		error = hypercall(BULKHEAD_HC_CELL_LOAD_DATA, &hvc, refusal);
		done += size;
	}
	return error;
}

static int stage_and_send(struct staging *staging, struct call *call)
{
	struct bulkhead_refusal *refusal = &call->request.refusal;
	int error = read_plan(staging, &call->request);

	if (error)
		return error;
	error = check_size(call->cell, staging->size, refusal);
	if (error)
		return error;
	error = copy_segments(staging);
	if (error)
		return error;
	error = fill_in_rates(staging, call);
	if (error)
		return error;
	return send(staging, call->cell->id, refusal);
}

static void note_load(struct cell *cell, const struct staging *staging, u32 flags)
{
	mutex_lock(&cell->status.lock);
	cell->plan = staging->plan;
	cell->source = staging->source;
	mutex_unlock(&cell->status.lock);
	WRITE_ONCE(cell->updating, !!(flags & BULKHEAD_FLAG_MANAGED));
}

int cell_load(struct call *call)
{
	/* Lockdown may have begun since the cell was created. */
	int error = lockdown_check_cell(call->cell, &call->request);
	struct staging *staging;

	if (error)
		return error;
	staging = kzalloc(sizeof(*staging), GFP_KERNEL);
	if (!staging)
		return -ENOMEM;

	error = stage_and_send(staging, call);
	if (!error)
		note_load(call->cell, staging, call->request.flags);
	vfree(staging->bytes);
	kfree(staging);
	return error;
}

/* EL2 takes physical addresses, and a colored root may have no contiguous buffer of more pages. */
static int read_segments(struct call *call, u8 __user *destination, u64 size)
{
	void *buffer = kmalloc(BULKHEAD_PAGE_SIZE, GFP_KERNEL);
	int error = buffer ? 0 : -ENOMEM;

	for (u64 done = 0; !error && done < size; done += BULKHEAD_PAGE_SIZE) {
		size_t part = min_t(u64, size - done, BULKHEAD_PAGE_SIZE);
		struct hvc hvc = { .args = { call->cell->id, virt_to_phys(buffer), part, done } };

		error = hypercall(BULKHEAD_HC_CELL_READ_LOAD, &hvc, &call->request.refusal);
		if (!error && copy_to_user(destination + done, buffer, part))
			error = -EFAULT;
		if (!error && fatal_signal_pending(current))
			error = -EINTR;
		cond_resched();
	}
	kfree(buffer);
	return error;
}

int cell_read_load(struct call *call)
{
	const struct bulkhead_load_plan *plan = &call->cell->plan;
	struct bulkhead_request *request = &call->request;
	u8 __user *destination = u64_to_user_ptr(request->data);
	u64 room = request->size, size = 0;
	struct bulkhead_cell_info info;
	int error = query_cell(call->cell->id, &info);

	if (error)
		return error;
	if (!info.loaded)
		return refuse(&request->refusal, BULKHEAD_REFUSED_NOT_LOADED, 0, 0);

	for (unsigned int i = 0; i < plan->count; i++)
		size += plan->segments[i].size;
	request->size = sizeof(*plan) + size;
	if (room < request->size)
		return 0;
	if (copy_to_user(destination, plan, sizeof(*plan)))
		return -EFAULT;
	return read_segments(call, destination + sizeof(*plan), size);
}
