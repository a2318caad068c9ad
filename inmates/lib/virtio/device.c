/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding, starting and resetting a virtio device, and waiting for it. */
#include <inmate/cpu.h>
#include <inmate/dt.h>
#include <inmate/timer.h>
#include "virtio/mmio.h"
#include "virtio/queue.h"

/* Without an interrupt, only its status says that a device needs a reset, and reading that exits. */
#define STATUS_POLL_US 1000

static uint32_t read_register(const struct virtio_device *device, unsigned int offset)
{
	return mmio_read32(device->registers + offset);
}

static void write_register(const struct virtio_device *device, unsigned int offset, uint32_t value)
{
	mmio_write32(device->registers + offset, value);
}

static void add_status(const struct virtio_device *device, uint32_t bits)
{
	write_register(device, MMIO_STATUS, read_register(device, MMIO_STATUS) | bits);
}

static void reset(const struct virtio_device *device)
{
	write_register(device, MMIO_STATUS, 0);
	while (read_register(device, MMIO_STATUS))
		cpu_relax();
	/* The buffers may be used again only after the device has let go of them. */
	dmb(osh);
}

static bool find(struct virtio_device *device, unsigned int type, unsigned int index)
{
	int node = DT_NONE;

	while ((node = dt_find_compatible(node, "virtio,mmio")) != DT_NONE) {
		*device = (struct virtio_device){ .registers = dt_map(node, 0), .node = node };
		if (device->registers && read_register(device, MMIO_MAGIC) == MAGIC_VALUE &&
		    read_register(device, MMIO_DEVICE_ID) == type && !index--)
			return true;
	}
	return false;
}

static bool negotiate(struct virtio_device *device, uint64_t wanted)
{
	for (unsigned int word = 0; word < 2; word++) {
		uint32_t accepted;

		write_register(device, MMIO_DEVICE_FEATURES_SEL, word);
		accepted = read_register(device, MMIO_DEVICE_FEATURES) & wanted >> 32 * word;
		write_register(device, MMIO_DRIVER_FEATURES_SEL, word);
		write_register(device, MMIO_DRIVER_FEATURES, accepted);
		device->features |= (uint64_t)accepted << 32 * word;
	}
	add_status(device, STATUS_FEATURES_OK);
	return read_register(device, MMIO_STATUS) & STATUS_FEATURES_OK;
}

bool virtio_open(struct virtio_device *device, unsigned int type, unsigned int index,
		 uint64_t features)
{
	if (!find(device, type, index) || read_register(device, MMIO_VERSION) != MODERN_VERSION)
		return false;
	device->irq = dt_irq(device->node, 0, NULL);

	reset(device);
	add_status(device, STATUS_ACKNOWLEDGE);
	add_status(device, STATUS_DRIVER);
	if (negotiate(device, features | FEATURE_VERSION_1))
		return true;
	add_status(device, STATUS_FAILED);
	return false;
}

void virtio_start(struct virtio_device *device)
{
	add_status(device, STATUS_DRIVER_OK);
}

void virtio_close(struct virtio_device *device)
{
	if (device->interrupts)
		irq_disable(device->irq);
	device->interrupts = false;
	device->needs_reset = true;
	reset(device);

	while (device->queues) {
		struct virtio_queue *queue = device->queues;

		device->queues = queue->next;
		inmate_queue_free(queue);
	}
}

static uint64_t read_field(uintptr_t address, size_t size)
{
	switch (size) {
	case sizeof(uint8_t):
		return mmio_read8(address);
	case sizeof(uint16_t):
		return mmio_read16(address);
	case sizeof(uint32_t):
		return mmio_read32(address);
	default:
		return mmio_read32(address) | (uint64_t)mmio_read32(address + sizeof(uint32_t))
						      << 32;
	}
}

uint64_t virtio_config(const struct virtio_device *device, unsigned int offset, size_t size)
{
	uint32_t generation;
	uint64_t value;

	do {
		generation = read_register(device, MMIO_CONFIG_GENERATION);
		value = read_field(device->registers + MMIO_CONFIG + offset, size);
	} while (generation != read_register(device, MMIO_CONFIG_GENERATION));
	return value;
}

bool virtio_needs_reset(struct virtio_device *device)
{
	if (read_register(device, MMIO_STATUS) & STATUS_NEEDS_RESET)
		device->needs_reset = true;
	return device->needs_reset;
}

static void on_interrupt(unsigned int irq, void *context)
{
	struct virtio_device *device = context;
	uint32_t causes = read_register(device, MMIO_INTERRUPT_STATUS);

	write_register(device, MMIO_INTERRUPT_ACK, causes);
	/* The rings are read after this, so an answer that the read misses interrupts again. */
	dmb(osh);
	if (causes & INTERRUPT_CONFIG_CHANGE)
		virtio_needs_reset(device);
	if (device->handler)
		device->handler(device, device->context);
}

void virtio_use_interrupt(struct virtio_device *device, uint8_t priority, virtio_handler_t handler,
			  void *context)
{
	enum irq_trigger trigger = IRQ_LEVEL;

	dt_irq(device->node, 0, &trigger);
	irq_disable(device->irq);
	device->handler = handler;
	device->context = context;
	device->cpu = cpu_id();
	device->interrupts = true;

	irq_set_trigger(device->irq, trigger);
	irq_attach(device->irq, priority, on_interrupt, device);
	for (struct virtio_queue *queue = device->queues; queue; queue = queue->next)
		inmate_queue_ask_for_interrupts(queue);
}

static bool has_answer(const struct virtio_device *device)
{
	for (const struct virtio_queue *queue = device->queues; queue; queue = queue->next) {
		if (inmate_queue_has_answer(queue))
			return true;
	}
	return false;
}

static void poll_for_answer(struct virtio_device *device)
{
	while (!device->needs_reset) {
		const uint64_t next_look = timer_now() + timer_from_us(STATUS_POLL_US);

		while (timer_now() < next_look) {
			if (has_answer(device))
				return;
			cpu_relax();
		}
		virtio_needs_reset(device);
	}
}

bool virtio_wait(struct virtio_device *device)
{
	if (device->interrupts && device->cpu == cpu_id())
		irq_wait_until(has_answer(device) || device->needs_reset);
	else
		poll_for_answer(device);
	return has_answer(device);
}
