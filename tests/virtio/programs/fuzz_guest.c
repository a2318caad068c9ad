// SPDX-License-Identifier: BSD-2-Clause
/* Hands the guest's chains to the daemon, and aborts at any call that the hypervisor would refuse. */
#include <assert.h>
#include <errno.h>

#include "fuzz_guest.h"
#include "fuzz_input.h"

#define QUEUES 3
#define HEAD 48
/* Longer than any field that an answer copies from its request. */
#define LEAK 16

struct posted {
	enum {
		FREE,
		AVAILABLE,
		TAKEN
	} state;
	uint32_t readable, writable;
	uint8_t head[HEAD];
};

int __wrap_ioctl(int file, unsigned long request, void *argument);

static struct {
	uint8_t *area;
	uint8_t payload;
	struct bulkhead_virtio_info info;
	struct posted chains[QUEUES][FUZZ_QUEUE_SIZE];
} guest;

void guest_start(uint8_t *area, uint8_t payload)
{
	memset(&guest, 0, sizeof(guest));
	guest.area = area;
	guest.payload = payload;
	guest.info.max_queue_size = FUZZ_QUEUE_SIZE;
	guest.info.max_area_size = FUZZ_AREA_SIZE;
}

void guest_reset(uint64_t features)
{
	memset(guest.chains, 0, sizeof(guest.chains));
	guest.info.epoch++;
	guest.info.features = features;
	guest.info.status = BULKHEAD_VIRTIO_DRIVER_OK;
}

void guest_post(unsigned int queue, uint32_t readable, uint32_t writable)
{
	for (unsigned int id = 0; id < FUZZ_QUEUE_SIZE; id++) {
		struct posted *chain = &guest.chains[queue % QUEUES][id];

		if (chain->state == FREE) {
			*chain = (struct posted){ AVAILABLE, readable, writable, { 0 } };
			input_bytes(chain->head, input_byte() % (HEAD + 1));
			return;
		}
	}
}

static void copy_out(const struct posted *chain, uint32_t start, uint32_t size, uint32_t data)
{
	memset(guest.area + data, guest.payload, size);
	if (start < HEAD)
		memcpy(guest.area + data, chain->head + start, min_u64(size, HEAD - start));
}

static void carry_out(const struct bulkhead_virtio_piece *piece)
{
	const uint64_t end = (uint64_t)piece->start + piece->size;
	struct posted *chain;
	uint8_t leak[LEAK];

	assert(piece->queue < QUEUES && piece->id < FUZZ_QUEUE_SIZE);
	chain = &guest.chains[piece->queue][piece->id];
	assert(chain->state == TAKEN && (uint64_t)piece->data + piece->size <= FUZZ_AREA_SIZE);
	if (piece->action == BULKHEAD_VIRTIO_FETCH) {
		assert(end <= chain->readable);
		copy_out(chain, piece->start, piece->size, piece->data);
		return;
	}
	assert(end <= chain->writable && piece->written <= chain->writable);
	assert(!memmem(guest.area + piece->data, piece->size, memset(leak, SECRET, LEAK), LEAK));
	if (piece->action == BULKHEAD_VIRTIO_FINISH)
		chain->state = FREE;
}

static void take(struct bulkhead_virtio_transfer *call)
{
	struct bulkhead_virtio_chain *list = (void *)(guest.area + call->chains);
	uint32_t used = 0;

	for (uint16_t index = 0; index < QUEUES * FUZZ_QUEUE_SIZE; index++) {
		const uint16_t queue = index / FUZZ_QUEUE_SIZE, id = index % FUZZ_QUEUE_SIZE;
		struct posted *chain = &guest.chains[queue][id];
		const uint32_t copied = (uint32_t)min_u64(chain->readable, call->data_size - used);

		if (chain->state != AVAILABLE || !(call->queues & BIT(queue)))
			continue;
		if (call->taken == call->chain_count || used == call->data_size) {
			call->more |= (uint32_t)BIT(queue);
			continue;
		}
		copy_out(chain, 0, copied, call->data + used);
		list[call->taken++] = (struct bulkhead_virtio_chain){
			queue, id, 0, chain->readable, chain->writable, call->data + used, copied
		};
		chain->state = TAKEN;
		used += (uint32_t)align_up(copied, BULKHEAD_VIRTIO_ALIGN);
	}
}

static int transfer(struct bulkhead_virtio_transfer *call)
{
	const struct bulkhead_virtio_piece *pieces = (void *)(guest.area + call->pieces);

	if (call->epoch != guest.info.epoch) {
		errno = ESTALE;
		return -1;
	}
	for (uint32_t index = 0; index < call->piece_count; index++)
		carry_out(&pieces[index]);
	take(call);
	return 0;
}

static void hand_out_again(void)
{
	for (unsigned int index = 0; index < QUEUES * FUZZ_QUEUE_SIZE; index++) {
		struct posted *chain =
			&guest.chains[index / FUZZ_QUEUE_SIZE][index % FUZZ_QUEUE_SIZE];

		if (chain->state == TAKEN)
			chain->state = AVAILABLE;
	}
}

int __wrap_ioctl(int file, unsigned long request, void *argument)
{
	if (request == BULKHEAD_VIRTIO_IOCTL_TRANSFER)
		return transfer(argument);
	if (request == BULKHEAD_VIRTIO_IOCTL_INFO)
		memcpy(argument, &guest.info, sizeof(guest.info));
	if (request == BULKHEAD_VIRTIO_IOCTL_ATTACH)
		hand_out_again();
	return 0;
}
