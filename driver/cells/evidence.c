// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cells/evidence.h"

#include "core/hypercall.h"
#include "core/refusal.h"
#include "monitor/fault_text.h"

#include <linux/io.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <bulkhead/supervision.h>

/* EL2 takes physical addresses, and a colored root may have no larger contiguous buffer. */
#define CHUNK_SIZE BULKHEAD_PAGE_SIZE

static_assert(sizeof_field(struct bulkhead_failure_list, texts[0]) == FAULT_TEXT_SIZE);

/* The caller holds cell_list_lock. */
static int ask(struct call *call, u32 number, void *buffer, size_t size)
{
	struct bulkhead_request *request = &call->request;
	struct bulkhead_info info;
	struct hvc hvc;
	int error = cell_find(call) ?: query_hypervisor(&info);

	if (error)
		return error;
	if (cell_is_root(call->cell))
		return refuse(&request->refusal, BULKHEAD_REFUSED_IS_ROOT, 0, 0);
	if (!(info.features & BULKHEAD_FEATURE_SUPERVISION))
		return refuse(&request->refusal, BULKHEAD_REFUSED_NOT_BUILT_IN,
			      BULKHEAD_FEATURE_SUPERVISION, 0);
	hvc = (struct hvc){
		.args = { call->cell->id, virt_to_phys(buffer), size, request->position },
	};
	return hypercall(number, &hvc, &request->refusal);
}

static int list_failures(struct call *call, void *buffer)
{
	struct bulkhead_failure_list *list = buffer;
	int error = ask(call, BULKHEAD_HC_EVIDENCE_LIST, &list->failures, sizeof(list->failures));

	for (unsigned int slot = 0; !error && slot < BULKHEAD_EVIDENCE_SLOTS; slot++) {
		const struct bulkhead_failure *failure = &list->failures.kept[slot];

		if (failure->number)
			describe_fault(list->texts[slot], call->cell, &failure->fault,
				       failure->time);
	}
	return error;
}

static int read_chunk(struct call *call, void *buffer)
{
	return ask(call, BULKHEAD_HC_EVIDENCE_READ, buffer, call->request.size);
}

/* The list's lock is not held for the copy, so that a page fault cannot block management. */
static int answer(struct call *call, int (*fill)(struct call *call, void *buffer), size_t most)
{
	struct bulkhead_request *request = &call->request;
	void *buffer = kzalloc(CHUNK_SIZE, GFP_KERNEL);
	int error;

	if (!buffer)
		return -ENOMEM;
	request->size = min_t(u64, request->size, most);
	down_read(&cell_list_lock);
	error = fill(call, buffer);
	up_read(&cell_list_lock);
	if (!error && copy_to_user(u64_to_user_ptr(request->data), buffer, request->size))
		error = -EFAULT;
	kfree(buffer);
	return error;
}

int cell_list_evidence(struct call *call)
{
	return answer(call, list_failures, sizeof(struct bulkhead_failure_list));
}

int cell_read_evidence(struct call *call)
{
	return answer(call, read_chunk, CHUNK_SIZE);
}
