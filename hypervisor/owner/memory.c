/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Who owns each physical address. owner_check_memory() is what keeps two cells off one page: it
 * refuses a claim that overlaps another, unless both are shared or they have no color in common.
 */
#include <bulkhead/conflicts.h>
#include <bulkhead/hypercall.h>
#include <owner/owner.h>

#ifndef MAX_CLAIMS
#define MAX_CLAIMS                                                              \
	(FIXED_CLAIMS + ALIAS_CLAIMS + FEATURE_CLAIMS + BULKHEAD_MAX_WITHHELD + \
	 BULKHEAD_MAX_LINKS + BULKHEAD_MAX_CLAIMS)
#endif

struct claim {
	struct bulkhead_claim pages;
	owner_t owner;
};

/*
 * This follows the last claim, and conflicts with everything. The search for a conflict then needs
 * no other test to end it, which matters: creating a cell runs it once for each region.
 */
static const struct claim end_marker = {
	.pages = { .base = 0, .end = UINT64_MAX, .pattern = BULKHEAD_EVERY_PAGE },
	.owner = BULKHEAD_ROOT_ID,
};

/* In no particular order. */
static struct claim claims[MAX_CLAIMS + 1];
static size_t claim_count;
/* How many of them are cells'. */
static size_t cell_claim_count;

static struct bulkhead_claim pages_of(struct memory memory, enum sharing sharing)
{
	return (struct bulkhead_claim){
		.base = memory.base.pa,
		.end = memory_address(memory, memory.size - 1).pa + 1,
		.pattern = memory.colors,
		.shared = sharing == SHARED,
	};
}

static struct pa_range span_of(const struct bulkhead_claim *pages)
{
	return to_pa_range(pages->base, pages->end - pages->base);
}

static struct verdict refuse_clash(const struct bulkhead_claim *wanted, struct claim held)
{
	struct pa_range common;

	common = pa_range_common(span_of(wanted), span_of(&held.pages));
	return refuse_taken(BULKHEAD_REFUSED_MEMORY_TAKEN, common.base.pa, common.size, held.owner);
}

struct verdict owner_check_memory(struct memory memory, enum sharing sharing)
{
	const struct bulkhead_claim wanted = pages_of(memory, sharing);
	size_t i = 0;

	/* The first claim puts the end marker in place. */
	if (claim_count == 0)
		return accept();

	while (!bulkhead_claims_conflict(&wanted, &claims[i].pages))
		i++;
	if (i == claim_count)
		return accept();
	return refuse_clash(&wanted, claims[i]);
}

struct verdict owner_check_range(struct pa_range range)
{
	return owner_check_memory(uncolored(range), EXCLUSIVE);
}

struct verdict owner_check_range_for_link(struct pa_range range, u64 leaving)
{
	const struct bulkhead_claim wanted = pages_of(uncolored(range), EXCLUSIVE);

	for (size_t i = 0; i < claim_count; i++)
		if (bulkhead_claims_conflict(&wanted, &claims[i].pages) &&
		    claims[i].owner != BULKHEAD_OWNER_LINK &&
		    !owner_is_among(claims[i].owner, leaving))
			return refuse_clash(&wanted, claims[i]);
	return accept();
}

struct verdict owner_check_room(size_t more)
{
	if (cell_claim_count + more > BULKHEAD_MAX_CLAIMS)
		return refuse(BULKHEAD_REFUSED_TOO_MANY_CLAIMS, BULKHEAD_MAX_CLAIMS, 0);
	return accept();
}

void owner_claim_memory(struct memory memory, enum sharing sharing, owner_t owner)
{
	claims[claim_count] = (struct claim){ pages_of(memory, sharing), owner };
	claims[claim_count + 1] = end_marker;
	/* owner_of_address() takes no lock, so the claim must be complete before it counts. */
	atomic_write(&claim_count, claim_count + 1);
	if (owner < BULKHEAD_MAX_CELLS)
		cell_claim_count++;
}

void owner_claim_range(struct pa_range range, owner_t owner)
{
	owner_claim_memory(uncolored(range), EXCLUSIVE, owner);
}

static void drop_claim(size_t i)
{
	if (claims[i].owner < BULKHEAD_MAX_CELLS)
		cell_claim_count--;
	claims[i] = claims[claim_count - 1];
	atomic_write(&claim_count, claim_count - 1);
	claims[claim_count] = end_marker;
}

void owner_release_range(struct pa_range range, owner_t owner)
{
	for (size_t i = 0; i < claim_count; i++) {
		if (claims[i].owner == owner && claims[i].pages.base == range.base.pa &&
		    claims[i].pages.end == pa_range_end(range).pa) {
			drop_claim(i);
			return;
		}
	}
}

void owner_release_memory(owner_t cell)
{
	/* Backwards, so that the claim which fills a gap has already been looked at. */
	for (size_t i = claim_count; i-- > 0;)
		if (claims[i].owner == cell)
			drop_claim(i);
}

owner_t owner_of_address(paddr_t address)
{
	/* Only an exclusive claim conflicts with a shared one. */
	const struct bulkhead_claim byte = {
		.base = address.pa,
		.end = address.pa + 1,
		.pattern = BIT(address.pa / PAGE_SIZE % BULKHEAD_MAX_COLORS),
		.shared = true,
	};
	size_t count = atomic_read(&claim_count);

	for (size_t i = 0; i < count; i++)
		if (bulkhead_claims_conflict(&byte, &claims[i].pages))
			return claims[i].owner;
	return BULKHEAD_ROOT_ID;
}

bool owner_next_claim(owner_t owner, size_t *position, struct pa_range *span)
{
	while (*position < claim_count) {
		const struct claim *held = &claims[(*position)++];

		if (held->owner == owner) {
			*span = span_of(&held->pages);
			return true;
		}
	}
	return false;
}

u64 owner_first_run(struct pa_range pages, bool *claimed)
{
	for (const struct claim *held = claims; held < &claims[claim_count]; held++) {
		struct pa_range span = pa_range_pages(span_of(&held->pages));

		if (held->pages.shared || !pa_range_overlaps(span, pages))
			continue;
		if (span.base.pa <= pages.base.pa) {
			*claimed = true;
			return pa_range_common(span, pages).size;
		}
		/* A run of unclaimed pages ends here at the latest. */
		pages.size = pa_range_offset(pages, span.base);
	}
	*claimed = false;
	return pages.size;
}
