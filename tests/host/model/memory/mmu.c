/* SPDX-License-Identifier: BSD-2-Clause */
#include <model/memory/mmu.h>
#include <model/memory/own_tlb.h>
#include <model/state/coroutine.h>
#include <model/state/report.h>

#define TLB_SIZE 1024
#define SPECULATIONS 64

static struct tlb_entry {
	const struct core *core;
	u64 vttbr, vtcr;
	guest_t base;
	struct translation translation;
} tlb[TLB_SIZE];
static size_t tlb_count;

static struct speculation {
	const struct core *core;
	guest_t address;
} speculations[SPECULATIONS];
static size_t speculation_count;

static bool same_vmid(u64 a, u64 b)
{
	return a >> VTTBR_VMID_SHIFT == b >> VTTBR_VMID_SHIFT;
}

struct translation translate(const struct core *core, guest_t address)
{
	u64 vttbr = core->registers[R_vttbr_el2], vtcr = core->registers[R_vtcr_el2];
	struct translation found = { UINT64_MAX, PAGE_SIZE, address };

	if (!(core->registers[R_hcr_el2] & HCR_VM))
		return found;
	found = walk_stage_2(vttbr, vtcr, address);
	for (const struct tlb_entry *held = tlb; held < tlb + tlb_count; held++) {
		struct translation old = held->translation;

		if (held->core != core || !same_vmid(held->vttbr, vttbr) ||
		    address - held->base >= old.size)
			continue;
		REQUIRE(!found.entry || found.entry == old.entry,
			"break-before-make: the TLB holds %#lx for %#lx, and the tables give %#lx",
			old.entry, address, found.entry);
		old.physical = (old.entry & PTE_OUTPUT_ADDRESS) + (address - held->base);
		return old;
	}
	if (found.entry && tlb_count < TLB_SIZE)
		tlb[tlb_count++] =
			(struct tlb_entry){ core, vttbr, vtcr, address & -found.size, found };
	return found;
}

void speculate(const struct core *core, guest_t address)
{
	REQUIRE(speculation_count < SPECULATIONS, "too many addresses");
	speculations[speculation_count++] = (struct speculation){ core, address };
	translate(core, address);
}

void mmu_barrier(void)
{
	for (size_t i = 0; i < speculation_count; i++)
		if (speculations[i].core->state == CORE_AT_EL1)
			translate(speculations[i].core, speculations[i].address);
}

void mmu_check_tlbs(void)
{
	own_tlb_check();
	for (const struct tlb_entry *held = tlb; held < tlb + tlb_count; held++)
		REQUIRE(held->core->state != CORE_AT_EL1 ||
				!(held->core->registers[R_hcr_el2] & HCR_VM) ||
				!same_vmid(held->vttbr, held->core->registers[R_vttbr_el2]) ||
				walk_stage_2(held->vttbr, held->vtcr, held->base).entry ==
					held->translation.entry,
			"core %u's TLB still holds %#lx", held->core->index, held->base);
}

void model_tlbi(const char *operation, u64 page)
{
	bool by_vmid = same(operation, "vmalls12e1is");

	note("tlbi", operation, page, current->vttbr_in_effect);
	REQUIRE(!current->unsynchronised.cleaning, "cache maintenance may outlive its mapping");
	mmu_barrier();
	current->unsynchronised.invalidation = true;
	machine.effects++;
	if (same(operation, "vale2is")) {
		own_tlb_invalidate(range(page << PAGE_SHIFT, PAGE_SIZE));
	} else if (same(operation, "alle2is")) {
		own_tlb_invalidate(range(0, UINT64_MAX));
	} else if (same(operation, "alle2")) {
		own_tlb_drop_view();
		current->holds_view = current->view;
	} else {
		REQUIRE(by_vmid || same(operation, "alle1"), "the model lacks TLBI %s", operation);
		for (size_t i = tlb_count; i-- > 0;)
			if (by_vmid ? same_vmid(tlb[i].vttbr, current->vttbr_in_effect) :
				      tlb[i].core == current)
				tlb[i] = tlb[--tlb_count];
	}
}

/* Guests map every address to itself. */
void model_at(const char *operation, u64 address)
{
	note("at", operation, address, 0);
	current->registers[R_par_el1] = current->stage_1_fails ? PAR_F : address & PAR_PA;
	current->unsynchronised.translation = true;
}
