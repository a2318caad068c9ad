// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/port.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

static bool try_call(const struct port *port, unsigned long request, void *argument)
{
	while (ioctl(port->file, request, argument)) {
		if (errno != EINTR)
			return false;
	}
	return true;
}

static bool call(struct port *port, unsigned long request, void *argument)
{
	int none = 0;

	if (try_call(port, request, argument))
		return true;
	if (errno != ESTALE)
		atomic_compare_exchange_strong(&port->failure, &none, errno);
	return false;
}

static bool attach(struct port *port)
{
	struct bulkhead_virtio_attach events = { port->notified, port->changed };

	return call(port, BULKHEAD_VIRTIO_IOCTL_ATTACH, &events);
}

bool port_open(struct port *port, size_t area_size, struct error *error)
{
	void *area = mmap(NULL, area_size, PROT_READ | PROT_WRITE, MAP_SHARED, port->file, 0);

	if (area == MAP_FAILED)
		return fail(error, "cannot map its area: %s", strerror(errno));
	port->area = area;
	port->area_size = area_size;

	port->notified = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	port->changed = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (port->notified < 0 || port->changed < 0 || !attach(port))
		return fail(error, "cannot attach to it: %s", strerror(errno));
	return true;
}

void port_close(struct port *port)
{
	if (!port->area)
		return;
	munmap(port->area, port->area_size);
	close(port->notified);
	close(port->changed);
}

void port_rewind(struct port *port)
{
	attach(port);
}

bool port_prepare(struct port *port, const struct bulkhead_virtio_setup *setup)
{
	return try_call(port, BULKHEAD_VIRTIO_IOCTL_PREPARE, (void *)setup);
}

bool port_info(struct port *port, struct bulkhead_virtio_info *info)
{
	return call(port, BULKHEAD_VIRTIO_IOCTL_INFO, info);
}

void port_needs_reset(struct port *port, uint64_t epoch, uint64_t reason)
{
	struct bulkhead_virtio_failure failure = { epoch, reason };

	call(port, BULKHEAD_VIRTIO_IOCTL_FAIL, &failure);
}

bool port_transfer(struct port *port, struct bulkhead_virtio_transfer *transfer)
{
	return call(port, BULKHEAD_VIRTIO_IOCTL_TRANSFER, transfer);
}
