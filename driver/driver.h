/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the parts of the driver offer each other, lowest first.
 *
 * Functions return 0 or a negative error number. REFUSED means that they have
 * also filled in the refusal that they were given.
 */
#ifndef BULKHEAD_DRIVER_H
#define BULKHEAD_DRIVER_H

#undef pr_fmt
#define pr_fmt(format) "bulkhead: " format

#include <linux/cpumask.h>
#include <linux/errno.h>
#include <linux/kobject.h>
#include <linux/mutex.h>
#include <linux/sysfs.h>

#include <bulkhead/boot.h>
#include <bulkhead/hypercall.h>
#include <bulkhead/reader.h>

#define REFUSED (-ECANCELED)
#define FAULT_TEXT_SIZE 192

struct device;
struct device_node;
struct file;

struct cell {
	struct kobject kobj;
	struct list_head link;
	u32 id; /* EL2's */
	u64 instance;
	struct bulkhead_header *descriptor;
	struct bin_attribute descriptor_file;
	const struct file *creator; /* while the cell is provisional */
	struct cpumask cpus;
	struct cpumask offlined; /* those that Linux was using, and gets back online */

	struct mutex status_lock; /* guards the rest: what has been reported so far */
	u32 state;
	u32 fault_starts;
	struct bulkhead_fault fault;
	char fault_text[FAULT_TEXT_SIZE];
};

/* One ioctl in progress. */
struct call {
	struct bulkhead_request request;
	const struct file *file;
	const struct device *device; /* /dev/bulkhead */
	struct cell *cell; /* the one that it names, if it is that kind */
};

static inline int refuse(struct bulkhead_refusal *refusal, u32 code, u64 value, u64 detail)
{
	bulkhead_reject(refusal, code, value, detail);
	return REFUSED;
}

/* entry.S and image.S */
struct registers {
	u64 x[1 + BULKHEAD_LEAVE_LPIS];
};

void bulkhead_switch_call(struct registers *registers);
extern const u8 bulkhead_image_start[], bulkhead_image_end[];

/* hypercall.c. A refusal may be NULL. */
int hypercall_status(const struct registers *registers, struct bulkhead_refusal *refusal);
int hypercall(u32 number, struct registers *registers, struct bulkhead_refusal *refusal);
int hypercall_cell(u32 number, u32 id, struct bulkhead_refusal *refusal);
int hypercall_job(u32 number, u32 id, struct bulkhead_refusal *refusal);
int hypercall_finish_job(u32 id, struct bulkhead_refusal *refusal);
int query_hypervisor(struct bulkhead_info *info);
int query_cell(u32 id, struct bulkhead_cell_info *info);
int query_cpu(unsigned int index, struct bulkhead_cpu_info *info);
void query_cell_name(u32 id, char name[BULKHEAD_NAME_SIZE]);

/* cpus.c. A CPU has a number in Linux, and an index in descriptors and at EL2. */
int cpus_match(const struct bulkhead_header *system, struct bulkhead_refusal *refusal);
unsigned int cpu_index(unsigned int cpu);
void cpus_from_indexes(struct cpumask *cpus, u64 indexes);
int cpus_check_spare(const struct cell *cell, struct bulkhead_refusal *refusal);
int cpus_take(struct cell *cell, struct bulkhead_refusal *refusal);
void cpus_give_back(struct cell *cell);
int cpus_init(void);
void cpus_exit(void);

/* board.c */
struct device_node *board_find_gic(unsigned int *version);
unsigned int board_find_irq(u32 id);
int board_check(const struct bulkhead_header *system, struct bulkhead_refusal *refusal);

/* bridge.c */
int bridge_check(const struct bulkhead_header *system, struct bulkhead_refusal *refusal);
int bridge_add(const struct bulkhead_header *system);
void bridge_remove(void);

/* platform.c */
int platform_check(const struct device *misc_device, struct bulkhead_refusal *refusal);

/* loader.c. The caller keeps CPUs from coming and going. */
int loader_prepare(const struct bulkhead_header *system, struct bulkhead_refusal *refusal);
void loader_join(void);
void loader_leave(const struct bulkhead_header *system);

/* mailbox.c */
const char *mailbox_state_name(const struct cell *cell);
int mailbox_check_unlocked(const struct cell *cell, struct bulkhead_refusal *refusal);
void mailbox_announce_change(const struct cell *cell);
int mailbox_ask_to_stop(const struct cell *cell, struct bulkhead_request *request);

/* status.c */
const char *status_state_name(u32 state);
int status_refresh(struct cell *cell, struct bulkhead_cell_info *info);

/* sysfs.c. A cell's files own it: it is freed once they are gone. */
struct cell *sysfs_new_cell(void);
int sysfs_show_cell(struct cell *cell);
int sysfs_show_hypervisor(void);
void sysfs_hide_hypervisor(void);
int sysfs_start(void);
void sysfs_stop(void);

/*
 * cell.c. Whatever changes anything holds management_lock throughout. Readers
 * hold only cell_list_lock, so they never wait for a job. The root is on the
 * list exactly while hypercalls can be made.
 */
extern struct mutex management_lock;
extern struct rw_semaphore cell_list_lock;

bool hypervisor_enabled(void);
int cell_find(struct call *call);
struct cell *cell_root(void);
struct cell *cell_from_request(struct bulkhead_request *request);
int cell_publish(struct cell *cell);
void cell_retire(struct cell *cell);
int cell_create(struct call *call);
int cell_start(struct call *call);
int cell_shutdown(struct call *call);
int cell_restart(struct call *call);
int cell_destroy(struct call *call);
void cells_abandon(const struct file *file);
void cells_warn_all(void);
void cells_destroy_all(void);
void cells_stop_watching(void);

/* load.c */
int cell_load(struct call *call);

/* console.c */
int console_read(struct call *call);
int console_write(struct call *call);

/* system.c */
int system_enable(struct call *call);
int system_disable(struct call *call);

/* guards.c */
int guards_init(void);
void guards_exit(void);

#endif
