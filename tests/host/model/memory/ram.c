/* SPDX-License-Identifier: BSD-2-Clause */
#include <model/memory/ram.h>
#include <model/state/report.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHUNK_SIZE (2 * MIB)
#define CHUNKS 2048
#define FILE_PAGES (CHUNKS * CHUNK_SIZE / PAGE_SIZE)
#define CLEARS_PER_RELEASE 1000

static int file;
static u8 *cached, *uncached;
static u64 keys[CHUNKS];
static size_t chunk_count;
/* The pages of the file that may not be zero. */
static bool is_touched[FILE_PAGES];
static u32 touched[FILE_PAGES];
static size_t touched_count;

/* Memory is sparse: a chunk gets its place in the file when it is first touched. */
static size_t chunk_offset(physical_t address)
{
	u64 key = address / CHUNK_SIZE + 1;

	for (size_t tries = 0; tries < CHUNKS; tries++) {
		size_t slot = (key + tries) % CHUNKS;

		if (!keys[slot]) {
			keys[slot] = key;
			chunk_count++;
		}
		if (keys[slot] == key)
			return slot * CHUNK_SIZE;
	}
	die("the model has no room for more memory");
}

static size_t file_offset(physical_t address)
{
	size_t offset = chunk_offset(address) + address % CHUNK_SIZE;

	if (!is_touched[offset / PAGE_SIZE]) {
		is_touched[offset / PAGE_SIZE] = true;
		touched[touched_count++] = offset / PAGE_SIZE;
	}
	return offset;
}

void *memory_at(physical_t address)
{
	return cached + file_offset(address);
}

void *memory_uncached_at(physical_t address)
{
	return uncached + file_offset(address);
}

void memory_fill(struct range memory, u8 byte)
{
	for (u64 page = memory.base; page < range_end(memory); page += PAGE_SIZE) {
		memset(memory_at(page), byte, PAGE_SIZE);
		memset(memory_uncached_at(page), byte, PAGE_SIZE);
	}
}

void memory_write(physical_t address, const void *bytes, size_t size)
{
	for (size_t done = 0, piece; done < size; done += piece) {
		piece = min(size - done, PAGE_SIZE - (address + done) % PAGE_SIZE);
		memcpy(memory_at(address + done), (const u8 *)bytes + done, piece);
	}
}

void ram_map(void *page, physical_t address, bool writable, bool past_cache)
{
	size_t offset = file_offset(address) + (past_cache ? uncached - cached : 0);

	REQUIRE(mmap(page, PAGE_SIZE, PROT_READ | (writable ? PROT_WRITE : 0),
		     MAP_FIXED | MAP_SHARED, file, offset) != MAP_FAILED,
		"the host cannot map a page");
}

void ram_init(void)
{
	const size_t size = CHUNKS * CHUNK_SIZE;

	if (cached)
		return;
	REQUIRE(sysconf(_SC_PAGESIZE) == PAGE_SIZE, "the model needs a host with 4 KiB pages");
	file = memfd_create("memory", 0);
	REQUIRE(file >= 0 && !ftruncate(file, 2 * size), "the host has no room for the memory");
	cached = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
	REQUIRE(cached != MAP_FAILED, "the host cannot map the memory");
	uncached = cached + size;
}

struct ram_copy {
	size_t count;
	struct page_copy {
		physical_t address;
		u8 cached[PAGE_SIZE], uncached[PAGE_SIZE];
	} pages[];
};

static bool is_zero(const u8 *page)
{
	return !page[0] && !memcmp(page, page + 1, PAGE_SIZE - 1);
}

struct ram_copy *ram_save(void)
{
	struct ram_copy *copy = malloc(sizeof(*copy) + touched_count * sizeof(copy->pages[0]));

	REQUIRE(copy, "the host has no room for a copy of the memory");
	copy->count = 0;
	for (size_t i = 0; i < touched_count; i++) {
		size_t offset = touched[i] * PAGE_SIZE;
		struct page_copy *page = &copy->pages[copy->count];

		page->address = (keys[offset / CHUNK_SIZE] - 1) * CHUNK_SIZE + offset % CHUNK_SIZE;
		memcpy(page->cached, cached + offset, PAGE_SIZE);
		memcpy(page->uncached, uncached + offset, PAGE_SIZE);
		copy->count += !is_zero(page->cached) || !is_zero(page->uncached);
	}
	return copy;
}

/* Now and then the host gets its memory back, and the model its room for chunks. Says if so. */
static bool clear(bool release)
{
	static size_t cleared;

	release |= chunk_count > CHUNKS / 4 || ++cleared % CLEARS_PER_RELEASE == 0;
	while (touched_count) {
		size_t page = touched[--touched_count];

		is_touched[page] = false;
		if (release)
			continue;
		memset(cached + page * PAGE_SIZE, 0, PAGE_SIZE);
		memset(uncached + page * PAGE_SIZE, 0, PAGE_SIZE);
	}
	if (!release)
		return false;
	REQUIRE(!madvise(cached, 2 * CHUNKS * CHUNK_SIZE, MADV_REMOVE),
		"the host keeps the memory");
	memset(keys, 0, sizeof(keys));
	chunk_count = 0;
	return true;
}

bool ram_restore(const struct ram_copy *copy)
{
	bool released;

	if (!cached)
		return false;
	released = clear(!loaded_image.root_table);
	for (const struct page_copy *page = copy->pages; page < copy->pages + copy->count; page++) {
		memcpy(memory_at(page->address), page->cached, PAGE_SIZE);
		memcpy(memory_uncached_at(page->address), page->uncached, PAGE_SIZE);
	}
	return released;
}
