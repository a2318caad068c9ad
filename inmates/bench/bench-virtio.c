/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes requests of a virtio disk, in phases that a plugin counts EL2's instructions for. Each phase
 * has a mark before and after it, and then prints its name and how many times it did its thing.
 */
#include <inmate.h>
#include <inmate/virtio.h>
#include "common/mark.h"

#define ROUNDS 64
#define BATCH 16
#define LARGEST 0x10000
#define SETTLE_US 20000

#define QUEUE_NOTIFY 0x50
#define INTERRUPT_STATUS 0x60
#define CONFIG 0x100

static struct virtio_block disk;
static uint8_t data[BATCH][LARGEST] __attribute__((aligned(4096)));

/* The daemon is asleep at each mark, so that all it does for a phase counts for that one. */
static void settle_and_mark(void)
{
	timer_sleep_us(SETTLE_US);
	mark();
}

static void end_phase(const char *name, size_t size, unsigned int count)
{
	settle_and_mark();
	if (size)
		printf("bench phase %s_%zu %u\n", name, size, count);
	else
		printf("bench phase %s %u\n", name, count);
}

static void read_register(const char *name, unsigned int offset)
{
	settle_and_mark();
	for (unsigned int round = 0; round < ROUNDS; round++) {
		tally_next_exit();
		mmio_read32(disk.device.registers + offset);
	}
	end_phase(name, 0, ROUNDS);
}

/* Each finds the daemon asleep, and so interrupts the root. */
static void notify(void)
{
	settle_and_mark();
	for (unsigned int round = 0; round < ROUNDS; round++) {
		tally_next_exit();
		mmio_write32(disk.device.registers + QUEUE_NOTIFY, 0);
		timer_sleep_us(SETTLE_US / 10);
	}
	end_phase("notify", 0, ROUNDS);
}

/* The device gets one notification for them all. */
static void transfer(enum virtio_block_action action, size_t size, unsigned int count)
{
	static uint8_t statuses[BATCH];
	const uint64_t header[2] = { action, 0 };
	const unsigned int readable = action == VIRTIO_BLOCK_WRITE ? 2 : 1;

	for (unsigned int i = 0; i < count; i++) {
		const struct virtio_buffer buffers[] = {
			{ header, sizeof(header) },
			{ data[i], size },
			{ &statuses[i], 1 },
		};

		statuses[i] = UINT8_MAX;
		virtio_queue_add(&disk.queue, buffers, readable, 3 - readable, &statuses[i]);
	}
	virtio_queue_notify(&disk.queue);

	while (count && virtio_wait(&disk.device)) {
		const uint8_t *status = virtio_queue_collect(&disk.queue, NULL);

		count -= status && !*status;
	}
	if (count)
		panic("a request has failed");
}

static void requests(const char *name, enum virtio_block_action action, size_t size,
		     unsigned int depth)
{
	transfer(action, size, depth);
	settle_and_mark();
	for (unsigned int done = 0; done < ROUNDS; done += depth) {
		transfer(action, size, depth);
		timer_sleep_us(SETTLE_US / 10);
	}
	end_phase(name, size, ROUNDS);
}

int main(void)
{
	static const size_t sizes[] = { 512, 4096, LARGEST };

	if (!virtio_block_open(&disk, 0))
		panic("this cell has no virtio disk");
	virtio_use_interrupt(&disk.device, IRQ_PRIORITY_DEFAULT, NULL, NULL);

	read_register("status", INTERRUPT_STATUS);
	read_register("config", CONFIG);
	notify();
	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++) {
		requests("write", VIRTIO_BLOCK_WRITE, sizes[i], 1);
		requests("read", VIRTIO_BLOCK_READ, sizes[i], 1);
	}
	requests("batched", VIRTIO_BLOCK_READ, 4096, BATCH);
	puts("bench done");
	return 0;
}
