/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Software breakpoints are in memory only while the cell runs, so the debugger reads the guest's
 * own instructions. Each vCPU invalidates its instruction cache as it resumes.
 */
#include <cell/coloring.h>
#include <cell/resources/link_table.h>
#include <features/debug/memory.h>
#include <mm/cache.h>
#include <mm/window.h>

#define INSTRUCTION_SIZE 4UL
#define BRK_IMMEDIATE 0xb9db
#define BRK (0xd4200000 | BRK_IMMEDIATE << 5)

/* Returns the access rights of what holds the whole range, or 0. */
static u32 find(const struct config *config, struct ipa_range guest, struct memory *memory)
{
	const struct bulkhead_region_record *region = config_region_at(config, guest);
	const struct bulkhead_link_record *link;

	if (region) {
		if (region->flags & BULKHEAD_REGION_DEVICE)
			return 0;
		*memory = guest_memory(config, guest);
		return region_is_shared(region) ? region->flags :
						  BULKHEAD_REGION_READ | BULKHEAD_REGION_WRITE;
	}
	for_each_record(link, config, BULKHEAD_RECORD_LINK) {
		for (size_t n = 0; n < LINK_SECTIONS; n++) {
			struct section section = link_section(link, n);
			struct ipa_range mapped = ipa_range_at(section.guest, section.memory.size);

			if (!ipa_range_contains(mapped, guest))
				continue;
			*memory = memory_slice(section.memory, ipa_range_offset(mapped, guest.base),
					       guest.size);
			return section.flags;
		}
	}
	return 0;
}

/*
 * The guest may run uncached. So the bytes are flushed as they are opened, and as they are closed.
 */
static void *open_bytes(struct cpu *self, struct memory memory)
{
	void *bytes = window_open(&self->windows[1], memory);

	cache_flush(bytes, memory.size);
	return bytes;
}

static void close_bytes(struct cpu *self, const void *bytes, size_t size)
{
	cache_flush(bytes, size);
	window_close(&self->windows[1]);
}

struct verdict memory_copy(struct cpu *self, const struct cell *cell, struct ipa_range guest,
			   u8 *data, bool write)
{
	struct memory memory;
	u8 *bytes;

	if (!ipa_range_valid(guest, 1, BULKHEAD_MAX_ADDRESS_BITS) ||
	    !(find(&cell->config, guest, &memory) &
	      (write ? BULKHEAD_REGION_WRITE : BULKHEAD_REGION_READ)))
		return refuse_ipa(BULKHEAD_REFUSED_NOT_RAM, guest);
	bytes = open_bytes(self, memory);
	memcpy(write ? bytes : data, write ? data : bytes, guest.size);
	close_bytes(self, bytes, guest.size);
	return accept();
}

/* Only private RAM may have a breakpoint: another cell might run what lies in shared memory. */
struct verdict breakpoints_check(const struct cell *cell,
				 const struct bulkhead_debug_resume *resume)
{
	if (resume->software_count > BULKHEAD_DEBUG_MAX_SOFTWARE)
		return refuse(BULKHEAD_REFUSED_BAD_DEBUG_REQUEST, BULKHEAD_DEBUG_RESUME, 0);
	for (size_t n = 0; n < resume->software_count; n++) {
		struct ipa_range word = to_ipa_range(resume->software[n], INSTRUCTION_SIZE);
		const struct bulkhead_region_record *region = config_region_at(&cell->config, word);

		if (word.base.ipa % INSTRUCTION_SIZE || !region || !region_is_private_ram(region))
			return refuse_ipa(BULKHEAD_REFUSED_NOT_RAM, word);
	}
	return accept();
}

static u32 *open_instruction(struct cpu *self, const struct cell *cell, ipa_t address)
{
	return open_bytes(self,
			  guest_memory(&cell->config, ipa_range_at(address, INSTRUCTION_SIZE)));
}

void breakpoints_insert(struct cpu *self, const struct cell *cell)
{
	struct session *session = session_of(cell);

	for (; session->inserted < session->resume.software_count; session->inserted++) {
		u32 *word = open_instruction(self, cell,
					     to_ipa(session->resume.software[session->inserted]));

		session->originals[session->inserted] = *word;
		*word = BRK;
		close_bytes(self, word, sizeof(*word));
	}
}

/*
 * In reverse order, in case an address is listed twice. A word that the guest has rewritten stays.
 */
void breakpoints_remove(struct cpu *self, const struct cell *cell)
{
	struct session *session = session_of(cell);

	while (session->inserted) {
		u32 *word = open_instruction(self, cell,
					     to_ipa(session->resume.software[--session->inserted]));

		if (*word == BRK)
			*word = session->originals[session->inserted];
		close_bytes(self, word, sizeof(*word));
	}
}

/* The pc is a virtual address and a breakpoint's is an IPA, so only their page offsets compare. */
bool breakpoints_include(const struct session *session, u64 syndrome, u64 pc)
{
	for (size_t n = 0; n < session->inserted; n++)
		if (!((session->resume.software[n] ^ pc) & PAGE_OFFSET))
			return field(syndrome, ESR_IMM16) == BRK_IMMEDIATE;
	return false;
}
