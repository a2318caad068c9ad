/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A link's doorbell, and moving data through its memory. It runs in both peers: the first sends
 * and reports, and the second receives. docs/performance.md has the method.
 */
#include "common/rig.h"
#include <bulkhead/ivshmem.h>
#include <inmate/link.h>

#define TOTAL (16UL << 20)
#define SMALLEST_BUFFER (4UL << 10)
#define LARGEST_BUFFER (4UL << 20)
#define BUFFER_STEP 4
#define TRANSFER_SAMPLES 3
#define PATTERN 0x9e3779b97f4a7c15UL
#define STATE_READY 1

/* The first page of a peer's output section. The sender's buffer follows its own. */
struct header {
	uint64_t
		step; /* the sender counts up, and the receiver follows when it has done its part */
	uint64_t buffer_size; /* sender: of the next transfer, or 0 for the end */
	uint64_t by_doorbell; /* sender: likewise */
	uint64_t rings; /* interrupts taken, and when the last one came */
	uint64_t arrival;
};

static struct link link;
static unsigned int peer;
static volatile struct header *own;
static const volatile struct header *other;
static uint64_t *data, step, buffer_size;
static bool by_doorbell;

static void on_doorbell(uint64_t arrival)
{
	uint32_t iar = gic_acknowledge();

	if (gic_id(iar) >= IRQ_LIMIT)
		return;
	gic_eoi(iar);
	own->arrival = arrival;
	dmb(ishst);
	own->rings++;
}

static void check_peer(void)
{
	if (link_state(&link, peer) != STATE_READY)
		panic("the other peer has stopped; its console says why");
}

static bool peer_has_stepped(void)
{
	if (other->step == step)
		return true;
	/* Its last step may have come just before it stopped. */
	if (link_state(&link, peer) != STATE_READY && other->step != step)
		check_peer();
	return false;
}

static void publish_step(bool ring)
{
	dmb(ish);
	own->step = step;
	if (ring)
		link_ring(&link, peer);
}

static void await_step(bool asleep)
{
	if (asleep)
		irq_wait_until(peer_has_stepped());
	while (!peer_has_stepped())
		cpu_relax();
	dmb(ishld);
}

/* As tight as a C library's, since a slow copy would hide what the link adds. */
static __attribute__((noinline)) void copy(void *to, const void *from, size_t size)
{
	struct line {
		uint64_t words[8];
	} *target = to;
	const struct line *source = from, *end = source + size / sizeof(*source);

	while (source < end)
		*target++ = *source++;
}

static void *buffer_of(const volatile struct header *header)
{
	return (char *)header + PAGE_SIZE;
}

static void receive_transfer(void)
{
	for (size_t done = 0; done < TOTAL; done += buffer_size) {
		step++;
		await_step(by_doorbell);
		copy((char *)data + done, buffer_of(other), buffer_size);
		publish_step(by_doorbell);
	}

	step++;
	await_step(false);
	for (size_t i = 0; i < TOTAL / sizeof(*data); i++) {
		if (data[i] != (i + 1) * PATTERN)
			panic("the word at offset %zu arrived wrong", i * sizeof(*data));
		data[i] = 0;
	}
	publish_step(false);
}

static void receive(void)
{
	for (;;) {
		step++;
		await_step(false);
		buffer_size = other->buffer_size;
		by_doorbell = other->by_doorbell;
		if (buffer_size > LARGEST_BUFFER || (buffer_size && TOTAL % buffer_size))
			panic("the sender asks for a buffer of %lu bytes", buffer_size);
		publish_step(false);
		if (!buffer_size)
			return;
		receive_transfer();
	}
}

static void exchange(bool ring)
{
	step++;
	publish_step(ring);
	await_step(ring);
}

static void announce_transfer(void)
{
	own->buffer_size = buffer_size;
	own->by_doorbell = by_doorbell;
	exchange(false);
}

static uint64_t sample_transfer(void)
{
	uint64_t start, end;

	announce_transfer();
	start = timer_now();
	for (size_t done = 0; done < TOTAL; done += buffer_size) {
		copy(buffer_of(own), (char *)data + done, buffer_size);
		exchange(by_doorbell);
	}
	end = timer_now();
	/* Only now does the receiver check the contents. */
	exchange(false);
	return end - start;
}

/* The same two copies of each buffer, by one CPU that waits for nobody. */
static uint64_t sample_copies(void)
{
	uint64_t start = timer_now();

	for (size_t done = 0; done < TOTAL; done += buffer_size) {
		copy(buffer_of(own), (char *)data + done, buffer_size);
		copy((char *)data + done, buffer_of(own), buffer_size);
	}
	return timer_now() - start;
}

static uint64_t sample_doorbell(void)
{
	uintptr_t doorbell = link.registers + IVSHMEM_DOORBELL;
	uint32_t value = peer << IVSHMEM_DOORBELL_PEER_SHIFT;
	uint64_t rings, start;

	settle();
	rings = other->rings;
	start = stamp_and_write(doorbell, value);
	while (other->rings == rings) {
		cpu_relax();
		check_peer();
	}
	dmb(ishld);
	return ticks_between(start, other->arrival);
}

static void measure_transfer(const char *kind, uint64_t (*sample)(void))
{
	char name[32];

	snprintf(name, sizeof(name), "%s_%lu", kind, buffer_size);
	measure_at_most(TRANSFER_SAMPLES, name, sample);
}

static void measure_all(void)
{
	measure("doorbell", sample_doorbell);
	for (buffer_size = SMALLEST_BUFFER; buffer_size <= LARGEST_BUFFER;
	     buffer_size *= BUFFER_STEP) {
		measure_transfer("copies", sample_copies);
		by_doorbell = false;
		measure_transfer("polled", sample_transfer);
		by_doorbell = true;
		measure_transfer("rung", sample_transfer);
	}
}

static void join(bool with_interrupts)
{
	char name[64];

	if (!link_open(&link, cmdline_string("link", name, sizeof(name), NULL)))
		panic("this cell has no such link; add one to the system file, or correct link=");
	if (link.peers != 2 || link.output_size < PAGE_SIZE + LARGEST_BUFFER)
		panic("the link must have two peers, and a size of at least 9MiB");
	data = calloc(1, TOTAL);
	if (!data)
		panic("the cell needs at least 20MiB of memory");
	for (size_t i = 0; !link.id && i < TOTAL / sizeof(*data); i++)
		data[i] = (i + 1) * PATTERN;

	peer = !link.id;
	own = link.output;
	other = link_input(&link, peer);
	own->step = 0;
	if (with_interrupts) {
		bench_handler = on_doorbell;
		exception_set_vectors(bench_vectors);
		irq_set_trigger(link.irq, IRQ_EDGE);
		irq_set_priority(link.irq, IRQ_PRIORITY_DEFAULT);
		irq_set_cpu(link.irq, cpu_id());
		irq_enable(link.irq);
		link_unmask(&link);
	}
	link_set_state(&link, STATE_READY);
	while (link_state(&link, peer) != STATE_READY)
		cpu_relax();
}

/* With moves=N there are just N polled transfers and no figures, so that exits can be compared. */
int main(void)
{
	bool measuring = !cmdline_has("moves");

	if (measuring)
		measure_begin();
	join(measuring);
	if (link.id) {
		receive();
		return 0;
	}

	if (measuring)
		measure_all();
	buffer_size = SMALLEST_BUFFER;
	by_doorbell = false;
	for (int64_t moves = cmdline_int("moves", 0); moves > 0; moves--)
		sample_transfer();
	buffer_size = 0;
	announce_transfer();
	return measure_end();
}
