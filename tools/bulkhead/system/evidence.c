// SPDX-License-Identifier: BSD-2-Clause
#include "system/evidence.h"

#include <stdlib.h>

#include "driver/driver.h"
#include "formats/core.h"

#define LINK_REGISTER 30

struct snapshot {
	union {
		struct bulkhead_evidence head;
		uint8_t bytes[BULKHEAD_EVIDENCE_SIZE];
	};
	struct core core;
};

/* `saved` is the number of a failure to mark so, or 0. */
static bool ask_for_list(struct evidence *evidence, struct bulkhead_failure_list *list,
			 uint32_t saved, struct error *error)
{
	return driver_transfer(BULKHEAD_IOCTL_EVIDENCE_LIST, &evidence->cell, list, sizeof(*list),
			       saved, error);
}

bool evidence_list(struct evidence *evidence, const char *cell, struct error *error)
{
	struct bulkhead_failure_list list = { 0 };
	const struct bulkhead_failure *kept = list.failures.kept;
	size_t oldest;

	if (!driver_name_cell(&evidence->cell, cell, error) ||
	    !ask_for_list(evidence, &list, 0, error))
		return false;
	evidence->lost = list.failures.lost;
	evidence->count = 0;
	oldest = kept[1].number < kept[0].number;
	for (size_t i = 0; i < BULKHEAD_EVIDENCE_SLOTS; i++) {
		struct kept_failure *next = &evidence->kept[evidence->count];
		size_t slot = (oldest + i) % BULKHEAD_EVIDENCE_SLOTS;

		if (!kept[slot].number)
			continue;
		next->failure = kept[slot];
		memcpy(next->text, list.texts[slot], sizeof(next->text));
		evidence->count++;
	}
	return true;
}

bool evidence_mark_saved(struct evidence *evidence, size_t index, struct error *error)
{
	struct bulkhead_failure_list unused;

	return ask_for_list(evidence, &unused, evidence->kept[index].failure.number, error);
}

static bool fetch(struct evidence *evidence, const struct bulkhead_failure *failure, uint8_t *bytes,
		  struct error *error)
{
	size_t size = min_u64(failure->size, BULKHEAD_EVIDENCE_SIZE);

	for (size_t done = 0; done < size; done += BULKHEAD_PAGE_SIZE) {
		if (!driver_transfer(BULKHEAD_IOCTL_EVIDENCE_READ, &evidence->cell, bytes + done,
				     BULKHEAD_PAGE_SIZE,
				     BULKHEAD_EVIDENCE_POSITION(failure->number, done), error))
			return false;
	}
	return true;
}

/* Each range of the core is one page of the evidence. */
static bool read_page(void *context, uint64_t address, void *buffer, size_t size,
		      struct error *error)
{
	const struct snapshot *snapshot = context;
	size_t page = 0;

	while (snapshot->head.pages[page].guest != address)
		page++;
	memcpy(buffer, snapshot->bytes + (1 + page) * BULKHEAD_PAGE_SIZE, size);
	return true;
}

static void add_pages(struct snapshot *snapshot)
{
	struct core *core = &snapshot->core;
	struct ranges *ram = &core->memory.ram;

	core->memory.read = read_page;
	core->memory.context = snapshot;
	for (size_t i = 0; i < min_u64(snapshot->head.page_count, BULKHEAD_EVIDENCE_PAGES); i++) {
		const struct bulkhead_evidence_page *page = &snapshot->head.pages[i];

		ram->list[ram->count++] = (struct range){ page->guest, BULKHEAD_PAGE_SIZE };
		if (page->address != page->guest)
			core->map.mappings[core->map.count++] =
				(struct mapping){ page->address, page->guest, BULKHEAD_PAGE_SIZE };
	}
}

/* Without registers, the fault still tells a debugger where the CPU was. */
static void add_cpus(struct core *core, const struct bulkhead_evidence *head)
{
	core->cpu_count = min_u64(head->cpu_count, BULKHEAD_EVIDENCE_CPUS);
	for (size_t i = 0; i < core->cpu_count; i++)
		core->cpus[i] = (struct core_cpu){ head->cpus[i].number, head->cpus[i].registers };
	if (!core->cpu_count)
		core->cpus[core->cpu_count++] = (struct core_cpu){
			core->fault.cpu,
			{ .pc = core->fault.pc, .x[LINK_REGISTER] = core->fault.link },
		};
}

bool evidence_write_core(struct evidence *evidence, size_t index, FILE *out, struct error *error)
{
	const struct kept_failure *kept = &evidence->kept[index];
	struct snapshot *snapshot = calloc(1, sizeof(*snapshot));
	struct core *core;
	bool done;

	if (!snapshot)
		return fail(error, "out of memory");
	core = &snapshot->core;
	core->name = evidence->cell.name;
	core->failed = true;
	core->fault = kept->failure.fault;
	core->has_entry = true;
	core->entry = kept->failure.entry;
	snprintf(core->fault_text, sizeof(core->fault_text), "%s: %s", core->name, kept->text);
	done = fetch(evidence, &kept->failure, snapshot->bytes, error);
	add_cpus(core, &snapshot->head);
	add_pages(snapshot);
	done = done && core_write(core, out, false, error);
	free(snapshot);
	return done;
}
