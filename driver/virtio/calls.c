// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "virtio/calls.h"

#include <linux/arm-smccc.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#define FUNCTION(name) (BULKHEAD_HYPERCALL_BASE + BULKHEAD_HC_VIRTIO_##name)

/*
 * A back end that has been killed still finishes its list, unless the device is busy so many times
 * in a row. A guest that never leaves its registers could otherwise keep the process from ending.
 */
#define TRIES_WHEN_KILLED 10000

static int to_error(u64 status)
{
	switch (status) {
	case BULKHEAD_ACCEPTED:
		return 0;
	case BULKHEAD_REFUSED_VIRTIO_STALE:
		return -ESTALE;
	case BULKHEAD_REFUSED_VIRTIO_IN_USE:
	case BULKHEAD_REFUSED_SEALED:
		return -EBUSY;
	case BULKHEAD_REFUSED_BUSY:
		return -EINTR;
	case BULKHEAD_REFUSED_NO_SUCH_CELL:
	case BULKHEAD_REFUSED_NO_SUCH_VIRTIO:
	case BULKHEAD_REFUSED_WRONG_STATE:
		return -ENODEV;
	default:
		return -EINVAL;
	}
}

static bool must_repeat(u64 status, unsigned int *tries)
{
	if (likely(status != BULKHEAD_REFUSED_BUSY))
		return false;
	cond_resched();
	return ++*tries < TRIES_WHEN_KILLED || !fatal_signal_pending(current);
}

/* For CONTROL and INFO. The buffer is from kmalloc(). These are repeated whatever signal comes. */
static int call_with_buffer(u32 function, struct virtio_address address, void *buffer, size_t size,
			    u64 argument)
{
	struct arm_smccc_res result;

	do {
		cond_resched();
		arm_smccc_1_1_hvc(function, address.cell, virt_to_phys(buffer), size,
				  address.device, argument, &result);
	} while (result.a0 == BULKHEAD_REFUSED_BUSY);
	return to_error(result.a0);
}

int virtio_call_info(struct virtio_address address, struct bulkhead_virtio_info *info, bool rearm)
{
	void *buffer = kzalloc(sizeof(*info), GFP_KERNEL);
	int error;

	if (!buffer)
		return -ENOMEM;
	error = call_with_buffer(FUNCTION(INFO), address, buffer, sizeof(*info), rearm);
	memcpy(info, buffer, sizeof(*info));
	kfree(buffer);
	return error;
}

int virtio_call_control(struct virtio_address address, enum bulkhead_virtio_operation operation,
			const void *data, size_t size)
{
	void *buffer = kmemdup(data, size, GFP_KERNEL);
	int error;

	if (!buffer)
		return -ENOMEM;
	error = call_with_buffer(FUNCTION(CONTROL), address, buffer, size, operation);
	kfree(buffer);
	return error;
}

/* EL2 wants a buffer, which it ignores. Closing a file cannot fail, so none is allocated. */
int virtio_call_detach(struct virtio_address address)
{
	return call_with_buffer(FUNCTION(CONTROL), address, page_address(ZERO_PAGE(0)), sizeof(u64),
				BULKHEAD_VIRTIO_DETACH);
}

/* EL2's pages may be smaller than Linux's. */
static int attach_pages(struct virtio_address address, const u8 *start, size_t count)
{
	u64 pages[BULKHEAD_VIRTIO_ATTACH_PAGES];

	for (size_t i = 0; i < count; i++) {
		const u8 *page = start + i * BULKHEAD_PAGE_SIZE;

		pages[i] = page_to_phys(vmalloc_to_page(page)) + offset_in_page(page);
	}
	return virtio_call_control(address, BULKHEAD_VIRTIO_ATTACH, pages, count * sizeof(*pages));
}

int virtio_call_attach(struct virtio_address address, const void *area, size_t size)
{
	const size_t step = BULKHEAD_VIRTIO_ATTACH_PAGES * BULKHEAD_PAGE_SIZE;
	int error = virtio_call_detach(address);

	for (size_t done = 0; !error && done < size; done += step)
		error = attach_pages(address, area + done,
				     min(size - done, step) / BULKHEAD_PAGE_SIZE);
	if (error)
		virtio_call_detach(address);
	return error;
}

static int complete_pieces(u64 handle, const struct bulkhead_virtio_transfer *transfer)
{
	u64 list = transfer->pieces, left = transfer->piece_count;

	for (;;) {
		struct arm_smccc_res result;
		unsigned int tries = 0;

		do {
			arm_smccc_1_1_hvc(FUNCTION(COMPLETE), handle, transfer->epoch, list, left,
					  &result);
		} while (must_repeat(result.a0, &tries));
		if (result.a0 != BULKHEAD_ACCEPTED)
			return to_error(result.a0);

		left -= result.a1;
		if (!left)
			return 0;
		list += result.a1 * sizeof(struct bulkhead_virtio_piece);
		cond_resched();
	}
}

static int take_chains(u64 handle, struct bulkhead_virtio_transfer *transfer)
{
	struct arm_smccc_res result;
	unsigned int tries = 0;

	do {
		arm_smccc_1_1_hvc(FUNCTION(TAKE), handle, transfer->epoch, transfer->chains,
				  transfer->chain_count, transfer->data, transfer->data_size,
				  transfer->queues, &result);
	} while (must_repeat(result.a0, &tries));
	if (result.a0 != BULKHEAD_ACCEPTED)
		return to_error(result.a0);

	transfer->taken = result.a1;
	transfer->more = result.a2;
	return 0;
}

int virtio_call_transfer(struct virtio_address address, struct bulkhead_virtio_transfer *transfer)
{
	const u64 handle = BULKHEAD_VIRTIO_HANDLE(address.cell, address.device);
	int error = transfer->piece_count ? complete_pieces(handle, transfer) : 0;

	transfer->taken = 0;
	transfer->more = 0;
	if (error || !transfer->queues)
		return error;
	return take_chains(handle, transfer);
}

u32 virtio_call_pending(u32 cell)
{
	struct arm_smccc_res result;

	arm_smccc_1_1_hvc(FUNCTION(PENDING), cell, &result);
	return result.a0 == BULKHEAD_ACCEPTED ? result.a1 : 0;
}
