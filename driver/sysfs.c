// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * /sys/kernel/bulkhead. Removing a file waits for its readers, and every file
 * that makes hypercalls is removed before the hypervisor leaves, so they take no
 * lock that a job holds.
 */
#include "driver.h"

#include <linux/slab.h>

static struct kobject *top, *cpus_folder;
static struct kset *cells_folder;
static struct kobject *cpu_folders[BULKHEAD_MAX_CPUS]; /* by index */

static const char *const exit_names[BULKHEAD_EXIT_REASONS] = {
	[BULKHEAD_EXIT_IRQ] = "irq",
	[BULKHEAD_EXIT_KICK] = "kick",
	[BULKHEAD_EXIT_MAINTENANCE] = "maintenance",
	[BULKHEAD_EXIT_SGI] = "sgi",
	[BULKHEAD_EXIT_GIC] = "gic",
	[BULKHEAD_EXIT_DEVICE] = "device",
	[BULKHEAD_EXIT_PSCI] = "psci",
	[BULKHEAD_EXIT_FIRMWARE] = "firmware",
	[BULKHEAD_EXIT_HYPERCALL] = "hypercall",
	[BULKHEAD_EXIT_SYSREG] = "sysreg",
	[BULKHEAD_EXIT_IDLE] = "idle",
	[BULKHEAD_EXIT_ABORT] = "abort",
};

static ssize_t emit_cpus(char *text, u64 indexes)
{
	cpumask_var_t cpus;
	ssize_t length;

	if (!alloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	cpus_from_indexes(cpus, indexes);
	length = sysfs_emit(text, "%*pbl\n", cpumask_pr_args(cpus));
	free_cpumask_var(cpus);
	return length;
}

/* The sum over some CPUs. */
static ssize_t emit_exits(char *text, u64 indexes)
{
	u64 sums[BULKHEAD_EXIT_REASONS] = {};
	int length = 0;

	for (; indexes; indexes &= indexes - 1) {
		struct bulkhead_cpu_info info;
		int error = query_cpu(__ffs64(indexes), &info);

		if (error)
			return error;
		for (unsigned int reason = 0; reason < BULKHEAD_EXIT_REASONS; reason++)
			sums[reason] += info.exits[reason];
	}
	for (unsigned int reason = 0; reason < BULKHEAD_EXIT_REASONS; reason++)
		length +=
			sysfs_emit_at(text, length, "%s %llu\n", exit_names[reason], sums[reason]);
	return length;
}

#define READ_ONLY_FILE(prefix, file)                   \
	static struct kobj_attribute prefix##_##file = \
		__ATTR(file, 0444, prefix##_##file##_show, NULL)

/* Defines a file whose content is `expression`, over `cell`, `info` and `text`. */
#define CELL_FILE(file, expression)                                                               \
	static ssize_t cell_##file##_show(struct kobject *kobj, struct kobj_attribute *attribute, \
					  char *text)                                             \
	{                                                                                         \
		struct cell *cell = container_of(kobj, struct cell, kobj);                        \
		struct bulkhead_cell_info info;                                                   \
		int error = status_refresh(cell, &info);                                          \
                                                                                                  \
		return error ? error : (expression);                                              \
	}                                                                                         \
	READ_ONLY_FILE(cell, file)

static ssize_t emit_fault(char *text, struct cell *cell)
{
	ssize_t length;

	mutex_lock(&cell->status_lock);
	length = cell->fault_text[0] ?
			 sysfs_emit(text, "%s: %s\n", cell->descriptor->name, cell->fault_text) :
			 0;
	mutex_unlock(&cell->status_lock);
	return length;
}

/* Private RAM, less the mailbox's own page. The root's is what lies outside the reservations. */
static u64 ram_size(const struct bulkhead_header *descriptor)
{
	const struct bulkhead_mailbox_record *mailbox =
		bulkhead_record(descriptor, BULKHEAD_RECORD_MAILBOX, NULL);
	const struct bulkhead_region_record *region;
	const struct bulkhead_range_record *range;
	u64 size = 0;

	for_each_record(range, descriptor, BULKHEAD_RECORD_RAM)
		size += range->size;
	for_each_record(range, descriptor, BULKHEAD_RECORD_RESERVATION)
		size -= range->size;
	for_each_record(region, descriptor, BULKHEAD_RECORD_REGION) {
		if (mailbox && region->guest == mailbox->guest &&
		    region->size == BULKHEAD_PAGE_SIZE)
			continue;
		if (!(region->flags & (BULKHEAD_REGION_DEVICE | BULKHEAD_REGION_SHARED)))
			size += region->size;
	}
	return size;
}

CELL_FILE(id, sysfs_emit(text, "%u\n", cell->id));
CELL_FILE(state, sysfs_emit(text, "%s\n", status_state_name(info.state)));
CELL_FILE(cpus, emit_cpus(text, info.cpus));
CELL_FILE(memory, sysfs_emit(text, "%llu\n", ram_size(cell->descriptor)));
CELL_FILE(interrupts, sysfs_emit(text, "%s\n",
				 info.delivery == BULKHEAD_DELIVERY_DIRECT ? "direct" : "virtual"));
CELL_FILE(loaded, sysfs_emit(text, "%u\n", info.loaded));
CELL_FILE(starts, sysfs_emit(text, "%u\n", info.starts));
CELL_FILE(mailbox, sysfs_emit(text, "%s\n", mailbox_state_name(cell)));
CELL_FILE(fault, emit_fault(text, cell));
CELL_FILE(exits, emit_exits(text, info.cpus));

static struct attribute *cell_attrs[] = {
	&cell_id.attr,
	&cell_state.attr,
	&cell_cpus.attr,
	&cell_memory.attr,
	&cell_interrupts.attr,
	&cell_loaded.attr,
	&cell_starts.attr,
	&cell_mailbox.attr,
	&cell_fault.attr,
	&cell_exits.attr,
	NULL,
};
ATTRIBUTE_GROUPS(cell);

/* sysfs has already cut the read down to the file's size. */
static ssize_t read_descriptor(struct file *file, struct kobject *kobj,
			       struct bin_attribute *attribute, char *buffer, loff_t offset,
			       size_t size)
{
	memcpy(buffer, (const u8 *)container_of(kobj, struct cell, kobj)->descriptor + offset,
	       size);
	return size;
}

static void free_cell(struct kobject *kobj)
{
	struct cell *cell = container_of(kobj, struct cell, kobj);

	kvfree(cell->descriptor);
	kfree(cell);
}

static const struct kobj_type cell_type = {
	.release = free_cell,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = cell_groups,
};

struct cell *sysfs_new_cell(void)
{
	struct cell *cell = kzalloc(sizeof(*cell), GFP_KERNEL);

	if (cell) {
		kobject_init(&cell->kobj, &cell_type);
		INIT_LIST_HEAD(&cell->link);
		mutex_init(&cell->status_lock);
	}
	return cell;
}

int sysfs_show_cell(struct cell *cell)
{
	struct bin_attribute *file = &cell->descriptor_file;
	int error;

	sysfs_bin_attr_init(file);
	file->attr.name = "descriptor";
	file->attr.mode = 0400;
	file->size = cell->descriptor->size + cell->descriptor->notes_size;
	file->read = read_descriptor;

	cell->kobj.kset = cells_folder;
	error = kobject_add(&cell->kobj, NULL, "%s", cell->descriptor->name);
	if (!error)
		error = sysfs_create_bin_file(&cell->kobj, file);
	if (!error)
		kobject_uevent(&cell->kobj, KOBJ_ADD);
	return error;
}

static unsigned int folder_index(const struct kobject *kobj)
{
	unsigned int cpu = 0;

	return kstrtouint(kobject_name(kobj), 10, &cpu) ? BULKHEAD_MAX_CPUS : cpu_index(cpu);
}

static ssize_t cpu_owner_show(struct kobject *kobj, struct kobj_attribute *attribute, char *text)
{
	char name[BULKHEAD_NAME_SIZE];
	struct bulkhead_cpu_info info;
	int error = query_cpu(folder_index(kobj), &info);

	if (error)
		return error;
	query_cell_name(info.owner, name);
	return sysfs_emit(text, "%s\n", name);
}

static ssize_t cpu_exits_show(struct kobject *kobj, struct kobj_attribute *attribute, char *text)
{
	return emit_exits(text, BIT_ULL(folder_index(kobj)));
}

READ_ONLY_FILE(cpu, owner);
READ_ONLY_FILE(cpu, exits);

static struct attribute *cpu_attrs[] = { &cpu_owner.attr, &cpu_exits.attr, NULL };
static const struct attribute_group cpu_group = { .attrs = cpu_attrs };

/* Likewise, over `info` and `text`. */
#define HYPERVISOR_FILE(file, expression)                                                     \
	static ssize_t hypervisor_##file##_show(struct kobject *kobj,                         \
						struct kobj_attribute *attribute, char *text) \
	{                                                                                     \
		struct bulkhead_info info;                                                    \
		int error = query_hypervisor(&info);                                          \
                                                                                              \
		return error ? error : (expression);                                          \
	}                                                                                     \
	READ_ONLY_FILE(hypervisor, file)

HYPERVISOR_FILE(abi_version, sysfs_emit(text, "%u\n", info.abi_version));
HYPERVISOR_FILE(gic_version, sysfs_emit(text, "%u\n", info.gic_version));
HYPERVISOR_FILE(features,
		sysfs_emit(text, "%s\n", info.features &BULKHEAD_FEATURE_SDEI ? "sdei" : ""));
HYPERVISOR_FILE(memory_size, sysfs_emit(text, "%llu\n", info.memory_size));
HYPERVISOR_FILE(memory_free, sysfs_emit(text, "%llu\n", info.memory_free));
HYPERVISOR_FILE(lost_cpus, emit_cpus(text, info.lost_cpus));

static struct attribute *hypervisor_attrs[] = {
	&hypervisor_abi_version.attr,
	&hypervisor_gic_version.attr,
	&hypervisor_features.attr,
	&hypervisor_memory_size.attr,
	&hypervisor_memory_free.attr,
	&hypervisor_lost_cpus.attr,
	NULL,
};
static const struct attribute_group hypervisor_group = { .attrs = hypervisor_attrs };

static int show_cpu(unsigned int cpu)
{
	struct kobject **folder = &cpu_folders[cpu_index(cpu)];
	char name[12];

	snprintf(name, sizeof(name), "%u", cpu);
	*folder = kobject_create_and_add(name, cpus_folder);
	return *folder ? sysfs_create_group(*folder, &cpu_group) : -ENOMEM;
}

/* Even if this fails, sysfs_hide_hypervisor() follows. */
int sysfs_show_hypervisor(void)
{
	int error = sysfs_create_group(top, &hypervisor_group);
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (!error)
			error = show_cpu(cpu);
	}
	return error;
}

void sysfs_hide_hypervisor(void)
{
	for (unsigned int index = 0; index < BULKHEAD_MAX_CPUS; index++) {
		kobject_del(cpu_folders[index]);
		kobject_put(cpu_folders[index]);
		cpu_folders[index] = NULL;
	}
	sysfs_remove_group(top, &hypervisor_group);
}

static ssize_t driver_enabled_show(struct kobject *kobj, struct kobj_attribute *attribute,
				   char *text)
{
	return sysfs_emit(text, "%d\n", hypervisor_enabled());
}

static ssize_t driver_version_show(struct kobject *kobj, struct kobj_attribute *attribute,
				   char *text)
{
	return sysfs_emit(text, "%s\n", BULKHEAD_RELEASE);
}

READ_ONLY_FILE(driver, enabled);
READ_ONLY_FILE(driver, version);

static struct attribute *driver_attrs[] = { &driver_enabled.attr, &driver_version.attr, NULL };
static const struct attribute_group driver_group = { .attrs = driver_attrs };

int sysfs_start(void)
{
	top = kobject_create_and_add("bulkhead", kernel_kobj);
	if (!top)
		return -ENOMEM;
	cpus_folder = kobject_create_and_add("cpus", top);
	cells_folder = kset_create_and_add("cells", NULL, top);
	if (cpus_folder && cells_folder && !sysfs_create_group(top, &driver_group))
		return 0;
	sysfs_stop();
	return -ENOMEM;
}

void sysfs_stop(void)
{
	kset_unregister(cells_folder);
	kobject_put(cpus_folder);
	kobject_del(top);
	kobject_put(top);
}
