/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The library's virtio drivers. The first disk has 4 MiB and the serial number "first", and the
 * second is read-only and full of "R". In a cell, a program echoes at the root's port 7000.
 */
#include <inmate/vsock.h>
#include "common/secret.h"

#define SECTOR VIRTIO_SECTOR_SIZE
#define DISK_SIZE (4 << 20)
#define LARGE (DISK_SIZE / 2 + 17 * SECTOR) /* more than the daemon's area holds */
#define ECHO_PORT 7000
#define CLOSED_PORT 7001
#define NOT_RAM 0x09000000

static struct virtio_block disk;
static struct vsock vsock;
static struct vsock_socket socket;
static uint8_t sent[LARGE + 1], received[LARGE + 3];

static void open_disk(unsigned int index)
{
	if (disk.device.registers)
		virtio_close(&disk.device);
	EXPECT(virtio_block_open(&disk, index), true);
	virtio_use_interrupt(&disk.device, IRQ_PRIORITY_DEFAULT, NULL, NULL);
}

static void fill(uint8_t *bytes, size_t size, unsigned int seed)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = (i + i / 127 + seed) % 128;
}

TEST(disk_gives_back_what_was_written_at_any_size_and_alignment)
{
	static const size_t sizes[] = { SECTOR, 4096, 0x10000 + SECTOR, LARGE };

	open_disk(0);
	EXPECT(disk.sectors, DISK_SIZE / SECTOR);
	EXPECT(disk.read_only, false);
	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++) {
		context("%zu bytes", sizes[i]);
		fill(sent + 1, sizes[i], i);
		EXPECT(virtio_block_write(&disk, 3 + i, sent + 1, sizes[i]), VIRTIO_OK);
		EXPECT(virtio_block_read(&disk, 3 + i, received + 3, sizes[i]), VIRTIO_OK);
		EXPECT(memcmp(sent + 1, received + 3, sizes[i]), 0);
	}
	EXPECT(virtio_block_flush(&disk), VIRTIO_OK);
}

TEST(full_queue_of_requests_completes_with_no_interrupt)
{
	static struct virtio_block_request requests[100];
	unsigned int count = 0;

	virtio_close(&disk.device);
	EXPECT(virtio_block_open(&disk, 0), true);
	fill(sent, ARRAY_SIZE(requests) * SECTOR, 9);
	for (;; count++) {
		requests[count] = (struct virtio_block_request){
			.action = VIRTIO_BLOCK_WRITE,
			.sector = count,
			.data = sent + count * SECTOR,
			.size = SECTOR,
		};
		if (!virtio_block_submit(&disk, &requests[count]))
			break;
	}
	EXPECT(count, disk.queue.size / 3);

	/* This one has to wait for room. */
	EXPECT(virtio_block_write(&disk, count, sent + count * SECTOR, SECTOR), VIRTIO_OK);
	for (unsigned int i = 0; i < count; i++)
		EVENTUALLY((virtio_block_poll(&disk), requests[i].result), VIRTIO_OK);
	EXPECT(virtio_block_read(&disk, 0, received, (count + 1) * SECTOR), VIRTIO_OK);
	EXPECT(memcmp(sent, received, (count + 1) * SECTOR), 0);
	EXPECT(irq_is_pending(disk.device.irq), false);
}

TEST(disk_has_its_serial_number_and_ends_where_it_says)
{
	char serial[VIRTIO_SERIAL_SIZE + 1] = "";
	struct virtio_block_request request = {
		.action = VIRTIO_BLOCK_SERIAL,
		.data = serial,
		.size = VIRTIO_SERIAL_SIZE,
	};

	open_disk(0);
	EXPECT(virtio_block_submit(&disk, &request), true);
	EVENTUALLY((virtio_block_poll(&disk), request.result), VIRTIO_OK);
	EXPECT_TEXT(serial, "first");
	EXPECT(virtio_block_read(&disk, disk.sectors - 1, received, SECTOR), VIRTIO_OK);
	EXPECT(virtio_block_read(&disk, disk.sectors - 1, received, 2 * SECTOR), VIRTIO_IO_ERROR);
}

TEST(read_only_disk_refuses_a_write)
{
	static struct virtio_block none;

	open_disk(1);
	EXPECT(disk.read_only, true);
	EXPECT(virtio_block_write(&disk, 0, sent, SECTOR), VIRTIO_IO_ERROR);
	EXPECT(virtio_block_read(&disk, 0, received, SECTOR), VIRTIO_OK);
	EXPECT(received[0], 'R');
	EXPECT(virtio_block_open(&none, 2), false);
}

TEST(random_bytes_have_every_value)
{
	static struct virtio_rng rng;
	bool seen[256] = { false };

	EXPECT(virtio_rng_open(&rng), true);
	virtio_use_interrupt(&rng.device, IRQ_PRIORITY_DEFAULT, NULL, NULL);
	/* One is missing from so many with a chance of less than 1 in 10^14. */
	EXPECT(virtio_rng_read(&rng, received, 10001), VIRTIO_OK);
	for (unsigned int i = 0; i < 10001; i++)
		seen[received[i]] = true;
	EXPECT(memchr(seen, 0, sizeof(seen)), NULL);
	virtio_close(&rng.device);
}

static void connect_to(uint32_t port)
{
	skip_if_bare();
	if (!vsock.cid) {
		EXPECT(vsock_open(&vsock), true);
		virtio_use_interrupt(&vsock.device, IRQ_PRIORITY_DEFAULT, NULL, NULL);
	}
	vsock_connect(&vsock, &socket, VSOCK_ROOT_CID, port);
	while (socket.state == VSOCK_CONNECTING && vsock_wait(&vsock))
		vsock_poll(&vsock);
}

TEST(socket_carries_many_times_its_buffer_both_ways)
{
	const size_t size = 20 * VSOCK_BUFFER_SIZE + 5;
	size_t out = 0, in = 0;

	connect_to(ECHO_PORT);
	EXPECT(socket.state, VSOCK_CONNECTED);
	fill(sent, size, 5);
	while (in < size) {
		long put = vsock_send(&socket, sent + out, size - out);
		long got = vsock_receive(&socket, received + in, 3000);

		EXPECT(put >= VIRTIO_AGAIN && (got > 0 || got == VIRTIO_AGAIN), true);
		out += put > 0 ? put : 0;
		in += got > 0 ? got : 0;
		if (put <= 0 && got < 0)
			EXPECT(vsock_wait(&vsock), true);
	}
	EXPECT(memcmp(sent, received, size), 0);
	EVENTUALLY(vsock_close(&socket), true);
	EVENTUALLY(vsock_all_sent(&vsock), true);
}

TEST(connection_to_a_closed_port_is_refused)
{
	connect_to(CLOSED_PORT);
	EXPECT(socket.state, VSOCK_CLOSED);
	EXPECT(vsock_send(&socket, sent, 1), VIRTIO_NOT_CONNECTED);
	EXPECT(vsock_receive(&socket, received, 1), VIRTIO_NOT_CONNECTED);
}

TEST(buffer_outside_ram_makes_the_disk_need_a_reset_which_mends_it)
{
	skip_if_bare();
	open_disk(1);
	EXPECT(virtio_block_read(&disk, 0, (void *)NOT_RAM, SECTOR), VIRTIO_NEEDS_RESET);
	EXPECT(virtio_block_read(&disk, 0, received, SECTOR), VIRTIO_NEEDS_RESET);
	open_disk(1);
	EXPECT(virtio_block_read(&disk, 0, received, SECTOR), VIRTIO_OK);
}

/* Three sectors in three odd pieces. Returns the status, and how many bytes are not the secret's. */
static uint8_t request_amid_secret(uint64_t action, uint64_t sector, size_t *overwritten)
{
	const uint64_t header[2] = { action, sector };
	const unsigned int readable = action == VIRTIO_BLOCK_WRITE ? 4 : 1;
	struct virtio_buffer buffers[5];

	secret_start_over();
	buffers[0] = secret_buffer(sizeof(header));
	buffers[1] = secret_buffer(1);
	buffers[2] = secret_buffer(SECTOR + 6);
	buffers[3] = secret_buffer(2 * SECTOR - 7);
	buffers[4] = secret_buffer(1);
	memcpy((void *)buffers[0].data, header, sizeof(header));
	if (action == VIRTIO_BLOCK_WRITE)
		fill_public(&buffers[1], 3 * SECTOR);

	EXPECT(virtio_queue_add(&disk.queue, buffers, readable, 5 - readable, &disk), true);
	virtio_queue_notify(&disk.queue);
	EXPECT(virtio_wait(&disk.device), true);
	EXPECT(virtio_queue_collect(&disk.queue, NULL), &disk);
	*overwritten = secret_overwritten();
	return *(const uint8_t *)buffers[4].data;
}

/* The root then searches its daemon for the secret, and for the public bytes. */
TEST(device_writes_only_its_buffers_amid_a_secret)
{
	const size_t header_and_status = 17;
	size_t overwritten;

	open_disk(0);
	EXPECT(request_amid_secret(VIRTIO_BLOCK_READ, disk.sectors, &overwritten), 1);
	EXPECT(overwritten == header_and_status || overwritten == header_and_status + 3 * SECTOR,
	       true);
	EXPECT(request_amid_secret(VIRTIO_BLOCK_READ, 8, &overwritten), 0);
	EXPECT(overwritten, header_and_status + 3 * SECTOR);
	EXPECT(request_amid_secret(VIRTIO_BLOCK_WRITE, 8, &overwritten), 0);
	EXPECT(overwritten, header_and_status + 3 * SECTOR);
}

int main(void)
{
	return run_tests(NULL, NULL);
}
