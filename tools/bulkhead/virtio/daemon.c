// SPDX-License-Identifier: BSD-2-Clause
/* Each device has threads of its own, so that one that blocks holds up no other. */
#include "virtio/daemon.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "virtio/services.h"

#define STACK_SIZE (256 * KIB)

struct worker {
	struct worker *next;
	pthread_t thread;
	struct device *device;
	struct lane lane;
	int ending;
};

struct daemon {
	struct device devices[BULKHEAD_MAX_VIRTIO_DEVICES];
	unsigned int opened;
	struct worker *workers;
	int ending; /* an event file: the first thread to end signals it, and the others follow */
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct device *device = worker->device;
	const struct service *service = service_for(device->given);
	int timeout = 0;

	while (!device->port.failure) {
		const uint32_t events = device_wait(device, timeout);

		if (events & EVENT_END)
			break;
		timeout = service->step(device, &worker->lane, events);
	}
	eventfd_write(worker->ending, 1);
	return NULL;
}

static bool start_worker(struct daemon *daemon, struct device *device, unsigned int lane,
			 struct error *error)
{
	struct worker *worker = malloc(sizeof(*worker));
	pthread_attr_t attributes;
	int failure;

	if (!worker)
		return fail(error, "out of memory");
	*worker = (struct worker){ .next = daemon->workers,
				   .device = device,
				   .ending = daemon->ending };
	lane_init(&worker->lane, &device->port, lane);

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	failure = pthread_create(&worker->thread, &attributes, work, worker);
	pthread_attr_destroy(&attributes);
	if (failure) {
		free(worker);
		return fail(error, "cannot start a thread: %s", strerror(failure));
	}
	daemon->workers = worker;
	return true;
}

static bool open_devices(struct daemon *daemon, const struct daemon_setup *setup,
			 struct error *error)
{
	for (unsigned int index = 0; index < setup->device_count; index++) {
		struct device *device = &daemon->devices[daemon->opened++];
		struct error cause;

		if (!device_open(device, setup, index, service_for(&setup->devices[index]),
				 &cause) ||
		    !device_watch(device, daemon->ending, EVENT_END, &cause))
			return fail(error, "virtio device %u: %s", index, cause.text);
	}
	return true;
}

static bool start_workers(struct daemon *daemon, struct error *error)
{
	for (unsigned int index = 0; index < daemon->opened; index++) {
		struct device *device = &daemon->devices[index];

		for (unsigned int lane = 0; lane < service_for(device->given)->threads; lane++) {
			if (!start_worker(daemon, device, lane, error))
				return false;
		}
	}
	return true;
}

static void await_workers(struct daemon *daemon)
{
	while (daemon->workers) {
		struct worker *worker = daemon->workers;

		daemon->workers = worker->next;
		pthread_join(worker->thread, NULL);
		free(worker);
	}
}

static bool check_ports(const struct daemon *daemon, struct error *error)
{
	for (unsigned int index = 0; index < daemon->opened; index++) {
		const int failure = daemon->devices[index].port.failure;

		/* That one means that the cell was destroyed. */
		if (failure && failure != ENODEV)
			return fail(error, "virtio device %u: the driver refused a call: %s", index,
				    strerror(failure));
	}
	return true;
}

bool daemon_serve(const struct daemon_setup *setup, struct error *error)
{
	struct daemon daemon = { 0 };
	bool served;

	if (setup->device_count > ARRAY_SIZE(daemon.devices))
		return fail(error, "a cell has at most %zu virtio devices",
			    ARRAY_SIZE(daemon.devices));
	daemon.ending = eventfd(0, EFD_CLOEXEC);
	if (daemon.ending < 0)
		return fail(error, "cannot make an event file: %s", strerror(errno));

	served = open_devices(&daemon, setup, error) && start_workers(&daemon, error);
	if (served)
		setup->hooks.ready();
	else
		eventfd_write(daemon.ending, 1);
	await_workers(&daemon);
	served = served && check_ports(&daemon, error);

	for (unsigned int index = 0; index < daemon.opened; index++)
		device_close(&daemon.devices[index], service_for(&setup->devices[index]));
	close(daemon.ending);
	return served;
}
