/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * property: No sequence of checked claims and releases gives a byte of memory two owners, unless
 *   all of them share it. A check changes nothing, and a refusal names an owner in the way. A
 *   release takes all of one cell's claims and nobody else's, so it undoes that cell's claims. A
 *   link's check is as good as any other once the links and the leaving cells have no claims, and
 *   a link's release takes that one claim.
 * bounds: One step from any table of up to 3 claims, so any number of steps. Any bytes of 4 pages,
 *   each of its own color. Where a span ends is arbitrary, so the color arithmetic plays no part.
 * options: --unwind 5 --slice-formula --external-sat-solver cadical -DMAX_CLAIMS=3
 * speed: slow
 *
 * mutant: include/bulkhead/conflicts.h
 *   - one->shared && other->shared
 *   + one->shared || other->shared
 * mutant: include/bulkhead/conflicts.h
 *   - (one->base >= other->end)
 *   + (one->base + 1 >= other->end)
 * mutant: hypervisor/owner/memory.c
 *   - if (i == claim_count)
 *   + if (i + 1 >= claim_count)
 * mutant: hypervisor/owner/memory.c
 *   - common = pa_range_common(
 *   + cell_claim_count++; common = pa_range_common(
 * mutant: hypervisor/owner/memory.c
 *   - claims[i] = claims[claim_count - 1];
 * mutant: hypervisor/owner/memory.c
 *   - claims[claim_count] = end_marker;
 * mutant: hypervisor/owner/memory.c
 *   - !owner_is_among(claims[i].owner, leaving))
 *   + !leaving)
 * mutant: hypervisor/owner/memory.c
 *   - claims[i].owner == owner && claims[i].pages.base
 *   + claims[i].pages.base
 */
#include <owner/memory.c>
#include <proof.h>

#define any_address() (any(u64) & (4 * PAGE_SIZE - 1))
#define any_pattern() (any(u64) & 0xf)

/* Every claim below is about this byte and this party, and so holds for all of them. */
static u64 byte, color_of_byte;
static owner_t party;

static struct claim before[ARRAY_SIZE(claims)];
static bool seen_refusal, seen_sharing;

/* The last byte of the memory that is asked for. */
static u64 last_byte;

paddr_t memory_address(struct memory memory, u64 offset)
{
	return to_pa(last_byte);
}

/* What a claim means, stated without the rule that is being proved. */
static bool covers(const struct bulkhead_claim *pages)
{
	return pages->base <= byte && byte < pages->end && pages->pattern & color_of_byte;
}

static bool has_byte(owner_t owner)
{
	for (size_t i = 0; i < MAX_CLAIMS && i < claim_count; i++)
		if (claims[i].owner == owner && covers(&claims[i].pages))
			return true;
	return false;
}

static size_t claims_of(owner_t owner)
{
	size_t count = 0;

	for (size_t i = 0; i < MAX_CLAIMS && i < claim_count; i++)
		count += claims[i].owner == owner;
	return count;
}

static bool same(const struct claim *one, const struct claim *other)
{
	return one->pages.base == other->pages.base && one->pages.end == other->pages.end &&
	       one->pages.pattern == other->pages.pattern &&
	       one->pages.shared == other->pages.shared && one->owner == other->owner;
}

static bool is_unchanged(size_t count)
{
	bool unchanged = true;

	for (size_t i = 0; i < count; i++)
		unchanged &= same(&claims[i], &before[i]);
	return unchanged;
}

/* The empty table that EL2 starts with has this too. */
static bool invariant(void)
{
	u8 covering = 0, exclusive = 0, of_cells = 0;
	bool marked = claim_count == 0;

	for (size_t i = 0; i < MAX_CLAIMS && i < claim_count; i++) {
		covering += covers(&claims[i].pages);
		exclusive += covers(&claims[i].pages) && !claims[i].pages.shared;
		of_cells += claims[i].owner < BULKHEAD_MAX_CELLS;
	}
	for (size_t i = 1; i <= MAX_CLAIMS; i++)
		marked |= i == claim_count && same(&claims[i], &end_marker);
	return (exclusive == 0 || covering == 1) && of_cells == cell_claim_count && marked;
}

static void check_and_claim(void)
{
	const struct memory memory = { to_pa(any_address()), any(u64), any_pattern() };
	const enum sharing sharing = any_bool() ? SHARED : EXCLUSIVE;
	const owner_t owner = any(owner_t);
	const size_t count = claim_count, of_cells = cell_claim_count;
	const bool newcomer = owner < BULKHEAD_MAX_CELLS && claims_of(owner) == 0;
	struct verdict verdict;

	assume(memory.colors && memory.base.pa <= last_byte);
	verdict = owner_check_memory(memory, sharing);
	claim(is_unchanged(ARRAY_SIZE(claims)) && claim_count == count &&
		      cell_claim_count == of_cells,
	      "a check changes nothing");
	if (verdict.refusal) {
		claim(claims_of(verdict.owner) > 0, "a refusal names somebody who has a claim");
		seen_refusal = true;
		return;
	}

	if (count == MAX_CLAIMS)
		return;
	owner_claim_memory(memory, sharing, owner);
	claim(invariant(), "a checked claim gives no byte a second owner");
	seen_sharing = party != owner && has_byte(party) && has_byte(owner);
	if (!newcomer)
		return;

	owner_release_memory(owner);
	claim(claim_count == count && cell_claim_count == of_cells && is_unchanged(count),
	      "giving back restores the table");
}

static void release(void)
{
	const owner_t cell = any(owner_t);
	const bool had = has_byte(party);

	assume(cell < BULKHEAD_MAX_CELLS);
	owner_release_memory(cell);
	claim(invariant(), "a release keeps the invariant");
	claim(claims_of(cell) == 0, "the cell has nothing left");
	claim(party == cell || has_byte(party) == had, "nobody else gains or loses a byte");
}

static void check_for_link(void)
{
	const struct pa_range range = to_pa_range(any_address(), any(u64));
	const u64 leaving = any(u64);
	const bool stays = party != BULKHEAD_OWNER_LINK &&
			   !(party >= 1 && party <= 64 && leaving >> (party - 1) & 1);

	assume(range.base.pa <= byte && byte <= last_byte);
	if (!owner_check_range_for_link(range, leaving).refusal)
		claim(!stays || !has_byte(party), "nobody who stays has a byte of a new link");
	claim(is_unchanged(ARRAY_SIZE(claims)), "a check changes nothing");
}

static void release_link(void)
{
	const struct pa_range range = to_pa_range(any_address(), any_address());
	const size_t links = claims_of(BULKHEAD_OWNER_LINK);
	const bool had = has_byte(party);

	owner_release_range(range, BULKHEAD_OWNER_LINK);
	claim(invariant(), "a release keeps the invariant");
	claim(claims_of(BULKHEAD_OWNER_LINK) + 1 >= links, "one link goes at most");
	if (party != BULKHEAD_OWNER_LINK || !pa_range_has(range, to_pa(byte)))
		claim(has_byte(party) == had, "nothing else changes its owner");
}

static void step(size_t count)
{
	claim_count = count;
	if (count > 0)
		claims[count] = end_marker;
	for (size_t i = 0; i < ARRAY_SIZE(claims); i++)
		before[i] = claims[i];
	assume(invariant());
	if (any_bool())
		check_and_claim();
	else if (any_bool())
		release();
	else if (any_bool())
		check_for_link();
	else
		release_link();
}

PROOF()
{
	claim(invariant(), "the first state has the invariant");

	byte = any_address();
	color_of_byte = BIT(byte / PAGE_SIZE % 64);
	party = any(owner_t);
	last_byte = any_address();
	for (size_t i = 0; i < ARRAY_SIZE(claims); i++) {
		claims[i].pages.base = any_address();
		claims[i].pages.end = any_address();
		claims[i].pages.pattern = any_pattern();
		claims[i].pages.shared = any_bool();
		claims[i].owner = any_bool() ? any(u8) : BULKHEAD_OWNER_LINK;
	}
	cell_claim_count = any(u8);

	/* CBMC is much faster with a constant count, so each is a case of its own. */
	for (size_t count = 0; count <= MAX_CLAIMS; count++) {
		if (any_bool()) {
			step(count);
			break;
		}
	}
	reachable(seen_refusal, "a refusal");
	reachable(seen_sharing, "a shared byte");
}
