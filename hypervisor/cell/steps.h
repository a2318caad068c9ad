/* SPDX-License-Identifier: BSD-2-Clause */
/* The steps that jobs are made of. Each call does a bounded amount of work. */
#ifndef CELL_STEPS_H
#define CELL_STEPS_H

#include <cell/cell.h>

enum step_result {
	STEP_DONE,
	STEP_MORE,
	STEP_WAIT, /* for another CPU */
};

/* `self` holds the job's lock; for a step that changes ownership, `management` too. */
typedef enum step_result step_function(struct cpu *self, struct cell *cell);

struct step {
	step_function *run; /* NULL ends a plan */
	bool changes_ownership; /* then only the root runs it */
};

/* For a step that goes through items, and through each in pieces: notes a piece as done. */
static inline enum step_result step_covered(struct job *job, u64 bytes, u64 item_size)
{
	job->offset += bytes;
	if (job->offset == item_size) {
		job->item++;
		job->offset = 0;
	}
	return STEP_MORE;
}

static inline struct range step_remainder(const struct job *job, struct range item)
{
	return range(item.base + job->offset, item.size - job->offset);
}

/* create.c */
step_function take_memory, open_donation, build_space, map_cpu_interface, take_cpus;
step_function reset_devices, remove_devices, return_spis, close_donation, return_memory;
enum step_result map_region(struct cell *cell, const struct bulkhead_region_record *region);

/* links.c */
step_function map_links;

/* images.c */
step_function scrub_ram, scrub_donation, copy_images;

/* halt.c */
step_function await_parked, halt_cpus, reopen_space, release_cpus;
bool cell_has_lost_cpu(const struct cell *cell);

#endif
