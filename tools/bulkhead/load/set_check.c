// SPDX-License-Identifier: BSD-2-Clause
#include "load/set_check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "load/claims.h"
#include "refusals/explain.h"

/* The cell that is being checked. */
struct check {
	const struct bulkhead_header *system;
	const struct bulkhead_header *cell;
	const char *path; /* NULL for a cell that was made by hand */
	struct claims claims;
	struct error *error;
};

static bool PRINTF_LIKE(2) mismatch(const struct check *check, const char *format, ...)
{
	char cause[MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	if (!check->path)
		return fail(
			check->error,
			"%s: it was made by hand, and clashes with the folder: %s; " HAND_MADE_REMEDY,
			check->cell->name, cause);
	return fail(check->error, "%s: %s; build the whole folder again from one system file",
		    check->path, cause);
}

static bool system_has_cpu(const struct bulkhead_header *system,
			   const struct bulkhead_cpu_record *wanted)
{
	const struct bulkhead_cpu_record *cpu;

	for_each_record(cpu, system, BULKHEAD_RECORD_CPU) {
		if (cpu->index == wanted->index && cpu->mpidr == wanted->mpidr)
			return true;
	}
	return false;
}

static bool check_cpus_exist(const struct check *check)
{
	const struct bulkhead_cpu_record *cpu;

	for_each_record(cpu, check->cell, BULKHEAD_RECORD_CPU) {
		if (!system_has_cpu(check->system, cpu))
			return mismatch(check,
					"the system has no CPU %" PRIu32 " with MPIDR %#" PRIx64,
					cpu->index, cpu->mpidr);
	}
	return true;
}

static bool check_gic_version(const struct check *check)
{
	const struct bulkhead_gic_record *gic =
		bulkhead_record(check->system, BULKHEAD_RECORD_GIC, NULL);
	const struct bulkhead_cell_gic_record *view;

	for_each_record(view, check->cell, BULKHEAD_RECORD_CELL_GIC) {
		if (gic && view->item.size >= sizeof(*view) && view->version != gic->version)
			return mismatch(check,
					"it is for a GICv%" PRIu32
					", and the system has a GICv%" PRIu32,
					view->version, gic->version);
	}
	return true;
}

static bool check_colors_exist(const struct check *check)
{
	uint64_t absent = bulkhead_colors(check->cell) &
			  ~bulkhead_all_colors(bulkhead_color_count(check->system));

	if (absent)
		return mismatch(check, "the system lacks the colors %s", bit_list(absent).text);
	return true;
}

static bool is_reserved(const struct bulkhead_header *system, const struct bulkhead_claim *span)
{
	const struct bulkhead_range_record *range;

	for_each_record(range, system, BULKHEAD_RECORD_RESERVATION) {
		if (span->base >= range->base && span->end - range->base <= range->size)
			return true;
	}
	return false;
}

static bool check_memory_is_reserved(const struct check *check)
{
	for (size_t i = 0; i < check->claims.count; i++) {
		const struct claim *claim = &check->claims.list[i];

		if (!claim->is_device && !is_reserved(check->system, &claim->span))
			return mismatch(check,
					"its memory at %#" PRIx64
					" is not all in the system's reservation",
					claim->span.base);
	}
	return true;
}

static bool system_has_link(const struct bulkhead_header *system,
			    const struct bulkhead_link *wanted)
{
	const struct bulkhead_link_record *record;

	for_each_record(record, system, BULKHEAD_RECORD_LINK) {
		if (memcmp(&record->link, wanted, sizeof(*wanted)) == 0)
			return true;
	}
	return false;
}

static bool check_links_exist(const struct check *check)
{
	const struct bulkhead_link_record *record;

	for_each_record(record, check->cell, BULKHEAD_RECORD_LINK) {
		if (!system_has_link(check->system, &record->link))
			return mismatch(check,
					"the system lacks its link %.*s, or lays it out otherwise",
					BULKHEAD_NAME_SIZE, record->link.name);
	}
	return true;
}

static bool check_dma_is_supported(const struct check *check)
{
	if (bulkhead_record(check->cell, BULKHEAD_RECORD_STREAM, NULL) &&
	    !bulkhead_record(check->system, BULKHEAD_RECORD_SMMU, NULL))
		return mismatch(check, "it needs an SMMU, and the system has none");
	if (bulkhead_record(check->cell, BULKHEAD_RECORD_PCI_FUNCTION, NULL) &&
	    !bulkhead_record(check->system, BULKHEAD_RECORD_PCI_HOST, NULL))
		return mismatch(check, "it has PCI functions, and the system lends none");
	return true;
}

/* `record` is the cell's that asks for `taken`. */
static bool resource_mismatch(const struct check *check, const void *record,
			      struct bulkhead_resource taken, const char *owner)
{
	const struct bulkhead_link_record *link = record;

	switch (taken.type) {
	case BULKHEAD_RECORD_CPU:
		return mismatch(check, "CPU %" PRIu64 " also belongs to %s", taken.first, owner);
	case BULKHEAD_RECORD_IRQS:
		return mismatch(check, "interrupt %" PRIu64 " also belongs to %s", taken.first,
				owner);
	case BULKHEAD_RECORD_LINK:
		return mismatch(check, "its end of the link %.*s also belongs to %s",
				BULKHEAD_NAME_SIZE, link->link.name, owner);
	case BULKHEAD_RECORD_STREAM:
		return mismatch(check, "stream %#" PRIx64 " also belongs to %s", taken.first,
				owner);
	default:
		return mismatch(check, "PCI function %s also belongs to %s",
				function_phrase(taken.scope << 16 | taken.first).text, owner);
	}
}

static bool check_resources_apart(const struct check *check, const struct bulkhead_header *other)
{
	const struct bulkhead_item *ours, *theirs;

	for_each_item(ours, check->cell) {
		/* A system's CPU records list all the CPUs, and not the root's own. */
		if (other == check->system && ours->type == BULKHEAD_RECORD_CPU)
			continue;
		for_each_record(theirs, other, ours->type) {
			struct bulkhead_resource taken = bulkhead_conflicting_resource(
				bulkhead_resource_of(ours), bulkhead_resource_of(theirs));

			if (taken.count)
				return resource_mismatch(check, ours, taken, other->name);
		}
	}
	return true;
}

static bool check_colors_apart(const struct check *check, uint64_t colors, uint64_t shared,
			       const char *owner)
{
	const struct bulkhead_colors_record *ours =
		bulkhead_record(check->cell, BULKHEAD_RECORD_COLORS, NULL);
	uint64_t taken;

	if (!ours)
		return true;
	taken = bulkhead_conflicting_colors(ours->colors, ours->shared, colors, shared);
	if (taken)
		return mismatch(check, "the colors %s also belong to %s", bit_list(taken).text,
				owner);
	return true;
}

static bool check_memory_apart(const struct check *check, const struct bulkhead_header *other)
{
	struct claims theirs;

	claims_of(&theirs, other, check->system);
	for (size_t i = 0; i < check->claims.count; i++) {
		const struct bulkhead_claim *ours = &check->claims.list[i].span;
		const struct claim *taken = claims_find_conflict(&theirs, ours);

		if (taken)
			return mismatch(check, "%#" PRIx64 " also belongs to %s",
					max_u64(ours->base, taken->span.base), taken->owner);
	}
	return true;
}

/* `other` is another cell's descriptor, or the system's. */
static bool check_apart(const struct check *check, const struct bulkhead_header *other)
{
	const struct bulkhead_colors_record *colors =
		bulkhead_record(other, BULKHEAD_RECORD_COLORS, NULL);

	if (!check_resources_apart(check, other))
		return false;
	if (colors && !check_colors_apart(check, colors->colors, colors->shared, other->name))
		return false;
	return check_memory_apart(check, other);
}

static bool check_against_system(const struct check *check)
{
	const struct bulkhead_cache_record *cache =
		bulkhead_record(check->system, BULKHEAD_RECORD_CACHE, NULL);

	if (!check_cpus_exist(check) || !check_gic_version(check) || !check_colors_exist(check) ||
	    !check_memory_is_reserved(check) || !check_links_exist(check) ||
	    !check_dma_is_supported(check) || !check_apart(check, check->system))
		return false;
	if (!cache)
		return true;
	return check_colors_apart(check, cache->hypervisor, cache->hypervisor_shared,
				  "the hypervisor");
}

bool set_check_member(const struct set *set, size_t index, struct error *error)
{
	const struct member *member = set->members[index];
	struct check check = {
		.system = set->system,
		.cell = member->payload.cell,
		.path = member->path,
		.error = error,
	};
	uint64_t root_cpus = descriptor_cpus(check.system) & ~descriptor_cpus(check.cell);

	claims_of(&check.claims, check.cell, check.system);
	if (!check_against_system(&check))
		return false;
	for (size_t i = 0; i < index; i++) {
		const struct bulkhead_header *other = set->members[i]->payload.cell;

		if (strcmp(other->name, check.cell->name) == 0)
			return mismatch(&check, "%s has a cell named %s too", set->members[i]->path,
					other->name);
		if (!check_apart(&check, other))
			return false;
		root_cpus &= ~descriptor_cpus(other);
	}
	if (!root_cpus)
		return mismatch(&check, "it takes the last CPU, and Linux needs one");
	return true;
}

bool set_check_outsiders(const struct set *set, const struct bulkhead_header *const *cells,
			 size_t count, struct error *error)
{
	struct check check = { .system = set->system, .error = error };
	uint64_t root_cpus = descriptor_cpus(set->system);

	for (size_t n = 0; n < count; n++) {
		check.cell = cells[n];
		claims_of(&check.claims, check.cell, check.system);
		if (!check_apart(&check, check.system))
			return false;
		root_cpus &= ~descriptor_cpus(check.cell);
		for (size_t i = 0; i < set->count; i++) {
			if (!check_apart(&check, set->members[i]->payload.cell))
				return false;
			root_cpus &= ~descriptor_cpus(set->members[i]->payload.cell);
		}
		if (!root_cpus)
			return mismatch(&check,
					"together they take every CPU, and Linux needs one");
	}
	return true;
}
