/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * EL2 does not know where a guest's stacks end. So it takes a few pages from each stack pointer up,
 * and those that the chain of frame records leads to. The chain also crosses from an exception's
 * stack to the one that was interrupted.
 *
 * The guest controls every address here. Only its private RAM is read, and the walks are counted.
 */
#include <bulkhead/internal/stage1.h>
#include <cell/coloring.h>
#include <features/supervision/stacks.h>
#include <mm/cache.h>
#include <mm/window.h>

#define FRAME_POINTER 29
#define MOST_FRAMES 256
#define MOST_WALKS 64
/* From the stack pointer up: as much as one of Linux's kernel stacks. */
#define STACK_SIZE (4 * PAGE_SIZE)
/* A function's variables lie above its frame record, and those of a leaf that it calls below. */
#define BELOW_RECORD 512
#define ABOVE_RECORD 2048

struct copy {
	struct window *window;
	const struct config *config;
	const struct bulkhead_registers *registers; /* of the CPU whose addresses are followed */
	struct bulkhead_evidence *evidence;
	size_t room;
	unsigned int walks;
};

static bool read_ram(const struct copy *copy, struct ipa_range wanted, void *to)
{
	const struct bulkhead_region_record *region = config_region_at(copy->config, wanted);
	const void *bytes;

	if (!region || !region_is_private_ram(region))
		return false;
	bytes = window_open(copy->window, guest_memory(copy->config, wanted));
	/* The guest may run uncached: flush before to see its writes, and after to leave no copy. */
	cache_flush(bytes, wanted.size);
	memcpy(to, bytes, wanted.size);
	cache_flush(bytes, wanted.size);
	window_close(copy->window);
	return true;
}

static bool read_entry(const void *copy, uint64_t address, uint64_t *entry)
{
	return read_ram(copy, to_ipa_range(address, sizeof(*entry)), entry);
}

static u8 *content_of(struct bulkhead_evidence *evidence, size_t page)
{
	return (u8 *)evidence + (1 + page) * PAGE_SIZE;
}

/* Returns the copy of the byte at a virtual address, once its page has been copied; or NULL. */
static const void *take(struct copy *copy, u64 virtual)
{
	struct bulkhead_evidence *evidence = copy->evidence;
	u64 page = virtual & ~PAGE_OFFSET, guest;
	size_t n = 0;

	while (n < evidence->page_count && evidence->pages[n].address != page)
		n++;
	if (n == evidence->page_count) {
		if (n == copy->room || copy->walks == MOST_WALKS)
			return NULL;
		copy->walks++;
		if (!stage1_translate(copy->registers, page, &guest, read_entry, copy) ||
		    !read_ram(copy, to_ipa_range(guest, PAGE_SIZE), content_of(evidence, n)))
			return NULL;
		evidence->pages[n] = (struct bulkhead_evidence_page){ page, guest };
		evidence->page_count++;
	}
	return content_of(evidence, n) + (virtual & PAGE_OFFSET);
}

static void take_from(struct copy *copy, u64 start, u64 size)
{
	for (u64 offset = 0; offset <= size; offset += PAGE_SIZE)
		take(copy, start + offset);
}

/* A frame record begins with the address of its caller's. */
static void take_frames(struct copy *copy)
{
	u64 record = copy->registers->x[FRAME_POINTER], previous = 0;

	for (size_t n = 0; n < MOST_FRAMES && record && record % sizeof(u64) == 0; n++) {
		const u64 *outer = take(copy, record);

		if (!outer)
			return;
		/* Otherwise each frame near the end of a stack would spend a walk on its guard. */
		if (record - previous >= BELOW_RECORD) {
			take(copy, record - BELOW_RECORD);
			take(copy, record + BELOW_RECORD + ABOVE_RECORD);
			previous = record;
		}
		record = *outer;
	}
}

void stacks_copy(struct cpu *self, const struct cell *cell, struct bulkhead_evidence *evidence,
		 size_t room)
{
	struct copy copy = { &self->windows[1], &cell->config, NULL, evidence, room };

	/* In order of importance, in case the room runs out. The CPU that failed is the first. */
	for (size_t n = 0; n < evidence->cpu_count; n++) {
		copy.registers = &evidence->cpus[n].registers;
		take_from(&copy, copy.registers->sp, PAGE_SIZE);
		take_frames(&copy);
		if (n == 0)
			take_from(&copy, copy.registers->sp, STACK_SIZE);
	}
}
