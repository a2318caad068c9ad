// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "virtio/calls.h"

#include <linux/arm-smccc.h>
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

/* Arguments are cast to u64: arm_smccc_1_1_hvc() leaves the upper half of a u32 unspecified. */
#define FUNCTION(name) (BULKHEAD_HYPERCALL_BASE + BULKHEAD_HC_VIRTIO_##name)

/* A guest can keep its device busy for ever, so a caller sleeps between tries after so many. */
#define TRIES_WITHOUT_SLEEP 256U
#define BUSY_SLEEP_US 100

/*
 * A back end that has been killed goes on with its list for so many calls, busy ones included.
 * They move over 128 MiB even for a guest with its caches off, which is more than any list of the
 * daemon's has. Neither an endless list nor a busy device can then keep the process from ending.
 */
#define CALLS_WHEN_KILLED 16384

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

/* Comes between two calls. `tries` counts those in a row that have found the device busy. */
static void pause_after(u64 status, unsigned int *tries)
{
	*tries = status == BULKHEAD_REFUSED_BUSY ? min(*tries + 1, TRIES_WITHOUT_SLEEP) : 0;
	if (*tries == TRIES_WITHOUT_SLEEP)
		usleep_range(BUSY_SLEEP_US, 2 * BUSY_SLEEP_US);
	else
		cond_resched();
}

/* What one half of a transfer has used up. */
struct effort {
	unsigned int tries;
	unsigned int calls_since_kill;
};

static bool may_call_again(u64 status, struct effort *effort)
{
	pause_after(status, &effort->tries);
	return !fatal_signal_pending(current) || ++effort->calls_since_kill < CALLS_WHEN_KILLED;
}

/* For CONTROL and INFO. The buffer is from kmalloc(). These are repeated whatever signal comes. */
static int call_with_buffer(u32 function, struct virtio_address address, void *buffer, size_t size,
			    u64 argument)
{
	struct arm_smccc_res result;
	unsigned int tries = 0;

	do {
		arm_smccc_1_1_hvc(function, (u64)address.cell, virt_to_phys(buffer), size,
				  (u64)address.device, argument, &result);
		pause_after(result.a0, &tries);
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
	struct arm_smccc_res result;
	struct effort effort = {};

	do {
		arm_smccc_1_1_hvc(FUNCTION(COMPLETE), handle, transfer->epoch, list, left, &result);
		if (result.a0 == BULKHEAD_REFUSED_BUSY)
			continue;
		if (result.a0 != BULKHEAD_ACCEPTED)
			return to_error(result.a0);

		left -= result.a1;
		if (!left)
			return 0;
		list += result.a1 * sizeof(struct bulkhead_virtio_piece);
	} while (may_call_again(result.a0, &effort));
	return -EINTR;
}

static int take_chains(u64 handle, struct bulkhead_virtio_transfer *transfer)
{
	struct arm_smccc_res result;
	struct effort effort = {};

	do {
		arm_smccc_1_1_hvc(FUNCTION(TAKE), handle, transfer->epoch, (u64)transfer->chains,
				  (u64)transfer->chain_count, (u64)transfer->data,
				  (u64)transfer->data_size, (u64)transfer->queues, &result);
	} while (result.a0 == BULKHEAD_REFUSED_BUSY && may_call_again(result.a0, &effort));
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

	arm_smccc_1_1_hvc(FUNCTION(PENDING), (u64)cell, &result);
	return result.a0 == BULKHEAD_ACCEPTED ? result.a1 : 0;
}
