/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Evidence lies in two slots in the cell's donation, in the room that its images leave free. So it
 * has the cell's colors, takes none of the hypervisor's memory, and is scrubbed with the rest.
 *
 * The cell never waits for a reader. It disowns a slot before it writes there, and a reader looks
 * again after its copy.
 */
#include <bulkhead/supervision.h>
#include <cell/coloring.h>
#include <features/supervision/evidence.h>
#include <features/supervision/postmortem.h>
#include <features/supervision/stacks.h>
#include <mm/window.h>
#include <vcpu/binding.h>

_Static_assert(sizeof(struct bulkhead_evidence) <= PAGE_SIZE, "it is a slot's first page");
_Static_assert(BULKHEAD_EVIDENCE_SIZE <= WINDOW_SIZE, "a slot is mapped whole");

/* By cell ID, under that cell's lock. */
static struct store {
	struct bulkhead_failures failures;
	u32 seen; /* the number of the latest failure that has been dealt with */
	u32 loads; /* the cell's count of loads, when the slots were last known to be intact */
} stores[BULKHEAD_MAX_CELLS];

void evidence_create(const struct cell *cell)
{
	memset(&stores[cell->id], 0, sizeof(stores[0]));
}

static bool is_private(const struct cell *cell)
{
	return atomic_read(&sealed) &&
	       !config_has_option(&cell->config, BULKHEAD_OPTION_SEALED_EVIDENCE);
}

/* It has no pages if the images fill the donation. It stays in place until the next load. */
static struct memory slot_memory(const struct cell *cell, size_t slot)
{
	struct memory donation = donation_memory(&cell->config);
	u64 start = donation_mapped(&cell->config) + PAGES(cell->images.size) * PAGE_SIZE;
	u64 pages = (donation.size - start) / PAGE_SIZE / BULKHEAD_EVIDENCE_SLOTS;
	u64 size = min(pages * PAGE_SIZE, (u64)BULKHEAD_EVIDENCE_SIZE);

	return size ? memory_slice(donation, start + slot * size, size) : (struct memory){ 0 };
}

static void forget(struct store *store, struct bulkhead_failure *failure)
{
	if (failure->number && !failure->saved)
		store->failures.lost++;
	memset(failure, 0, sizeof(*failure));
}

/* Takes the cell's lock. A load since the last time may have overwritten the slots. */
static struct store *lock_store(struct cell *cell)
{
	struct store *store = &stores[cell->id];

	lock(&cell->lock);
	if (store->loads != cell->loads)
		for (size_t slot = 0; slot < BULKHEAD_EVIDENCE_SLOTS; slot++)
			forget(store, &store->failures.kept[slot]);
	store->loads = cell->loads;
	return store;
}

/* The first failure that the root has not saved stays, since the later ones may only follow. */
static size_t choose_slot(const struct bulkhead_failure kept[BULKHEAD_EVIDENCE_SLOTS])
{
	size_t older = kept[1].number < kept[0].number;

	return kept[older].number && !kept[older].saved ? !older : older;
}

/* The CPU that failed comes first. */
static void copy_registers(const struct cell *cell, const struct bulkhead_fault *fault,
			   struct bulkhead_evidence *evidence)
{
	size_t count = cell->config.count[BULKHEAD_RECORD_CPU];

	for (size_t n = 0; n < count && evidence->cpu_count < BULKHEAD_EVIDENCE_CPUS; n++) {
		struct bulkhead_evidence_cpu *cpu = &evidence->cpus[evidence->cpu_count];
		size_t number = (fault->cpu + n) % count;

		if (postmortem_of_this_run(cell, number, &cpu->registers)) {
			cpu->number = number;
			evidence->cpu_count++;
		}
	}
}

/* Returns how many bytes of the slot it has used. */
static u32 fill(struct cpu *self, struct cell *cell, const struct bulkhead_fault *fault,
		struct memory slot)
{
	struct bulkhead_evidence *evidence = window_open(&self->windows[0], slot);
	u32 size;

	memset(evidence, 0, PAGE_SIZE);
	lock(&cell->lock);
	copy_registers(cell, fault, evidence);
	unlock(&cell->lock);
	stacks_copy(self, cell, evidence, slot.size / PAGE_SIZE - 1);
	size = (1 + evidence->page_count) * PAGE_SIZE;
	window_close(&self->windows[0]);
	return size;
}

void evidence_keep(struct cpu *self, struct cell *cell)
{
	struct store *store = lock_store(cell);
	size_t slot = choose_slot(store->failures.kept);
	struct bulkhead_failure failure = {
		.number = cell->failures,
		.run = cell->starts,
		.entry = cell->images.plan.entry,
		.time = cell->failed_at[0],
		.fault = cell->fault,
	};
	bool is_new = store->seen != failure.number;
	struct memory memory;

	if (is_new)
		forget(store, &store->failures.kept[slot]);
	store->seen = failure.number;
	unlock(&cell->lock);
	if (!is_new)
		return;

	memory = slot_memory(cell, slot);
	if (memory.size && !is_private(cell)) {
		/* A reader that sees any of the new content also sees that the old has gone. */
		dmb(ish);
		failure.size = fill(self, cell, &failure.fault, memory);
	}
	lock(&cell->lock);
	store->failures.kept[slot] = failure;
	unlock(&cell->lock);
}

struct verdict evidence_list(const struct call *call)
{
	struct store *store = lock_store(call->cell);
	struct bulkhead_failures failures;

	for (size_t slot = 0; slot < BULKHEAD_EVIDENCE_SLOTS; slot++) {
		struct bulkhead_failure *failure = &store->failures.kept[slot];

		if (failure->number && failure->number == call->arguments[0])
			failure->saved = 1;
	}
	failures = store->failures;
	unlock(&call->cell->lock);
	for (size_t slot = 0; is_private(call->cell) && slot < BULKHEAD_EVIDENCE_SLOTS; slot++)
		failures.kept[slot].size = 0;
	return call_reply(call, &failures, sizeof(failures));
}

/* Returns the slot that has a failure's evidence up to `end`, or BULKHEAD_EVIDENCE_SLOTS. */
static size_t find_slot(struct cell *cell, u32 number, u64 end)
{
	const struct bulkhead_failure *kept = lock_store(cell)->failures.kept;
	size_t slot = 0;

	while (slot < BULKHEAD_EVIDENCE_SLOTS &&
	       (kept[slot].number != number || kept[slot].size < end))
		slot++;
	unlock(&cell->lock);
	return slot;
}

/* The caller holds `management`, so neither a load nor the seal can come meanwhile. */
struct verdict evidence_read(const struct call *call)
{
	struct window *window = &vcpu_cpu(call->self)->windows[1];
	u32 number = call->arguments[0] >> 32, offset = (u32)call->arguments[0];
	struct cell *cell = call->cell;
	u64 end = offset + call->size;
	size_t slot;

	if (is_private(cell))
		return refuse(BULKHEAD_REFUSED_SEALED, 0, 0);
	slot = find_slot(cell, number, end);
	if (slot == BULKHEAD_EVIDENCE_SLOTS)
		return refuse(BULKHEAD_REFUSED_NO_EVIDENCE, number, 0);
	memcpy(call->buffer,
	       window_open(window, memory_slice(slot_memory(cell, slot), offset, call->size)),
	       call->size);
	/* Its barriers complete the copy before the second look. */
	window_close(window);
	if (find_slot(cell, number, end) != slot)
		return refuse(BULKHEAD_REFUSED_NO_EVIDENCE, number, 0);
	return accept();
}
