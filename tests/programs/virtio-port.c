/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * virtio-port CELL LOAD: creates the cell, runs the command LOAD to give it the guest `probed`, and
 * is the back end of its one device. It prints a line for each promise of the driver's that it saw.
 */
#include <bulkhead/virtio_backend.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/virtio_ids.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include "common.h"

#define EXCHANGES 40
#define PUBLIC_VALUES 101
#define PATIENCE_MS 60000
#define NOBODY 65534

/* Offsets in the area. TAKE is given little room, so that FETCH has to get the rest. */
#define CHAIN 0x0
#define PIECE 0x100
#define ANSWER 0x1000
#define DATA 0x10000
#define TAKE_ROOM 0x1000
#define DATA_END 0x20000

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))
#define FAILS_WITH(call, error) CHECK((call) == -1 && errno == (error))

static const char *cell;
static int control, port;
static uint8_t *area;
static struct bulkhead_virtio_attach events;
static struct bulkhead_virtio_info info;
static struct bulkhead_request request;

static int manage(unsigned long code, const void *data, size_t size)
{
	request = (struct bulkhead_request){ .data = (uintptr_t)data, .size = size };
	snprintf(request.name, sizeof(request.name), "%s", cell);
	return ioctl(control, code, &request);
}

static int shell(const char *format)
{
	char command[256];

	snprintf(command, sizeof(command), format, cell);
	return system(command);
}

static void create(void)
{
	static char descriptor[0x10000];
	char path[64];
	ssize_t size;

	snprintf(path, sizeof(path), "%s.cell", cell);
	size = read(open(path, O_RDONLY), descriptor, sizeof(descriptor));
	CHECK(size > 0 && !manage(BULKHEAD_IOCTL_CELL_CREATE, descriptor, size));
}

/* If this kept the device open, the next attach() would be refused. */
static void open_with_read_only_request(void)
{
	struct bulkhead_request *fixed = mmap(NULL, sizeof(*fixed), PROT_READ | PROT_WRITE,
					      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(fixed != MAP_FAILED);
	snprintf(fixed->name, sizeof(fixed->name), "%s", cell);
	CHECK(!mprotect(fixed, sizeof(*fixed), PROT_READ));
	FAILS_WITH(ioctl(control, BULKHEAD_IOCTL_VIRTIO_OPEN, fixed), EFAULT);
}

static void attach(void)
{
	CHECK((port = manage(BULKHEAD_IOCTL_VIRTIO_OPEN, NULL, 0)) > 0);
	area = mmap(NULL, DATA_END, PROT_READ | PROT_WRITE, MAP_SHARED, port, 0);
	CHECK(area != MAP_FAILED && !ioctl(port, BULKHEAD_VIRTIO_IOCTL_ATTACH, &events));
}

/* How often it has been signalled since the last call. */
static uint64_t signals(int event)
{
	eventfd_t count = 0;

	eventfd_read(event, &count);
	return count;
}

static void await(int event)
{
	CHECK(poll(&(struct pollfd){ event, POLLIN, 0 }, 1, PATIENCE_MS) == 1);
	signals(event);
}

static void await_driver(void)
{
	for (;; await(events.changed)) {
		CHECK(!ioctl(port, BULKHEAD_VIRTIO_IOCTL_INFO, &info));
		if (info.status & BULKHEAD_VIRTIO_DRIVER_OK)
			return;
	}
}

static struct bulkhead_virtio_chain take(void)
{
	struct bulkhead_virtio_transfer transfer = {
		.epoch = info.epoch,
		.queues = 1,
		.chains = CHAIN,
		.chain_count = 2,
		.data = DATA,
		.data_size = TAKE_ROOM,
	};

	memset(area + DATA, 0, DATA_END - DATA);
	for (;;) {
		CHECK(!ioctl(port, BULKHEAD_VIRTIO_IOCTL_TRANSFER, &transfer));
		if (transfer.taken)
			return *(struct bulkhead_virtio_chain *)(area + CHAIN);
		if (!transfer.more)
			await(events.notified);
	}
}

static int carry_out(uint64_t epoch, struct bulkhead_virtio_piece piece)
{
	struct bulkhead_virtio_transfer transfer = { epoch, .pieces = PIECE, .piece_count = 1 };

	memcpy(area + PIECE, &piece, sizeof(piece));
	return ioctl(port, BULKHEAD_VIRTIO_IOCTL_TRANSFER, &transfer);
}

static int finish(uint64_t epoch, struct bulkhead_virtio_chain chain, uint32_t size)
{
	return carry_out(epoch, (struct bulkhead_virtio_piece){ 0, chain.id, BULKHEAD_VIRTIO_FINISH,
								0, size, ANSWER, size });
}

/* Returns how many bytes the guest has handed over. They are its public ones, and no other. */
static size_t serve(struct bulkhead_virtio_chain chain)
{
	CHECK(chain.data == DATA);
	CHECK(!carry_out(info.epoch,
			 (struct bulkhead_virtio_piece){
				 0, chain.id, BULKHEAD_VIRTIO_FETCH, chain.copied,
				 chain.readable - chain.copied, DATA + chain.copied, 0 }));
	for (size_t i = 0; i < DATA_END - DATA; i++)
		CHECK(area[DATA + i] == (i < chain.readable ? i % PUBLIC_VALUES : 0));

	for (size_t i = 0; i < chain.writable; i++)
		area[ANSWER + i] = i % PUBLIC_VALUES;
	CHECK(!finish(info.epoch, chain, chain.writable / 2));
	return chain.readable;
}

static void check_confinement(void)
{
	int status;

	FAILS_WITH(manage(BULKHEAD_IOCTL_VIRTIO_OPEN, NULL, 0), ECANCELED);
	CHECK(request.refusal.code == BULKHEAD_REFUSED_VIRTIO_OPEN);
	CHECK(request.refusal.detail == (uint64_t)getpid());
	request.position = 1;
	FAILS_WITH(ioctl(control, BULKHEAD_IOCTL_VIRTIO_OPEN, &request), ECANCELED);
	CHECK(request.refusal.code == BULKHEAD_REFUSED_NO_SUCH_VIRTIO);
	puts("one holder");

	if (!fork()) {
		CHECK(!setuid(NOBODY) && !ioctl(port, BULKHEAD_VIRTIO_IOCTL_INFO, &info));
		FAILS_WITH(manage(BULKHEAD_IOCTL_VIRTIO_OPEN, NULL, 0), EPERM);
		FAILS_WITH(ioctl(port, BULKHEAD_IOCTL_CELL_DESTROY, &request), ENOTTY);
		CHECK(mmap(NULL, info.max_area_size + 0x10000, PROT_READ, MAP_SHARED, port, 0) ==
		      MAP_FAILED);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	puts("no privilege");
}

static void check_successor(void)
{
	struct bulkhead_virtio_chain before = take(), after;

	CHECK(!munmap(area, DATA_END) && !close(port));
	attach();
	after = take();
	CHECK(after.id == before.id && after.flags == BULKHEAD_VIRTIO_AGAIN && !before.flags);
	serve(after);
	puts("successor resumes");
}

/* The next run posts a chain with the same number, and fails if it gets a wrong answer. */
static void check_restart(void)
{
	const struct bulkhead_virtio_chain old = take();
	const uint64_t old_epoch = info.epoch;

	CHECK(!manage(BULKHEAD_IOCTL_CELL_RESTART, NULL, 0));
	await_driver();
	memset(area + ANSWER, 'x', DATA - ANSWER);
	FAILS_WITH(finish(old_epoch, old, 1), ESTALE);
	FAILS_WITH(finish(info.epoch, old, 1), EINVAL);
	for (unsigned int i = 0; i < 2; i++) {
		struct bulkhead_virtio_chain chain = take();

		CHECK(i || chain.id == old.id);
		FAILS_WITH(finish(old_epoch, chain, 1), ESTALE);
		serve(chain);
	}
	puts("no late completion");
}

static long interrupts(void)
{
	FILE *count = popen("awk '/bulkhead-events/ { print $2 + $3 + $4 }' /proc/interrupts", "r");
	long number;

	CHECK(count && fscanf(count, "%ld", &number) == 1 && !pclose(count));
	return number;
}

/* The guest notifies and resets the device thousands of times, and gets no answer. */
static void check_storm(void)
{
	const struct bulkhead_virtio_chain last = take();
	const long before = interrupts();

	signals(events.notified);
	signals(events.changed);
	CHECK(!finish(info.epoch, last, 0));
	CHECK(!shell("bulkhead cell wait %s --timeout 100"));
	printf("storm: %lu notified, %lu changed, %ld interrupts\n", signals(events.notified),
	       signals(events.changed), interrupts() - before);
}

static void check_destruction(void)
{
	CHECK(!manage(BULKHEAD_IOCTL_CELL_DESTROY, NULL, 0) && signals(events.changed));
	/* The next cell has the same ID. */
	create();
	FAILS_WITH(ioctl(port, BULKHEAD_VIRTIO_IOCTL_INFO, &info), ENODEV);
	FAILS_WITH(ioctl(port, BULKHEAD_VIRTIO_IOCTL_ATTACH, &events), ENODEV);
	attach();
	CHECK(!manage(BULKHEAD_IOCTL_CELL_DESTROY, NULL, 0));
	puts("ends with its cell");
}

int main(int argc, char **argv)
{
	const struct bulkhead_virtio_setup setup = {
		.device_id = VIRTIO_ID_RNG,
		.queue_sizes = { 8 },
	};
	size_t bytes = 0;

	if (argc != 3)
		errx(2, "usage: virtio-port CELL LOAD");
	setlinebuf(stdout);
	cell = argv[1];
	events = (struct bulkhead_virtio_attach){ eventfd(0, EFD_NONBLOCK),
						  eventfd(0, EFD_NONBLOCK) };
	CHECK((control = open(BULKHEAD_DEVICE_PATH, O_RDWR | O_CLOEXEC)) >= 0);

	create();
	open_with_read_only_request();
	attach();
	check_confinement();
	CHECK(!ioctl(port, BULKHEAD_VIRTIO_IOCTL_PREPARE, &setup) && !system(argv[2]));
	CHECK(!manage(BULKHEAD_IOCTL_CELL_START, NULL, 0));

	await_driver();
	for (unsigned int i = 0; i < EXCHANGES; i++)
		bytes += serve(take());
	printf("no secret in %zu bytes\n", bytes);
	check_successor();
	check_restart();
	check_storm();
	check_destruction();
	return 0;
}
