// SPDX-License-Identifier: BSD-2-Clause
/*
 * libFuzzer's way into the virtio daemon. An input chooses a device, and then plays its guest and
 * its tap or vhost-user back end. The daemon must make no call that the hypervisor would refuse,
 * show the guest nothing of another request, and leave the image's size alone.
 */
#include <assert.h>
#include <linux/virtio_ids.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "fuzz_guest.h"
#include "fuzz_input.h"
#include "fuzz_peer.h"
#include "virtio/services.h"

#define IMAGE_SIZE (512 * KIB)
#define MOST_ACTIONS 200

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

static time_t pace;

static const struct served_device choices[] = {
	{ .kind = SERVED_BLOCK },
	{ .kind = SERVED_BLOCK, .read_only = true },
	{ .kind = SERVED_NET },
	{ .kind = SERVED_RNG },
	{ .kind = SERVED_VHOST_USER, .device_id = VIRTIO_ID_BLOCK },
	{ .kind = SERVED_VHOST_USER, .device_id = VIRTIO_ID_NET },
	{ .kind = SERVED_VHOST_USER, .device_id = VIRTIO_ID_RNG },
	{ .kind = SERVED_VHOST_USER, .device_id = VIRTIO_ID_VSOCK },
	{ .kind = SERVED_VHOST_USER, .device_id = VIRTIO_ID_FS },
};

/* Time flies, so that no pause before a reconnection lasts; or stands, and requests are quick. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	static time_t seconds;

	*now = (struct timespec){ .tv_sec = seconds += pace };
	return 0;
}

static void ignore_report(unsigned int device, const char *problem)
{
}

/* Mostly a size that some request has, give or take a little. */
static uint32_t input_size(void)
{
	static const uint32_t usual[] = { 0,   1,    16,   32,	 48,	513,
					  528, 1536, 4097, 4112, 65552, 262145 };
	const uint8_t choice = input_byte();
	uint32_t size = 0;

	if (choice == 0xff) {
		input_bytes(&size, sizeof(size));
		/* Between these, sizes only take longer. */
		return size < 65 * MIB ? size % (5 * MIB) : size;
	}
	return usual[choice % ARRAY_SIZE(usual)] + (choice & 0x80 ? input_byte() : 0);
}

static void send_packet(int wire)
{
	static uint8_t packet[80 * KIB];
	const size_t size = input_size() % sizeof(packet);

	send(wire, memset(packet, HARMLESS, size), size, MSG_DONTWAIT);
}

static uint32_t act(int wire)
{
	uint64_t features;
	uint32_t readable;
	uint8_t queue;

	switch (input_byte() % 16) {
	case 0:
		input_bytes(&features, sizeof(features));
		guest_reset(features);
		return EVENT_CHANGED;
	case 1:
		return input_byte() % 4 ? 0 : EVENT_HANGUP;
	case 2 ... 3:
		send_packet(wire);
		return EVENT_BACK_END;
	case 4 ... 8:
		peer_use();
		return EVENT_BACK_END;
	default:
		queue = input_byte();
		readable = input_size();
		guest_post(queue, readable, input_size());
		return EVENT_NOTIFIED;
	}
}

static void play(struct device *device, const struct service *service, int wire)
{
	uint32_t events = EVENT_CHANGED;
	struct lane lane;

	lane_init(&lane, &device->port, 0);
	guest_reset(UINT64_MAX);
	for (unsigned int count = 0; count < MOST_ACTIONS && input_is_left(); count++) {
		/* The daemon may learn of several things at once, or late. */
		if (input_byte() % 4 != 3) {
			service->step(device, &lane, events);
			events = 0;
		}
		events |= act(wire);
	}
	service->step(device, &lane, events);
}

static int make_file(size_t size)
{
	const int file = memfd_create("fuzz", 0);

	assert(!ftruncate(file, (off_t)size));
	return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t *area;
	static int port, stop;
	const int image = make_file(IMAGE_SIZE);
	struct served_device given;
	struct daemon_setup setup = { &given, 1, { peer_connect, ignore_report, NULL }, 0 };
	struct device device;
	struct error error;
	int tap[2];

	if (!area) {
		port = make_file(FUZZ_AREA_SIZE);
		area = mmap(NULL, FUZZ_AREA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, port, 0);
		stop = eventfd(0, 0);
	}
	assert(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, tap));
	input_start(data, size);
	given = choices[input_byte() % ARRAY_SIZE(choices)];
	given.port = port;
	given.file = given.kind == SERVED_NET ? tap[0] : image;
	given.vhost = -1;
	setup.stop = stop;
	pace = given.kind == SERVED_BLOCK && input_byte() % 2 ? 0 : 3;

	/* What a guest writes to a disk, it may read back. */
	guest_start(area, given.kind == SERVED_BLOCK ? HARMLESS : SECRET);
	memset(area, SECRET, sizeof(struct lane_memory));
	if (device_open(&device, &setup, 0, service_for(&given), &error))
		play(&device, service_for(&given), tap[1]);
	device_close(&device, service_for(&given));

	assert(lseek(image, 0, SEEK_END) == IMAGE_SIZE);
	assert(!given.read_only || lseek(image, 0, SEEK_DATA) < 0);
	peer_stop();
	close(image);
	close(tap[0]);
	close(tap[1]);
	return 0;
}
