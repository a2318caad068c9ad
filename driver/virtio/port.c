// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "virtio/port.h"

#include "compat.h"
#include "core/records.h"
#include "core/refusal.h"

#include <linux/eventfd.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/vmalloc.h>

/* By the cell's ID. Changing a list takes both locks, and reading it takes either. */
static struct hlist_head ports[BULKHEAD_MAX_CELLS];
static DEFINE_MUTEX(ports_lock);
/* It also guards each port's eventfds. */
static DEFINE_SPINLOCK(wake_lock);

static int add_if_first(struct port *port, struct bulkhead_refusal *refusal)
{
	struct hlist_head *list = &ports[port->address.cell];
	const struct port *other;

	lockdep_assert_held(&ports_lock);
	hlist_for_each_entry(other, list, link)
	{
		if (other->address.device == port->address.device)
			return refuse(refusal, BULKHEAD_REFUSED_VIRTIO_OPEN, port->address.device,
				      other->opener);
	}
	spin_lock_irq(&wake_lock);
	hlist_add_head(&port->link, list);
	spin_unlock_irq(&wake_lock);
	return 0;
}

static int set_up(struct port *port, struct bulkhead_refusal *refusal)
{
	struct bulkhead_virtio_info info;
	int error = virtio_call_info(port->address, &info, false);

	if (error)
		return error;
	port->area_size = info.max_area_size;
	port->area = vmalloc_user(port->area_size);
	if (!port->area)
		return -ENOMEM;

	mutex_lock(&ports_lock);
	error = add_if_first(port, refusal);
	mutex_unlock(&ports_lock);
	return error;
}

struct port *port_create(const struct cell *cell, u64 device, struct bulkhead_refusal *refusal)
{
	struct port *port;
	int error;

	if (device >= descriptor_count(cell->descriptor, BULKHEAD_RECORD_VIRTIO))
		return ERR_PTR(refuse(refusal, BULKHEAD_REFUSED_NO_SUCH_VIRTIO, device, cell->id));
	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return ERR_PTR(-ENOMEM);
	port->address = (struct virtio_address){ .cell = cell->id, .device = device };
	port->opener = task_tgid_nr(current);
	init_rwsem(&port->lock);

	error = set_up(port, refusal);
	if (error) {
		vfree(port->area);
		kfree(port);
		return ERR_PTR(error);
	}
	return port;
}

static void put_eventfd(struct eventfd_ctx *eventfd)
{
	if (!IS_ERR_OR_NULL(eventfd))
		eventfd_ctx_put(eventfd);
}

static void unlink_port(struct port *port)
{
	spin_lock_irq(&wake_lock);
	hlist_del(&port->link);
	spin_unlock_irq(&wake_lock);
}

void port_destroy(struct port *port)
{
	/* Detach before unlinking, or it could be the next back end that is detached. */
	mutex_lock(&ports_lock);
	if (!port->gone) {
		virtio_call_detach(port->address);
		unlink_port(port);
	}
	mutex_unlock(&ports_lock);

	put_eventfd(port->notified);
	put_eventfd(port->changed);
	vfree(port->area);
	kfree(port);
}

int port_attach(struct port *port, const struct bulkhead_virtio_attach *eventfds)
{
	struct eventfd_ctx *notified = eventfd_ctx_fdget(eventfds->notified);
	struct eventfd_ctx *changed = eventfd_ctx_fdget(eventfds->changed);
	int error = PTR_ERR_OR_ZERO(notified) ?: PTR_ERR_OR_ZERO(changed);

	down_write(&port->lock);
	if (!error && port->gone)
		error = -ENODEV;
	if (!error) {
		/* The eventfds come first, since EL2 may have news as soon as it has an area. */
		spin_lock_irq(&wake_lock);
		swap(port->notified, notified);
		swap(port->changed, changed);
		spin_unlock_irq(&wake_lock);
		error = virtio_call_attach(port->address, port->area, port->area_size);
	}
	up_write(&port->lock);

	put_eventfd(notified);
	put_eventfd(changed);
	return error;
}

void ports_wake(u32 cell)
{
	const u32 news = virtio_call_pending(cell);
	const struct port *port;
	unsigned long flags;

	spin_lock_irqsave(&wake_lock, flags);
	hlist_for_each_entry(port, &ports[cell], link)
	{
		if (!port->notified)
			continue;
		if (news & BULKHEAD_VIRTIO_NOTIFIED(port->address.device))
			eventfd_signal(port->notified);
		if (news & BULKHEAD_VIRTIO_CHANGED(port->address.device))
			eventfd_signal(port->changed);
	}
	spin_unlock_irqrestore(&wake_lock, flags);
}

void ports_forget_cell(const struct cell *cell)
{
	struct hlist_node *next;
	struct port *port;

	mutex_lock(&ports_lock);
	hlist_for_each_entry_safe(port, next, &ports[cell->id], link)
	{
		down_write(&port->lock);
		port->gone = true;
		unlink_port(port);
		if (port->changed)
			eventfd_signal(port->changed);
		up_write(&port->lock);
	}
	mutex_unlock(&ports_lock);
}
