// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "virtio/file.h"

#include "virtio/port.h"

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

/*
 * User memory is touched only outside the port's lock. A back end could otherwise hold that lock
 * in a page fault that it never resolves, and so keep its cell from being destroyed.
 */
union argument {
	struct bulkhead_virtio_transfer transfer;
	struct bulkhead_virtio_setup setup;
	struct bulkhead_virtio_attach attach;
	struct bulkhead_virtio_info info;
	struct bulkhead_virtio_failure failure;
};

static int call_el2(struct virtio_address address, unsigned int code, union argument *argument)
{
	switch (code) {
	case BULKHEAD_VIRTIO_IOCTL_TRANSFER:
		if (argument->transfer.reserved)
			return -EINVAL;
		return virtio_call_transfer(address, &argument->transfer);
	case BULKHEAD_VIRTIO_IOCTL_INFO:
		return virtio_call_info(address, &argument->info, true);
	case BULKHEAD_VIRTIO_IOCTL_PREPARE:
		return virtio_call_control(address, BULKHEAD_VIRTIO_PREPARE, &argument->setup,
					   sizeof(argument->setup));
	case BULKHEAD_VIRTIO_IOCTL_FAIL:
		return virtio_call_control(address, BULKHEAD_VIRTIO_FAIL, &argument->failure,
					   sizeof(argument->failure));
	default:
		return -ENOTTY;
	}
}

static int run(struct port *port, unsigned int code, union argument *argument)
{
	int error;

	if (code == BULKHEAD_VIRTIO_IOCTL_ATTACH)
		return port_attach(port, &argument->attach);

	down_read(&port->lock);
	error = port->gone ? -ENODEV : call_el2(port->address, code, argument);
	up_read(&port->lock);
	return error;
}

static long file_ioctl(struct file *file, unsigned int code, unsigned long address)
{
	void __user *user = (void __user *)address;
	const size_t size = _IOC_SIZE(code);
	union argument argument;
	int error;

	if (_IOC_TYPE(code) != BULKHEAD_IOCTL_TYPE || size > sizeof(argument))
		return -ENOTTY;
	if ((_IOC_DIR(code) & _IOC_WRITE) && copy_from_user(&argument, user, size))
		return -EFAULT;
	error = run(file->private_data, code, &argument);
	if (error)
		return error;
	if ((_IOC_DIR(code) & _IOC_READ) && copy_to_user(user, &argument, size))
		return -EFAULT;
	return 0;
}

/* A mapping holds the file, so the area lasts for as long as any does. */
static int file_mmap(struct file *file, struct vm_area_struct *mapping)
{
	const struct port *port = file->private_data;

	if (!(mapping->vm_flags & VM_SHARED))
		return -EINVAL;
	return remap_vmalloc_range(mapping, port->area, mapping->vm_pgoff);
}

static int file_release(struct inode *inode, struct file *file)
{
	port_destroy(file->private_data);
	return 0;
}

static const struct file_operations file_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = file_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = file_mmap,
	.release = file_release,
};

static struct port *find_and_create(struct call *call)
{
	int error = cell_find(call);

	if (error)
		return ERR_PTR(error);
	return port_create(call->cell, call->request.position, &call->request.refusal);
}

int virtio_open(struct call *call)
{
	struct port *port;
	struct file *file;
	int fd;

	down_read(&cell_list_lock);
	port = find_and_create(call);
	up_read(&cell_list_lock);
	if (IS_ERR(port))
		return PTR_ERR(port);

	file = anon_inode_getfile("[bulkhead-virtio]", &file_operations, port, O_RDWR);
	if (IS_ERR(file)) {
		port_destroy(port);
		return PTR_ERR(file);
	}
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		call->opened = file;
	return fd;
}
