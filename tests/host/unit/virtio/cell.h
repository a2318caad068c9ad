/* SPDX-License-Identifier: BSD-2-Clause */
/* The cell that the tests of this folder start from. It runs on core 1. */
#pragma once

#include <harness/virtio.h>
#include <unit/test.h>

#define QUEUE_SIZE 16
#define ROOM (AREA_SIZE - AREA_DATA)

enum cell_kind {
	PLAIN_CELL,
	DIRECT_CELL,
	COLORED_CELL,
	CELL_KINDS,
};

static inline struct descriptor describe_cell_of(enum cell_kind kind, u32 queue_size)
{
	struct descriptor system = system_descriptor();
	struct descriptor cell =
		(kind == DIRECT_CELL ? direct_descriptor : cell_descriptor)(1, BIT(1));

	ADD(&system, cache, 16);
	power_on(BIT(0));
	CHECK_ACCEPTED(try_enable(&system));
	if (kind == COLORED_CELL) {
		ADD(&cell, colors, 0x0292);
		FIRST(&cell, region)->flags |= BULKHEAD_REGION_COLORED;
		FIRST(&cell, region)->physical += 2 * PAGE_SIZE;
	}
	rig_describe(&cell, 2, queue_size);
	return cell;
}

static inline void run_cell(enum cell_kind kind, u32 queue_size)
{
	struct descriptor cell = describe_cell_of(kind, queue_size);

	rig_run(&cell, CORE(1));
}

static inline void connect_cell(enum cell_kind kind, u32 queue_size)
{
	run_cell(kind, queue_size);
	rig_connect(ALL_TRANSPORT_FEATURES);
}

/* Expects to get exactly so many chains. */
#define TAKE(count)                                               \
	do {                                                      \
		struct verdict taken_ = back_end_take(256, ROOM); \
                                                                  \
		CHECK_ACCEPTED(taken_);                           \
		CHECK_EQUAL(taken_.value, count);                 \
	} while (0)
