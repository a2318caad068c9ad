// SPDX-License-Identifier: BSD-2-Clause
#include "virtio/vhost/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

/* Room for the three parts of the largest ring, and a multiple of every page size. */
#define RING_BYTES (64 * KIB)
#define PART_ALIGNMENT 4096

static bool map_file(struct rings *rings)
{
	void *memory = MAP_FAILED;

	rings->file = memfd_create("virtio rings", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (rings->file < 0)
		return false;
	/* A back end that could shrink the file would kill the daemon with SIGBUS. */
	if (!ftruncate(rings->file, (off_t)rings->size) &&
	    !fcntl(rings->file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		memory =
			mmap(NULL, rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, rings->file, 0);
	if (memory == MAP_FAILED) {
		close(rings->file);
		return false;
	}
	rings->memory = memory;
	return true;
}

bool rings_open(struct rings *rings, unsigned int count, unsigned int ring_size,
		size_t buffer_bytes, struct error *error)
{
	const size_t stride = RING_BYTES + buffer_bytes;

	*rings = (struct rings){ .size = count * stride };
	if (!map_file(rings))
		return fail(error, "cannot make memory for its rings: %s", strerror(errno));

	while (rings->count < count) {
		uint8_t *start = rings->memory + rings->count * stride;
		struct ring *ring = &rings->ring[rings->count++];

		vring_init(&ring->vring, ring_size, start, PART_ALIGNMENT);
		ring->buffers = start + RING_BYTES;
		ring->kick = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		ring->call = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (ring->kick < 0 || ring->call < 0) {
			fail(error, "cannot make an event file: %s", strerror(errno));
			rings_close(rings);
			return false;
		}
	}
	return true;
}

void rings_close(struct rings *rings)
{
	for (unsigned int index = 0; index < rings->count; index++) {
		close(rings->ring[index].kick);
		close(rings->ring[index].call);
	}
	munmap(rings->memory, rings->size);
	close(rings->file);
	*rings = (struct rings){ 0 };
}

void ring_offer(struct ring *ring, uint16_t head)
{
	ring->vring.avail->ring[ring->next_available++ % ring->vring.num] = head;
}

void ring_kick(struct ring *ring)
{
	if (ring->published == ring->next_available)
		return;
	ring->published = ring->next_available;

	/* The descriptors and their buffers are written before the index that shows them. */
	__atomic_store_n(&ring->vring.avail->idx, ring->published, __ATOMIC_RELEASE);
	/* The back end clears the flag and then reads the index, so one side sees the other. */
	atomic_thread_fence(memory_order_seq_cst);
	if (!(__atomic_load_n(&ring->vring.used->flags, __ATOMIC_RELAXED) & VRING_USED_F_NO_NOTIFY))
		eventfd_write(ring->kick, 1);
}

uint16_t ring_used_count(const struct ring *ring)
{
	/* The index is read before the entries that it shows, and their buffers. */
	return __atomic_load_n(&ring->vring.used->idx, __ATOMIC_ACQUIRE) - ring->next_used;
}

struct vring_used_elem ring_pop_used(struct ring *ring)
{
	const volatile struct vring_used_elem *entry =
		&ring->vring.used->ring[ring->next_used++ % ring->vring.num];

	return (struct vring_used_elem){ entry->id, entry->len };
}
