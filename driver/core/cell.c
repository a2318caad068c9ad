// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/cell.h"

#include "core/refusal.h"

#include <clocksource/arm_arch_timer.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

DEFINE_MUTEX(management_lock);
DECLARE_RWSEM(cell_list_lock);
LIST_HEAD(cell_list);

static u64 last_instance;
/* By ID: the system counter when its cell joined the list, or U64_MAX once that has left. */
static u64 id_taken_at[BULKHEAD_MAX_CELLS];

bool hypervisor_enabled(void)
{
	return !list_empty(&cell_list);
}

struct cell *cell_root(void)
{
	return list_first_entry_or_null(&cell_list, struct cell, link);
}

static void free_cell(struct kobject *kobj)
{
	struct cell *cell = container_of(kobj, struct cell, kobj);

	if (cell->update)
		cell_put(cell->update);
	kfree(cell->status.dma);
	kvfree(cell->given);
	kvfree(cell->descriptor);
	kfree(cell);
}

static const struct kobj_type cell_type = {
	.release = free_cell,
	.sysfs_ops = &kobj_sysfs_ops,
};

static int copy_descriptor(struct cell *cell, struct bulkhead_request *request)
{
	/* One byte more than the limit is enough for the checks to refuse it as too long. */
	request->size = min_t(u64, request->size, BULKHEAD_MAX_DESCRIPTOR_SIZE + 1);

	/* The padding makes the header safe to read even if the descriptor is cut short. */
	cell->descriptor = kvzalloc(request->size + sizeof(*cell->descriptor), GFP_KERNEL);
	if (!cell->descriptor)
		return -ENOMEM;
	if (copy_from_user(cell->descriptor, u64_to_user_ptr(request->data), request->size))
		return -EFAULT;
	return 0;
}

struct cell *cell_from_request(struct bulkhead_request *request)
{
	struct cell *cell = kzalloc(sizeof(*cell), GFP_KERNEL);
	int error;

	if (!cell)
		return ERR_PTR(-ENOMEM);
	kobject_init(&cell->kobj, &cell_type);
	INIT_LIST_HEAD(&cell->loan.devices);
	mutex_init(&cell->loan.lock);
	mutex_init(&cell->status.lock);

	error = copy_descriptor(cell, request);
	if (error) {
		cell_put(cell);
		return ERR_PTR(error);
	}
	cell->system = hypervisor_enabled() ? cell_root()->descriptor : cell->descriptor;
	return cell;
}

struct cell *cell_get(struct cell *cell)
{
	kobject_get(&cell->kobj);
	return cell;
}

void cell_put(struct cell *cell)
{
	kobject_put(&cell->kobj);
}

void cell_set_latest(struct cell *root, struct cell *latest)
{
	struct cell *earlier = root->update;

	down_write(&cell_list_lock);
	root->update = latest == root ? NULL : cell_get(latest);
	up_write(&cell_list_lock);
	if (earlier)
		cell_put(earlier);
}

void cell_list_add(struct cell *cell)
{
	cell->instance = ++last_instance;
	WRITE_ONCE(id_taken_at[cell->id], arch_timer_read_counter());
	down_write(&cell_list_lock);
	list_add_tail(&cell->link, &cell_list);
	up_write(&cell_list_lock);
}

void cell_list_remove(struct cell *cell)
{
	down_write(&cell_list_lock);
	list_del(&cell->link);
	up_write(&cell_list_lock);
	WRITE_ONCE(id_taken_at[cell->id], U64_MAX);
}

bool cell_id_held_since(u32 id, u64 counter)
{
	return READ_ONCE(id_taken_at[id]) <= counter;
}

int cell_find(struct call *call)
{
	struct bulkhead_request *request = &call->request;
	struct cell *cell;

	if (!hypervisor_enabled())
		return refuse(&request->refusal, BULKHEAD_REFUSED_NOT_ENABLED, 0, 0);

	for_each_cell(cell) {
		if (strncmp(cell->descriptor->name, request->name, sizeof(request->name)))
			continue;
		if (request->instance && request->instance != cell->instance)
			continue;
		request->instance = cell->instance;
		call->cell = cell;
		return 0;
	}
	return refuse(&request->refusal, BULKHEAD_REFUSED_NO_SUCH_CELL, 0, 0);
}

int refuse_for_cell(struct bulkhead_refusal *refusal, u32 code, const struct cell *owner)
{
	refuse_naming(refusal, code, 0, 0, owner->descriptor->name);
	refusal->owner = owner->id;
	return REFUSED;
}
