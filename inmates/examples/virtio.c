/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Uses whichever of these the cell has: it prints a random number, counts its runs in the first
 * sector of a blank disk, and sends back whatever a program in Linux sends to its vsock port.
 *
 *	port=5000
 */
#include <inmate.h>
#include <inmate/vsock.h>

static const char signature[] = "Bulkhead's example";

static void print_random_number(void)
{
	static struct virtio_rng rng;
	uint64_t number;

	if (virtio_rng_open(&rng) && virtio_rng_read(&rng, &number, sizeof(number)) == VIRTIO_OK)
		printf("virtio: a random number is %016lx\n", number);
}

static void count_runs(void)
{
	static const char blank[VIRTIO_SECTOR_SIZE];
	static struct virtio_block disk;
	static union {
		char bytes[VIRTIO_SECTOR_SIZE];
		struct {
			uint64_t runs;
			char signature[sizeof(signature)];
		};
	} sector;

	if (!virtio_block_open(&disk, 0))
		return;
	if (virtio_block_read(&disk, 0, &sector, sizeof(sector)) != VIRTIO_OK)
		panic("cannot read the disk");
	if (memcmp(&sector, blank, sizeof(blank)) &&
	    memcmp(sector.signature, signature, sizeof(signature))) {
		printf("virtio: the disk is not blank, so it is left alone\n");
		return;
	}

	memcpy(sector.signature, signature, sizeof(signature));
	sector.runs++;
	if (virtio_block_write(&disk, 0, &sector, sizeof(sector)) != VIRTIO_OK ||
	    virtio_block_flush(&disk) != VIRTIO_OK)
		panic("cannot write the disk");
	printf("virtio: this is run %lu\n", sector.runs);
}

static void await_news(struct vsock *vsock)
{
	if (!vsock_wait(vsock))
		panic("the vsock device needs a reset");
}

static void echo(struct vsock *vsock, struct vsock_socket *socket)
{
	char data[1024];
	long size = 0, sent = 0;

	for (;;) {
		const bool receiving = sent == size;
		long result = receiving ? vsock_receive(socket, data, sizeof(data)) :
					  vsock_send(socket, data + sent, size - sent);

		if (result == VIRTIO_AGAIN) {
			await_news(vsock);
		} else if (result <= 0) {
			return;
		} else if (receiving) {
			size = result;
			sent = 0;
		} else {
			sent += result;
		}
	}
}

static void serve(uint32_t port)
{
	static struct vsock vsock;
	static struct vsock_socket socket;

	if (!vsock_open(&vsock))
		return;
	virtio_use_interrupt(&vsock.device, IRQ_PRIORITY_DEFAULT, NULL, NULL);
	printf("virtio: echoing at %lu:%u\n", vsock.cid, port);
	for (;;) {
		vsock_listen(&vsock, &socket, port);
		echo(&vsock, &socket);
		while (!vsock_close(&socket))
			await_news(&vsock);
	}
}

int main(void)
{
	print_random_number();
	count_runs();
	serve(cmdline_int("port", 5000));
	return 0;
}
