// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "monitor/watch.h"

#include "compat.h"
#include "core/records.h"
#include "monitor/dma_faults.h"
#include "monitor/status.h"
#include "monitor/time_sync.h"

#include <linux/workqueue.h>

/* A cell that fails in a loop must not flood the log and udev, so its refreshes are this far apart. */
#define REFRESH_GAP (HZ / 4)
/*
 * Linux tells a module nothing when it adjusts its clocks, and EL2 takes no interrupt from an SMMU.
 * One timer looks at both, and together with the health unit wakes an idle root less than once a
 * second.
 */
#define IDLE_PERIOD (HZ * 5 / 4)
/* An SMMU's queue holds only so many faults, so it is emptied more often while they keep coming. */
#define FAULTING_PERIOD (HZ / 4)

/* By ID: the cells that are to be refreshed, and when each last was, in jiffies. */
static DECLARE_BITMAP(changed, BULKHEAD_MAX_CELLS);
static u64 refreshed_at[BULKHEAD_MAX_CELLS];

void watch_refresh(struct cell *cell)
{
	struct bulkhead_cell_info info;

	status_refresh(cell, &info);
	dma_faults_refresh(cell);
}

/* A bit stays set if no cell on the list has that ID, which costs its next cell one refresh. */
static void refresh_changed(struct work_struct *work)
{
	struct cell *cell;

	down_read(&cell_list_lock);
	for_each_cell(cell) {
		u64 now = get_jiffies_64();

		if (!test_bit(cell->id, changed))
			continue;
		if (now - refreshed_at[cell->id] < REFRESH_GAP) {
			queue_delayed_work(system_dfl_wq, to_delayed_work(work), REFRESH_GAP);
			continue;
		}
		refreshed_at[cell->id] = now;
		/* This is a full barrier, so a change that the refresh misses sets the bit again. */
		if (test_and_clear_bit(cell->id, changed))
			watch_refresh(cell);
	}
	up_read(&cell_list_lock);
}

static DECLARE_DELAYED_WORK(refresh_work, refresh_changed);

void watch_note_change(u32 id)
{
	set_bit(id, changed);
	/* The work may be about to run already, and must see the bit. */
	smp_mb__after_atomic();
	mod_delayed_work(system_dfl_wq, &refresh_work, 0);
}

static void on_timer(struct work_struct *work)
{
	struct cell *cell;

	down_read(&cell_list_lock);
	for_each_cell(cell)
		dma_faults_refresh(cell);
	if (hypervisor_enabled())
		time_publish_if_moved();
	watch_start();
	up_read(&cell_list_lock);
}

static DECLARE_DELAYED_WORK(timer_work, on_timer);

void watch_start(void)
{
	const struct cell *root = cell_root();

	if (!root)
		return;
	if (descriptor_has_record(root->descriptor, BULKHEAD_RECORD_SMMU) ||
	    !list_is_singular(&cell_list))
		queue_delayed_work(system_dfl_wq, &timer_work,
				   dma_faults_are_recent() ? FAULTING_PERIOD : IDLE_PERIOD);
}

void watch_stop(void)
{
	cancel_delayed_work_sync(&timer_work);
	cancel_delayed_work_sync(&refresh_work);
}
