// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/device.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MOST_EVENTS 8

static struct session session_of(const struct bulkhead_virtio_info *info)
{
	if (!(info->status & BULKHEAD_VIRTIO_DRIVER_OK))
		return (struct session){ 0 };
	return (struct session){ .epoch = info->epoch, .features = info->features };
}

static bool was_ever_served(const struct bulkhead_virtio_info *info)
{
	for (size_t queue = 0; queue < ARRAY_SIZE(info->queues); queue++) {
		if (info->queues[queue].max_depth)
			return true;
	}
	return false;
}

bool device_open(struct device *device, const struct daemon_setup *daemon, unsigned int index,
		 const struct service *service, struct error *error)
{
	const size_t area_size = service->threads * sizeof(struct lane_memory);
	struct bulkhead_virtio_info info;

	*device = (struct device){
		.given = &daemon->devices[index],
		.daemon = daemon,
		.index = index,
		.port = { .file = daemon->devices[index].port },
		.events = epoll_create1(EPOLL_CLOEXEC),
		.report_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (device->events < 0)
		return fail(error, "cannot wait for events: %s", strerror(errno));
	if (!port_info(&device->port, &info))
		return fail(error, "cannot read its state: %s", strerror(errno));
	if (info.max_area_size < area_size)
		return fail(error, "its descriptor allows an area of %u bytes, and it needs %zu",
			    info.max_area_size, area_size);
	if (!port_open(&device->port, info.max_area_size, error) ||
	    !device_watch(device, device->port.notified, EVENT_NOTIFIED, error) ||
	    !device_watch(device, device->port.changed, EVENT_CHANGED, error) ||
	    !device_watch(device, daemon->stop, EVENT_END, error))
		return false;
	/* Only now will a change be signalled, so the state is read again. */
	port_info(&device->port, &info);

	device->queue_size = (uint16_t)info.max_queue_size;
	device->prepared = info.prepared;
	device->session = session_of(&info);
	device->session.inherited = device->session.epoch && was_ever_served(&info);

	device->state = calloc(1, service->state_size);
	if (!device->state)
		return fail(error, "out of memory");
	/* Requests may have been waiting since before the daemon started. */
	device_wake(device);
	return service->open(device, error);
}

void device_close(struct device *device, const struct service *service)
{
	if (device->state && service->close)
		service->close(device);
	free(device->state);
	port_close(&device->port);
	if (device->events >= 0)
		close(device->events);
}

bool device_prepare(struct device *device, struct bulkhead_virtio_setup *setup, unsigned int queues,
		    struct error *error)
{
	for (unsigned int queue = 0; queue < queues; queue++)
		setup->queue_sizes[queue] = device->queue_size;
	/* Once the guest uses it, a device keeps the features that it was first given. */
	if (!port_prepare(&device->port, setup) && !device->prepared)
		return fail(error, "the hypervisor refuses its features and queues: %s",
			    strerror(errno));
	device->prepared = true;
	return true;
}

bool device_refresh(struct device *device)
{
	struct bulkhead_virtio_info info;
	struct session now = { 0 };

	if (port_info(&device->port, &info))
		now = session_of(&info);
	if (now.epoch == device->session.epoch)
		return false;
	device->session = now;
	return true;
}

bool device_watch(struct device *device, int file, enum device_event event, struct error *error)
{
	struct epoll_event watch = { .events = EPOLLIN | EPOLLET, .data.u32 = event };

	if (event == EVENT_END)
		watch.events = EPOLLIN;
	if (event == EVENT_HANGUP)
		watch.events = EPOLLRDHUP | EPOLLET;
	if (epoll_ctl(device->events, EPOLL_CTL_ADD, file, &watch))
		return fail(error, "cannot wait for events: %s", strerror(errno));
	return true;
}

void device_unwatch(struct device *device, int file)
{
	epoll_ctl(device->events, EPOLL_CTL_DEL, file, NULL);
}

uint32_t device_wait(struct device *device, int timeout)
{
	struct epoll_event ready[MOST_EVENTS];
	const int count = epoll_wait(device->events, ready, MOST_EVENTS, timeout);
	uint32_t events = 0;

	for (int index = 0; index < count; index++)
		events |= ready[index].data.u32;
	return events;
}

void device_wake(struct device *device)
{
	eventfd_write(device->port.notified, 1);
}

static void set_problem(struct device *device, const char *text)
{
	const bool has_problem = text[0];

	pthread_mutex_lock(&device->report_lock);
	if (has_problem != device->has_problem)
		device->daemon->hooks.report(device->index, text);
	device->has_problem = has_problem;
	pthread_mutex_unlock(&device->report_lock);
}

void device_report(struct device *device, const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	set_problem(device, text);
}

void device_recover(struct device *device)
{
	set_problem(device, "");
}
