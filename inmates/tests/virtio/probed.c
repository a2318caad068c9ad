/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The guest of tests/programs/virtio-port.c. It posts chains amid a secret, and checks that the
 * answer to each is its first half of public bytes and nothing else. An empty answer starts a storm.
 */
#include "common/secret.h"

#define BUFFERS 3 /* in each direction */
#define LARGEST_BUFFER 9000
#define QUEUE_NOTIFY 0x50
#define STORM_NOTIFICATIONS 5000
#define STORM_RESETS 200

static struct virtio_device device;
static struct virtio_queue queue;

static void start_device(void)
{
	if (!virtio_open(&device, VIRTIO_RNG, 0, 0) || !virtio_queue_init(&queue, &device, 0, 8))
		panic("the device does not start");
	virtio_start(&device);
}

static void check_answer(const struct virtio_buffer *writable, size_t size)
{
	static uint8_t expected[BUFFERS * LARGEST_BUFFER];
	const uint8_t *next = expected;

	fill_public(&(struct virtio_buffer){ expected, size }, size);
	for (; size; writable++) {
		size_t part = size < writable->size ? size : writable->size;

		if (memcmp(writable->data, next, part))
			panic("the answer is wrong");
		next += part;
		size -= part;
	}
}

static bool exchange(uint64_t *random)
{
	struct virtio_buffer buffers[2 * BUFFERS];
	size_t sizes[2] = { 0, 0 };
	uint32_t written;

	secret_start_over();
	for (unsigned int i = 0; i < ARRAY_SIZE(buffers); i++) {
		unsigned int most = random_below(random, 2) ? LARGEST_BUFFER : 20;

		buffers[i] = secret_buffer(1 + random_below(random, most));
		sizes[i / BUFFERS] += buffers[i].size;
	}
	fill_public(buffers, sizes[0]);

	virtio_queue_add(&queue, buffers, BUFFERS, BUFFERS, &queue);
	virtio_queue_notify(&queue);
	if (!virtio_wait(&device) || !virtio_queue_collect(&queue, &written))
		panic("the device needs a reset");
	if ((written && written != sizes[1] / 2) || secret_overwritten() != sizes[0] + written)
		panic("%u bytes of %zu were written, or others besides", written, sizes[1]);
	check_answer(&buffers[BUFFERS], written);
	return written;
}

int main(void)
{
	uint64_t random = 1;

	start_device();
	virtio_use_interrupt(&device, IRQ_PRIORITY_DEFAULT, NULL, NULL);
	while (exchange(&random))
		continue;

	for (unsigned int i = 0; i < STORM_NOTIFICATIONS; i++)
		mmio_write32(device.registers + QUEUE_NOTIFY, 0);
	for (unsigned int i = 0; i < STORM_RESETS; i++) {
		virtio_close(&device);
		start_device();
		mmio_write32(device.registers + QUEUE_NOTIFY, 0);
	}
	return 0;
}
