/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * property: Whatever piece the root gives, EL2 reads only readable bytes and writes only writable
 *   ones, of a chain that the root has been handed. Each goes to or from its own place within the
 *   area. The copy keeps to the call's allowance, and makes progress.
 * bounds: One piece, whose numbers are within 32 of 0 or of where they wrap, for any chain of up to
 *   2 buffers of under 8 bytes, after any earlier copy. Mapping and copying are stubs.
 * replace: view_map_buffer:map_run
 * options: --unwind 4 --unwindset copy.0:3 --slice-formula --no-sat-preprocessor
 * speed: slow
 *
 * mutant: hypervisor/features/virtio/complete.c
 *   - (fetches ? chain->readable : chain->writable)
 *   + chain->writable
 * mutant: hypervisor/features/virtio/complete.c
 *   - chain->readable + bytes.base
 *   + bytes.base
 * mutant: hypervisor/features/virtio/complete.c
 *   - chain->ticket - 1 >= queue->handed
 *   + chain->ticket > queue->handed
 * mutant: hypervisor/features/virtio/chain.c
 *   - min(after, end) - at
 *   + end - at
 */
#define LONGEST_CHAIN 2
#include "small_device.h"

static u8 *roots_area;

/* An address that is a plain number would not be an object to CBMC. */
#define view_area_at(offset) ((void *)(roots_area + (offset)))

#include <features/virtio/chain.c>
#include <features/virtio/complete.c>

static struct bulkhead_virtio_piece given;
static struct ram_run mapped;
static enum view_right mapped_for;
static u8 guest;
static u64 copied;

/* Returns false unless the list's buffers have a byte at that offset. */
static bool find_byte(u32 count, u64 offset, position_t *position)
{
	for (u32 n = 0; n < count; n++) {
		const struct buffer *buffer = &buffers[linked[n]];

		*position = buffer->start + offset;
		if (offset < buffer->size)
			return true;
		offset -= buffer->size;
	}
	return false;
}

void *map_run(struct view *view, const struct cell_ram *ram, struct ram_run run,
	      enum view_right right)
{
	mapped = run;
	mapped_for = right;
	return &guest;
}

void arch_copy(void *to, const void *from, size_t size)
{
	const struct chain *chain = &chains[given.id];
	bool fetches = given.action == BULKHEAD_VIRTIO_FETCH;
	u64 byte = any(u8) % 8, offset = given.start + copied + byte;
	position_t position;

	claim(size && size == mapped.size && mapped_for == (fetches ? VIEW_READ : VIEW_WRITE),
	      "just what is copied is mapped, with no more rights than that needs");
	claim((fetches ? from : to) == &guest &&
		      (fetches ? to : from) == roots_area + given.data + copied,
	      "the copy goes the right way, and on from where the last one ended");
	claim(given.data + copied + size <= device.view.area_size, "it stays within the area");
	claim(chain->ticket && chain->ticket <= queue->handed,
	      "the root has been handed the chain");
	if (byte < size) {
		claim(offset < (fetches ? chain->readable : chain->writable),
		      "each byte is of the right direction");
		claim(find_byte(chain->buffer_count, offset + (fetches ? 0 : chain->readable),
				&position) &&
			      position == mapped.start + byte,
		      "and is the chain's byte at that offset");
	}
	copied += size;
}

static bool is_at_a_buffer(const struct chain *chain)
{
	u64 before = 0;
	bool found = false;

	for (u32 n = 0; n < chain->buffer_count; n++) {
		found |= chain->recent == linked[n] && chain->recent_offset == before;
		before += buffers[linked[n]].size;
	}
	return found;
}

static void make_chain(struct chain *chain)
{
	u64 size = 0;

	*chain = any(struct chain);
	chain->ticket %= 4;
	chain->recent %= 4;
	chain->first = linked[0];
	chain->readable %= 16;
	chain->writable %= 16;
	chain->recent_offset %= 16;
	assume(chain->buffer_count >= 1 && chain->buffer_count <= LONGEST_CHAIN);
	for (u32 n = 0; n < chain->buffer_count; n++)
		size += buffers[linked[n]].size;
	assume(size == (u64)chain->readable + chain->writable);
	assume(chain->last == linked[chain->buffer_count - 1]);
	assume(is_at_a_buffer(chain));
}

PROOF()
{
	struct bulkhead_virtio_piece piece = { 0,	    0,		 any(u8) % 4, near_zero(),
					       near_zero(), near_zero(), near_zero() };
	s64 allowance = any(u16) % (4 * STEP_COST);
	enum piece_result result;

	given = piece;
	make_queue();
	make_chain(&chains[0]);
	queue->handed = any(u8) % 4;
	queue->finished = any(u16);
	queue->used =
		any_bytes(sizeof(struct used_ring) + QUEUE_SIZE * sizeof(struct used_element));
	device.retired = any(u32);
	device.view.area_size = any(u8) % 32;
	roots_area = any_bytes(UINT8_MAX);
	assume(allowance > 0);
	device.allowance = allowance;

	result = do_piece(&device, &piece);
	claim(copied <= allowance && copied <= given.size, "no more is copied than is allowed");
	claim(result < PIECE_BAD || !copied, "a bad piece copies nothing");
	claim(result != PIECE_BEGUN ||
		      (copied && piece.size == given.size - copied &&
		       piece.start == given.start + copied && piece.data == given.data + copied),
	      "one that is begun has made progress, and says what remains");
	claim(is_at_a_buffer(&chains[0]), "the next copy finds its place");
	reachable(result == PIECE_DONE && chains[0].recent == linked[1] && copied > mapped.size,
		  "a piece over several buffers");
	reachable(result == PIECE_BEGUN, "a piece that takes several calls");
}
