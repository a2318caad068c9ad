// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "devices/activity.h"

#include "compat.h"
#include "board/node.h"
#include "board/thermal.h"
#include "core/refusal.h"
#include "core/retry.h"
#include "devices/search.h"
#include "devices/watchdogs.h"

#include <linux/blkdev.h>
#include <linux/console.h>
#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/gpio/driver.h>
#include <linux/module.h>
#include <linux/mtd/mtd.h>
#include <linux/netdevice.h>
#include <linux/phy.h>
#include <linux/rtnetlink.h>
#include <linux/sched/signal.h>
#include <linux/tty_driver.h>

/* udev opens each new disk, flash and camera for a moment. */
#define BRIEF_USE_SECONDS 1

#ifdef CONFIG_BLOCK

/* With NVMe multipath, the device has only a path to a namespace, and users open another disk. */
static bool is_path_to_open_namespace(struct device *path, struct search *search)
{
	unsigned int subsystem, controller, namespace;
	char name[DISK_NAME_LEN];
	struct device *disk;
	bool open;

	if (sscanf(dev_name(path), "nvme%uc%un%u", &subsystem, &controller, &namespace) != 3)
		return false;
	snprintf(name, sizeof(name), "nvme%un%u", subsystem, namespace);
	disk = class_find_device_by_name(path->class, name);
	open = disk && disk_openers(dev_to_disk(disk));
	if (open)
		search_found(search, disk);
	put_device(disk);
	return open;
}

static bool is_open_disk(struct device *device, struct search *search)
{
	/* An open partition counts as an opener of its disk. */
	if (!device_in_class(device, "block") || !device->type ||
	    strcmp(device->type->name, "disk"))
		return false;
	if (disk_openers(dev_to_disk(device)))
		return search_found(search, device);
	return is_path_to_open_namespace(device, search);
}

#else

static bool is_open_disk(struct device *device, struct search *search)
{
	return false;
}

#endif

struct mount_search {
	const struct mtd_info *flash;
	bool mounted;
};

static void note_if_on_flash(struct super_block *super, void *argument)
{
	struct mount_search *search = argument;

	if (super->s_mtd == search->flash)
		search->mounted = true;
}

static bool flash_is_mounted(const struct mtd_info *flash)
{
	/* The file systems that mount flash directly. */
	static const struct {
		const char *name;
		bool built_in;
	} file_systems[] = {
		{ "jffs2", IS_BUILTIN(CONFIG_JFFS2_FS) },
		{ "cramfs", IS_BUILTIN(CONFIG_CRAMFS) },
		{ "romfs", IS_BUILTIN(CONFIG_ROMFS_FS) },
	};
	struct mount_search search = { .flash = flash };

	for (unsigned int i = 0; i < ARRAY_SIZE(file_systems); i++) {
		struct file_system_type *type;

		/* get_fs_type() would load the module. */
		if (!file_systems[i].built_in && !module_is_loaded(file_systems[i].name))
			continue;
		type = get_fs_type(file_systems[i].name);
		if (!type)
			continue;
		iterate_supers_type(type, note_if_on_flash, &search);
		module_put(type->owner);
	}
	return search.mounted;
}

/*
 * Linux may count only the users of partitions. Those of a whole chip are found as a mount or a UBI
 * device here, and as a disk or an open file by the other tests.
 */
static bool is_busy_flash(struct device *device, struct search *search)
{
	const struct mtd_info *flash;

	if (device_in_class(device, "ubi"))
		return search_found(search, device->parent);
	/* Each mtdN has a twin mtdNro, which has no type and is not part of a struct mtd_info. */
	if (!device_in_class(device, "mtd") || !device->type)
		return false;

	flash = container_of(device, struct mtd_info, dev);
	if (!mtd_has_users(flash) && !flash_is_mounted(flash))
		return false;
	return search_found(search, device);
}

#ifdef CONFIG_NET

/* An Ethernet PHY may serve the interface of another device than the one that has its MDIO bus. */
static const struct net_device *interface_of(struct device *device)
{
	if (device_in_class(device, "net"))
		return to_net_dev(device);
	if (device_on_bus(device, "mdio_bus") &&
	    (to_mdio_device(device)->flags & MDIO_DEVICE_FLAG_PHY))
		return to_phy_device(device)->attached_dev;
	return NULL;
}

static bool is_interface_up(struct device *device, struct search *search)
{
	const struct net_device *interface;
	bool up;

	rtnl_lock();
	interface = interface_of(device);
	up = interface && netif_running(interface);
	if (up)
		search_found(search, &interface->dev);
	rtnl_unlock();
	return up;
}

#else

static bool is_interface_up(struct device *device, struct search *search)
{
	return false;
}

#endif

typedef int file_test(const void *argument, struct file *file, unsigned int descriptor);

/* Returns the ID of a process that has such a file open, or 0. */
static pid_t find_opener(file_test *test, const void *argument)
{
	struct task_struct *process, *thread;
	pid_t opener = 0;

	rcu_read_lock();
	for_each_process(process) {
		/* Threads usually share one table of files. */
		const struct files_struct *searched = NULL;

		for_each_thread(process, thread) {
			task_lock(thread);
			if (!opener && thread->files != searched &&
			    iterate_fd(thread->files, 0, test, argument))
				opener = task_tgid_nr(thread);
			searched = thread->files;
			task_unlock(thread);
		}
	}
	rcu_read_unlock();
	return opener;
}

static int is_character_device(const void *argument, struct file *file, unsigned int descriptor)
{
	const struct inode *inode = file_inode(file);
	const dev_t *number = argument;

	return S_ISCHR(inode->i_mode) && inode->i_rdev == *number;
}

static bool is_open_file(struct device *device, struct search *search)
{
	/* Session managers keep every input device open, and cope when it is unplugged. */
	if (!device->devt || device_in_class(device, "block") || device_in_class(device, "input"))
		return false;

	search->value = find_opener(is_character_device, &device->devt);
	if (!search->value)
		return false;
	return search_found(search, device);
}

#ifdef CONFIG_GPIOLIB

/* Such a file stays open after the program has closed the chip's own. */
static int is_line_request(const void *bank, struct file *file, unsigned int descriptor)
{
	return gpio_file_may_be_of(file, bank);
}

static bool is_hog(const struct device_node *controller, const char *label)
{
	struct device_node *child;

	for_each_child_of_node(controller, child) {
		const char *name = child->name;

		of_property_read_string(child, "line-name", &name);
		if (node_has_property(child, "gpio-hog") && !strcmp(name, label)) {
			of_node_put(child);
			return true;
		}
	}
	return false;
}

static bool has_requested_line(struct gpio_chip *chip, struct device *bank, void *argument)
{
	struct search *search = argument;
	const char *label;
	unsigned int line;

	for_each_requested_gpio(chip, line, label) {
		if (!bank->of_node || !is_hog(bank->of_node, label)) {
			strscpy(search->found, label, sizeof(search->found));
			return true;
		}
	}
	return false;
}

/* In /sys/class/gpio, all but the chips are lines that a program has exported. */
static bool is_exported_line(const struct device *device)
{
	return device_in_class(device, "gpio") && !str_has_prefix(dev_name(device), "gpiochip") &&
	       !str_has_prefix(dev_name(device), "chip");
}

/* This finds programs. A driver that has lines is a consumer, which dependents.c finds. */
static bool is_busy_gpio(struct device *device, struct search *search)
{
	if (is_exported_line(device))
		return search_found(search, device);
	return device_on_bus(device, "gpio") && find_opener(is_line_request, device) &&
	       gpio_test_chip(device, has_requested_line, search);
}

#else

static bool is_busy_gpio(struct device *device, struct search *search)
{
	return false;
}

#endif

static bool is_terminal(struct device *device, struct search *search)
{
	const dev_t *number = search->argument;

	if (!device_in_class(device, "tty") || device->devt != *number)
		return false;
	return search_found(search, device);
}

static int check_not_this_console(const struct lent_device *lent, struct console *console,
				  struct bulkhead_request *request)
{
	u64 early_uart = earlycon_address(console);
	dev_t number;
	struct search search = { .test = is_terminal, .argument = &number };
	struct tty_driver *driver;
	int index;

	if (early_uart && lent->node && node_is_at(lent->node, early_uart))
		return refuse_device(request, lent->name, BULKHEAD_REFUSED_DEVICE_IS_CONSOLE, 0,
				     "earlycon");

	driver = lent->device && console->device ? console->device(console, &index) : NULL;
	if (!driver)
		return 0;
	number = MKDEV(driver->major, driver->minor_start + index);
	if (search_subtree(lent->device, &search))
		return refuse_device(request, lent->name, BULKHEAD_REFUSED_DEVICE_IS_CONSOLE, 0,
				     search.found);
	return 0;
}

static int check_not_console(const struct lent_device *lent, struct bulkhead_request *request)
{
	struct console *console;
	int error = 0;

	console_list_lock();
	for_each_console(console) {
		error = check_not_this_console(lent, console, request);
		if (error)
			break;
	}
	console_list_unlock();
	return error;
}

static const struct use {
	bool (*test)(struct device *device, struct search *search);
	u32 refusal;
} uses[] = {
	{ is_open_disk, BULKHEAD_REFUSED_DEVICE_MOUNTED },
	{ is_busy_flash, BULKHEAD_REFUSED_FLASH_IN_USE },
	{ is_interface_up, BULKHEAD_REFUSED_INTERFACE_UP },
	{ is_busy_gpio, BULKHEAD_REFUSED_GPIO_IN_USE },
	{ is_open_file, BULKHEAD_REFUSED_DEVICE_OPEN },
	{ watchdogs_test_running, BULKHEAD_REFUSED_WATCHDOG_RUNS },
};

static int check_device(const struct lent_device *lent, struct bulkhead_request *request)
{
	char zone[BULKHEAD_NAME_SIZE];
	int error = check_not_console(lent, request);

	if (error)
		return error;
	/* Unbinding a sensor may also turn off the chip's own thermal shutdown. */
	if (thermal_find_zone(lent->node, zone))
		return refuse_device(request, lent->name, BULKHEAD_REFUSED_SENSOR_IN_USE, 0, zone);
	if (!lent->device)
		return 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(uses); i++) {
		struct search search = { .test = uses[i].test };

		if (search_subtree(lent->device, &search))
			return refuse_device(request, lent->name, uses[i].refusal, search.value,
					     search.found);
	}
	return 0;
}

static int check_loan(const struct loan *loan, struct bulkhead_request *request)
{
	const struct lent_device *lent;

	for_each_lent(lent, loan) {
		int error = check_device(lent, request);

		if (error)
			return error;
	}
	return 0;
}

int activity_check_link(struct device *function, const char *name, struct bulkhead_request *request)
{
	struct search file = { .test = is_open_file }, interface = { .test = is_interface_up };

	if (search_subtree(function, &file))
		return refuse_device(request, name, BULKHEAD_REFUSED_LINK_OPEN, file.value, "");
	if (search_subtree(function, &interface))
		return refuse_device(request, name, BULKHEAD_REFUSED_LINK_UP, 0, interface.found);
	return 0;
}

int activity_check_idle(const struct loan *loan, struct bulkhead_request *request)
{
	struct retry retry = retry_begin(BRIEF_USE_SECONDS);
	/* The real request may hold a refusal of EL2's, which a brief use must not replace. */
	struct bulkhead_request scratch;

	while (check_loan(loan, &scratch)) {
		if (retry_sleep(&retry))
			return check_loan(loan, request);
	}
	return 0;
}
