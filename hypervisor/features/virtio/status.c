/* SPDX-License-Identifier: BSD-2-Clause */
#include <features/virtio/queue.h>
#include <features/virtio/status.h>

/* ACKNOWLEDGE, DRIVER, and the three that mean something to EL2. */
#define DRIVERS_BITS \
	(0x03 | BULKHEAD_VIRTIO_DRIVER_OK | BULKHEAD_VIRTIO_FEATURES_OK | BULKHEAD_VIRTIO_FAILED)

void status_reset(struct virtio_device *device)
{
	for_each_bit(number, device->ready)
		queue_stop(device, number);
	memset(&device->driver, 0, sizeof(device->driver));
	device->epoch++;
	device->features = 0;
	device->running = false;
	device->retired = 0;
	atomic_write(&device->interrupt_status, 0);
	write_once(&device->status, 0);
	device_tell_change(device);
}

static struct bulkhead_virtio_fault fault_of_features(const struct virtio_device *device)
{
	const u32 *halves = device->driver.driver_features;

	return (struct bulkhead_virtio_fault){
		.kind = BULKHEAD_VIRTIO_FAULT_FEATURES,
		.value = read_once(&halves[0]) | (u64)read_once(&halves[1]) << 32,
	};
}

/* A driver that does not find FEATURES_OK set afterwards gives up, so the cause is noted here. */
static bool negotiate(struct virtio_device *device)
{
	struct bulkhead_virtio_fault fault = fault_of_features(device);
	u64 wanted = fault.value;

	if (wanted & ~device->offered_features) {
		device_note_fault(device, fault);
		return false;
	}
	device->features = wanted;
	return true;
}

static void start(struct vcpu *self, struct virtio_device *device)
{
	if (device->status & BULKHEAD_VIRTIO_NEEDS_RESET) {
		/* The fault came before the driver could be interrupted. */
		device_interrupt(self, device, INTERRUPT_CONFIGURATION);
	} else if (!(device->status & BULKHEAD_VIRTIO_FEATURES_OK)) {
		device_fail(self, device, fault_of_features(device));
	} else {
		device->running = true;
	}
}

/* Only a reset clears a bit. */
static void add_bits(struct vcpu *self, struct virtio_device *device, u32 value)
{
	u32 added = value & DRIVERS_BITS & ~device->status;

	if (added & BULKHEAD_VIRTIO_FEATURES_OK && !negotiate(device))
		added &= ~BULKHEAD_VIRTIO_FEATURES_OK;
	write_once(&device->status, device->status | added);
	if (added & BULKHEAD_VIRTIO_DRIVER_OK)
		start(self, device);
	if (added & (BULKHEAD_VIRTIO_DRIVER_OK | BULKHEAD_VIRTIO_FAILED))
		device_tell_change(device);
}

/* A CPU that has not halted with its cell must not set a device up for the next run. */
static bool is_usable(const struct virtio_device *device)
{
	return device->open && device->device_id;
}

void status_write(struct vcpu *self, struct virtio_device *device, u32 value)
{
	lock(&device->port->lock);
	if (is_usable(device) && value) {
		add_bits(self, device, value);
	} else if (is_usable(device)) {
		status_reset(device);
		device_update_line(self, device);
	}
	unlock(&device->port->lock);
}

static void change_queue(struct vcpu *self, struct virtio_device *device, u32 number, bool ready)
{
	bool started = device->status & BULKHEAD_VIRTIO_DRIVER_OK;

	if (ready) {
		queue_start(self, device, number);
	} else {
		queue_stop(device, number);
		/* The back end may hold its chains, whose IDs must not come to mean others. */
		if (started)
			device->retired |= BIT(number);
	}
	if (started)
		device_tell_change(device);
}

void status_set_queue_ready(struct vcpu *self, struct virtio_device *device, u32 number, bool ready)
{
	lock(&device->port->lock);
	if (is_usable(device) && ready != !!(device->ready & BIT(number)) &&
	    !(device->retired & BIT(number)))
		change_queue(self, device, number, ready);
	unlock(&device->port->lock);
}
