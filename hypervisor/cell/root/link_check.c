/* SPDX-License-Identifier: BSD-2-Clause */
#include <cell/coloring.h>
#include <cell/resources/links.h>
#include <cell/root/link_check.h>
#include <cell/system.h>
#include <owner/owner.h>
#include <vgic/vgic.h>

_Static_assert(BULKHEAD_MAX_LINKS <= 32, "a word has a bit for each link");

static struct verdict check_tables_and_colors(const struct config *system)
{
	const struct bulkhead_state_table_record *table;
	const struct bulkhead_link_colors_record *colored;

	for_each_record(table, system, BULKHEAD_RECORD_STATE_TABLE)
		if (!table->size || table->size & PAGE_OFFSET ||
		    table->size > BULKHEAD_MAX_STATE_TABLE_SIZE)
			return config_reject(system, table);
	for_each_record(colored, system, BULKHEAD_RECORD_LINK_COLORS)
		TRY(colors_check_exist(colored->colors));
	return accept();
}

static struct verdict check_shape(const struct config *system,
				  const struct bulkhead_link_record *record, struct memory memory)
{
	const struct bulkhead_link *shape = &record->link;

	if (shape->peers < 2 || shape->peers > BULKHEAD_MAX_PEERS || shape->protocol > UINT16_MAX ||
	    !name_is_valid(shape->name))
		return config_reject(system, record);
	if ((shape->common_size | shape->output_size) & PAGE_OFFSET ||
	    max(max(shape->common_size, shape->output_size), memory.size) > BULKHEAD_MAX_LINK_SIZE)
		return refuse(BULKHEAD_REFUSED_BAD_RANGE, memory.base.pa, memory.size);
	return check_pages(pa_range_at(memory.base, memory.size));
}

/* Compares the n-th of the descriptor's spans with those before it. */
static struct verdict check_apart(const struct pa_range spans[], size_t n)
{
	for (size_t earlier = 0; earlier < n; earlier++) {
		if (pa_range_overlaps(spans[earlier], spans[n])) {
			struct pa_range common = pa_range_common(spans[earlier], spans[n]);

			return refuse_taken(BULKHEAD_REFUSED_MEMORY_TAKEN, common.base.pa,
					    common.size, BULKHEAD_OWNER_LINK);
		}
	}
	return accept();
}

/* The root's links may share an SPI, and a new one may take over that of one that goes. */
static struct verdict check_roots_spi(irq_t irq, u64 leaving)
{
	owner_t owner = owner_of_spi(irq);

	if (owner == BULKHEAD_OWNER_LINK || owner_is_among(owner, leaving))
		return accept();
	TRY(owner_check_spis(irq / BANK_SIZE, irq_bit(irq)));
	if (vgic_spis_in_use(&root.vgic, irq / BANK_SIZE) & irq_bit(irq))
		return refuse(BULKHEAD_REFUSED_IRQ_IN_USE, irq, 0);
	return accept();
}

static struct verdict check_roots_end(const struct config *system,
				      const struct bulkhead_link_record *record, u64 leaving,
				      u64 *slots)
{
	if (record->id == BULKHEAD_NOT_A_PEER) {
		if (record->guest || record->slot || record->irq)
			return config_reject(system, record);
		return accept();
	}
	TRY(link_check_end(system, record, slots));
	if (record->guest != record->link.physical)
		return config_reject(system, record);
	return check_roots_spi(record->irq, leaving);
}

u32 links_kept_by(const struct config *system)
{
	const struct bulkhead_link_record *record;
	u32 kept = 0;

	for_each_record(record, system, BULKHEAD_RECORD_LINK) {
		struct system_link described = link_described(system, record);
		const struct system_link *link = link_find_same(&described);

		if (link)
			kept |= BIT(link - system_links);
	}
	return kept;
}

/*
 * A cell counts from its creation until it has been dissolved. An abandoned one counts for good:
 * its lost CPU may have stopped in the middle of a doorbell, and go on at any time.
 */
static struct verdict check_no_peer_stays(const struct cell *cell, u32 kept)
{
	const struct bulkhead_link_record *end;
	const struct cpu *cpu;

	for_each_record(end, &cell->config, BULKHEAD_RECORD_LINK) {
		if (kept & BIT(link_find(&end->link) - system_links))
			continue;
		for_each_cell_cpu(cpu, cell)
			if (cell->abandoned && cpu->lost)
				return refuse(BULKHEAD_REFUSED_CPU_LOST, cpu->index, 0);
		return refuse_taken(BULKHEAD_REFUSED_LINK_HAS_PEER, end->link.physical, 0,
				    cell->id);
	}
	return accept();
}

static struct verdict check_removals(const struct config *system, u64 leaving)
{
	u32 kept = links_kept_by(system);

	for (unsigned int id = 1; id < BULKHEAD_MAX_CELLS; id++)
		if (cells[id] && (cells[id]->abandoned || !owner_is_among(id, leaving)))
			TRY(check_no_peer_stays(cells[id], kept));
	return accept();
}

struct verdict links_check(const struct config *system, u64 leaving, struct link_needs *needs)
{
	const struct bulkhead_link_record *record;
	struct pa_range spans[BULKHEAD_MAX_LINKS];
	u64 slots = 0;

	*needs = (struct link_needs){ 0 };
	TRY(check_tables_and_colors(system));
	TRY(check_removals(system, leaving));
	for (size_t n = 0; (record = config_record(system, BULKHEAD_RECORD_LINK, n)); n++) {
		struct system_link link = link_described(system, record);

		TRY(check_shape(system, record, link.memory));
		spans[n] = memory_span(link.memory);
		/* Each link that the system has now is either among these, or goes first. */
		TRY(check_apart(spans, n));
		if (!link_find_same(&link)) {
			TRY(owner_check_range_for_link(spans[n], leaving));
			TRY(check_reserved(link.memory));
			needs->pages += link_cost(&link);
		}
		TRY(check_roots_end(system, record, leaving, &slots));
	}
	needs->bridge = slots;
	return check_spare_pages(needs->pages);
}
