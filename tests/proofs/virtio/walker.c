/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * property: The walk along a chain ends, reads only its tables, and reads each descriptor once. What
 *   it keeps lies in the cell's own RAM, with the right that its direction needs. After a fault no
 *   buffer is lost.
 * bounds: Each load from the guest gives a new value, so the guest may rewrite anything at any time.
 *   Addresses and sizes are within 32 of 0, or of where they wrap. Two regions; a queue of 2, and
 *   chains of up to 2 buffers. The mapping of a table is a stub.
 * replace: view_map_buffer:map_table
 * options: --unwind 4 --unwindset ram_find.0:3,chain_read.0:5
 *   --slice-formula --no-sat-preprocessor
 * speed: slow
 *
 * mutant: hypervisor/features/virtio/chain.c
 *   - next >= walk.table_size
 *   + next > walk.table_size
 * mutant: hypervisor/features/virtio/chain.c
 *   - else if (likely(!walk->writable))
 *   + else if (true)
 * mutant: hypervisor/features/virtio/memory/ram.h
 *   - && region->rights & right
 * mutant: hypervisor/features/virtio/memory/ram.h
 *   - offset + guest.size <= main->guest.size
 *   + offset + guest.size <= main->guest.size + 1
 */
#define LONGEST_CHAIN 2
#include "small_device.h"

static const struct ring_descriptor table[QUEUE_SIZE];
static const u64 *half_read; /* the descriptor whose first word was the last to be loaded */
static unsigned int descriptors_read, tables_mapped;

static u64 load_anything(const u64 *place)
{
	claim(__CPROVER_r_ok(place, sizeof(*place)), "a descriptor lies within its table");
	claim(!half_read || place == half_read + 1, "its two words are loaded once each");
	descriptors_read += !half_read;
	half_read = half_read ? NULL : place;
	return half_read ? near_zero() : (u32)near_zero() | any(u64) << 32;
}

#undef ring_load
#define ring_load(place) load_anything(place)

#include <features/virtio/chain.c>

static bool is_ram(struct ram_run run, u32 right)
{
	bool found = false;

	for (u32 n = 0; n < BULKHEAD_MAX_REGIONS; n++) {
		const struct ram_region *region = &device.ram.regions[n];
		u64 offset = run.start - region->start;

		found |= region->rights & right && offset < region->guest.size &&
			 run.size <= region->guest.size - offset;
	}
	return found;
}

void *map_table(struct view *view, const struct cell_ram *ram, struct ram_run run,
		enum view_right right)
{
	claim(right == VIEW_READ && run.size && is_ram(run, BULKHEAD_REGION_READ),
	      "an indirect table is RAM that the guest may read");
	claim(run.size <= LONGEST_CHAIN * sizeof(table[0]) && !tables_mapped++,
	      "there is one, of a bounded size");
	return any_bytes(run.size);
}

static void make_ram(void)
{
	for (u32 n = 0; n < BULKHEAD_MAX_REGIONS; n++) {
		struct ram_region *region = &device.ram.regions[n];

		region->guest.base.ipa = any(u8) % 16;
		region->guest.size = any(u8) % 32;
		region->start = BIT(40 + n);
		region->rights = any(u32);
	}
	device.ram.regions[0].rights |= BULKHEAD_REGION_READ | BULKHEAD_REGION_WRITE;
}

static void check_chain(const struct chain *chain)
{
	u64 before = 0;

	claim(chain->buffer_count >= 1 && chain->buffer_count <= LONGEST_CHAIN &&
		      chain->first == linked[0] && chain->last == linked[chain->buffer_count - 1],
	      "the chain has the first of the free buffers");
	claim(queue->free == buffers[chain->last].next &&
		      queue->free_count == BUFFERS - chain->buffer_count,
	      "and the rest are free");
	for (u32 n = 0; n < chain->buffer_count; n++) {
		struct ram_run run = { buffers[linked[n]].start, buffers[linked[n]].size };
		bool readable = before < chain->readable;

		before += run.size;
		claim(!readable || before <= chain->readable, "a buffer has one direction");
		claim(!run.size ||
			      is_ram(run, readable ? BULKHEAD_REGION_READ : BULKHEAD_REGION_WRITE),
		      "a buffer is RAM with the right that it needs");
	}
	claim(before == (u64)chain->readable + chain->writable, "the sizes add up");
}

PROOF()
{
	struct chain_fault fault;

	make_queue();
	make_ram();
	device.features = any(u64);
	device.allowance = BULKHEAD_VIRTIO_CALL_BYTES;
	queue->descriptors = table;
	queue->free = linked[0];
	queue->free_count = BUFFERS;

	fault = chain_read(&device, queue, table, &chains[0]);
	claim(descriptors_read <= LONGEST_CHAIN + 2, "the walk is bounded");
	claim(buffers[linked[0]].next == linked[1], "the links stay");
	if (fault.kind)
		claim(queue->free == linked[0] && queue->free_count == BUFFERS, "nothing is lost");
	else
		check_chain(&chains[0]);
	reachable(!fault.kind && tables_mapped, "an indirect chain");
	reachable(!fault.kind && chains[0].buffer_count > descriptors_read,
		  "a descriptor that spans two regions");
}
