/* SPDX-License-Identifier: BSD-2-Clause */
#include <bulkhead/hypercall.h>
#include <memory/claims.h>

struct claim {
	physical_t base, end;
	u16 owner;
	bool shared;
};

static struct claim claims[FIXED_CLAIMS + BULKHEAD_MAX_CLAIMS];
static size_t count, cells_count;

struct verdict claims_check(struct range memory, bool shared)
{
	for (const struct claim *claim = claims; claim < claims + count; claim++) {
		struct range common;

		if (claim->base >= range_end(memory) || claim->end <= memory.base ||
		    (shared && claim->shared))
			continue;
		common = range_common(memory, range(claim->base, claim->end - claim->base));
		return clash(BULKHEAD_REFUSED_MEMORY_TAKEN, common.base, common.size, claim->owner);
	}
	return accept();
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
