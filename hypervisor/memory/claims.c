/* SPDX-License-Identifier: BSD-2-Clause */
#include <bulkhead/hypercall.h>
#include <memory/claims.h>

struct claim {
	physical_t base, end;
	u16 owner;
	bool shared;
};

/* One more, which overlaps everything, ends the list. */
static struct claim claims[FIXED_CLAIMS + BULKHEAD_MAX_LINKS + BULKHEAD_MAX_CLAIMS + 1];
static size_t count, cells_count;

/* Creating a cell runs this loop for every region over every claim, so it is kept short. */
static const struct claim *next_overlap(const struct claim *claim, struct range memory)
{
	while ((claim->base >= range_end(memory)) | (claim->end <= memory.base))
		claim++;
	return claim;
}

struct verdict claims_check(struct range memory, bool shared)
{
	const struct claim *claim;
	struct range common;

	claims[count] = (struct claim){ .base = 0, .end = UINT64_MAX };
	claim = next_overlap(claims, memory);
	while (shared && claim->shared)
		claim = next_overlap(claim + 1, memory);
	if (claim == &claims[count])
		return accept();
	common = range_common(memory, range(claim->base, claim->end - claim->base));
	return clash(BULKHEAD_REFUSED_MEMORY_TAKEN, common.base, common.size, claim->owner);
}

bool claims_have_room(size_t more)
{
	return cells_count + more <= BULKHEAD_MAX_CLAIMS;
}

void claims_add(struct range memory, unsigned int owner, bool shared)
{
	claims[count++] = (struct claim){ memory.base, range_end(memory), owner, shared };
	cells_count += owner < BULKHEAD_MAX_CELLS;
}

void claims_drop(unsigned int owner)
{
	for (size_t i = count; i-- > 0;) {
		if (claims[i].owner == owner) {
			claims[i] = claims[--count];
			cells_count--;
		}
	}
}

unsigned int claims_owner(physical_t address)
{
	struct verdict verdict = claims_check(range(address, 1), true);

	return verdict.refusal ? verdict.owner : BULKHEAD_ROOT_ID;
}
