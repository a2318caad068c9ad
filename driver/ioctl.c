// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ioctl.h"

#include "board/cpu_map.h"
#include "cells/console.h"
#include "cells/control.h"
#include "cells/create.h"
#include "cells/debug.h"
#include "cells/dump.h"
#include "cells/evidence.h"
#include "cells/load.h"
#include "cells/stop.h"
#include "core/event_count.h"
#include "core/hypercall.h"
#include "core/outcome.h"
#include "core/refusal.h"
#include "core/goal.h"
#include "monitor/logs.h"
#include "system/enable.h"
#include "system/seal.h"
#include "virtio/file.h"
#include "system/update.h"

#include <linux/capability.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/suspend.h>
#include <linux/uaccess.h>

/* Without any of these, a command runs under management_lock, while enabled and not sealed. */
enum trait {
	ON_CELL = BIT(0), /* the request names a cell, which is looked up for the handler */
	OR_ROOT = BIT(1), /* that may be the root */
	OR_PROVISIONAL = BIT(2), /* or a cell that another file is still setting up */
	WHILE_DISABLED = BIT(3),
	WHILE_SEALED = BIT(4),
	BLOCKS_SLEEP = BIT(5), /* it holds the system-sleep lock */
	NEEDS_CLEANUP = BIT(6), /* closing the file has to undo it */
	UNMANAGED = BIT(7), /* it runs beside any job, and makes its own checks */
};

struct command {
	int (*run)(struct call *call);
	unsigned int traits;
	u32 flags; /* those that the request may have */
	u32 feature; /* the BULKHEAD_FEATURE that it needs, if any */
};

#define COMMAND(name, ...) [_IOC_NR(BULKHEAD_IOCTL_##name)] = { __VA_ARGS__ }

static const struct command commands[] = {
	COMMAND(ENABLE, system_enable, WHILE_DISABLED | BLOCKS_SLEEP,
		.flags = BULKHEAD_FLAG_CHECK_ONLY | BULKHEAD_FLAG_BACKGROUND),
	COMMAND(DISABLE, system_disable),
	COMMAND(UPDATE, system_update, .flags = BULKHEAD_FLAG_CHECK_ONLY | BULKHEAD_FLAG_FORCE),
	COMMAND(SET_GOAL, goal_set, WHILE_DISABLED | NEEDS_CLEANUP),
	COMMAND(SEAL, system_seal, WHILE_SEALED, .flags = BULKHEAD_FLAG_CHECK_ONLY,
		.feature = BULKHEAD_FEATURE_SUPERVISION),

	COMMAND(CELL_CREATE, cell_create,
		.flags = BULKHEAD_FLAG_CHECK_ONLY | BULKHEAD_FLAG_PROVISIONAL |
			 BULKHEAD_FLAG_FORCE | BULKHEAD_FLAG_MANAGED | BULKHEAD_FLAG_AHEAD),
	COMMAND(CELL_LOAD, cell_load, ON_CELL, .flags = BULKHEAD_FLAG_MANAGED),
	COMMAND(CELL_READ_LOAD, cell_read_load, ON_CELL),
	COMMAND(CELL_START, cell_start, ON_CELL),
	COMMAND(CELL_SHUTDOWN, cell_shutdown, ON_CELL,
		.flags = BULKHEAD_FLAG_FORCE | BULKHEAD_FLAG_MANAGED),
	COMMAND(CELL_RESTART, cell_restart, ON_CELL, .flags = BULKHEAD_FLAG_FORCE),
	/* Anyone may destroy a provisional cell, or a stopped process could hold CPUs for ever. */
	COMMAND(CELL_DESTROY, cell_destroy, ON_CELL | OR_PROVISIONAL, .flags = BULKHEAD_FLAG_FORCE),

	COMMAND(CELL_READ, cell_read_memory, ON_CELL, .feature = BULKHEAD_FEATURE_SUPERVISION),
	COMMAND(CELL_REGISTERS, cell_read_registers, ON_CELL,
		.feature = BULKHEAD_FEATURE_SUPERVISION),
	COMMAND(CELL_BUDGET, cell_set_budget, ON_CELL | OR_ROOT,
		.feature = BULKHEAD_FEATURE_BANDWIDTH),
	COMMAND(CELL_DEBUG, cell_debug, ON_CELL | NEEDS_CLEANUP, .feature = BULKHEAD_FEATURE_DEBUG),

	COMMAND(EVIDENCE_LIST, cell_list_evidence, UNMANAGED),
	COMMAND(EVIDENCE_READ, cell_read_evidence, UNMANAGED),
	COMMAND(CONSOLE_READ, cell_read_console, UNMANAGED),
	COMMAND(CONSOLE_WRITE, cell_write_console, UNMANAGED, .flags = BULKHEAD_FLAG_ONE_RUN),
	COMMAND(VIRTIO_OPEN, virtio_open, UNMANAGED),
	COMMAND(LOG_LIST, logs_list, UNMANAGED),
	COMMAND(LOG_READ, logs_read, UNMANAGED, .flags = BULKHEAD_FLAG_FORGET),
};

static struct miscdevice device;

/* EL2 would refuse too, but by then Linux might have given up CPUs and devices for nothing. */
static int check_allowed(const struct command *command, struct bulkhead_refusal *refusal)
{
	struct bulkhead_info info;
	int error = stop_check_linux_runs(refusal);

	if (error || (command->traits & WHILE_DISABLED))
		return error;
	if (!hypervisor_enabled())
		return refuse(refusal, BULKHEAD_REFUSED_NOT_ENABLED, 0, 0);

	error = query_hypervisor(&info);
	if (error)
		return error;
	if (info.sealed && !(command->traits & WHILE_SEALED))
		return refuse(refusal, BULKHEAD_REFUSED_SEALED, 0, 0);
	if (command->feature & ~info.features)
		return refuse(refusal, BULKHEAD_REFUSED_NOT_BUILT_IN, command->feature, 0);
	return 0;
}

static int find_cell(const struct command *command, struct call *call)
{
	int error = cell_find(call);
	const struct cell *cell = call->cell;

	if (error)
		return error;
	if (cell_is_root(cell) && !(command->traits & OR_ROOT))
		return refuse(&call->request.refusal, BULKHEAD_REFUSED_IS_ROOT, 0, 0);
	if (cell->creator && cell->creator != call->file && !(command->traits & OR_PROVISIONAL))
		return refuse(&call->request.refusal, BULKHEAD_REFUSED_PROVISIONAL, 0, 0);
	return 0;
}

/* The caller holds management_lock. */
static int check_and_run(const struct command *command, struct call *call)
{
	int error = check_allowed(command, &call->request.refusal);

	if (!error && (command->traits & ON_CELL))
		error = find_cell(command, call);
	if (error)
		return error;

	outcome_begin();
	error = command->run(call);
	if (error == REFUSED)
		cpu_map_translate_refusal(&call->request.refusal);
	outcome_report(&call->request, error);
	return error;
}

static int run_managed(const struct command *command, struct call *call)
{
	int error;

	if (mutex_lock_interruptible(&management_lock))
		return -ERESTARTSYS;
	error = check_and_run(command, call);
	mutex_unlock(&management_lock);
	return error;
}

static int dispatch(const struct command *command, struct call *call)
{
	unsigned int sleep_flags;
	int error;

	if (command->traits & UNMANAGED)
		return command->run(call);
	if (!(command->traits & BLOCKS_SLEEP))
		return run_managed(command, call);

	/* Take this before management_lock, since a reboot takes the two in that order. */
	sleep_flags = lock_system_sleep();
	error = run_managed(command, call);
	unlock_system_sleep(sleep_flags);
	return error;
}

/* The size in the code may be larger than ours, if the program leaves the rest zero. */
static const struct command *find_command(unsigned int code)
{
	if (_IOC_TYPE(code) != BULKHEAD_IOCTL_TYPE || _IOC_NR(code) >= ARRAY_SIZE(commands) ||
	    _IOC_DIR(code) != (_IOC_READ | _IOC_WRITE) ||
	    _IOC_SIZE(code) < sizeof(struct bulkhead_request))
		return NULL;
	return commands[_IOC_NR(code)].run ? &commands[_IOC_NR(code)] : NULL;
}

/* An installed file cannot be taken back, so that step comes after all that can fail. */
static int reply(const struct call *call, void __user *user, int result)
{
	bool copied = !copy_to_user(user, &call->request, sizeof(call->request));

	if (call->opened && copied) {
		fd_install(result, call->opened);
	} else if (call->opened) {
		put_unused_fd(result);
		fput(call->opened);
	}
	return copied ? result : -EFAULT;
}

static long device_ioctl(struct file *file, unsigned int code, unsigned long argument)
{
	const struct command *command = find_command(code);
	struct call call = { .file = file, .device = device.this_device };
	struct bulkhead_request *request = &call.request;
	void __user *user = (void __user *)argument;
	int error;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (!command || !command->run)
		return -ENOTTY;
	error = copy_struct_from_user(request, sizeof(*request), user, _IOC_SIZE(code));
	if (error)
		return error;
	if (request->flags & ~command->flags)
		return -EINVAL;

	request->outcome = 0;
	memset(request->device, 0, sizeof(request->device));
	if ((command->traits & NEEDS_CLEANUP) || (request->flags & BULKHEAD_FLAG_PROVISIONAL))
		file->private_data = &device;

	error = dispatch(command, &call);
	if (error < 0 && error != REFUSED)
		return error;
	if (error >= 0)
		memset(&request->refusal, 0, sizeof(request->refusal));
	return reply(&call, user, error);
}

/*
 * private_data is set only once the file may have provisional cells, be a debugger, or be applying
 * a goal. Closing any other file, such as a console's, then never waits for management_lock.
 */
static int device_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return capable(CAP_SYS_ADMIN) ? 0 : -EPERM;
}

static int device_release(struct inode *inode, struct file *file)
{
	if (!file->private_data)
		return 0;
	mutex_lock(&management_lock);
	cells_detach_debugger(file);
	cells_destroy_provisional(file);
	goal_file_closed(file);
	mutex_unlock(&management_lock);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.read = event_count_read,
	.poll = event_count_poll,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "bulkhead",
	.fops = &device_operations,
	.mode = 0600,
};

int ioctl_device_register(void)
{
	return misc_register(&device);
}

void ioctl_device_unregister(void)
{
	misc_deregister(&device);
}
