/* SPDX-License-Identifier: BSD-2-Clause */
/* The copy between a guest's buffers and the root's, which is a virtio device's DMA. */
#include <features/virtio/memory/copy.h>
#include <model/memory/walk.h>
#include <model/state/coroutine.h>

static void report(const void *start, size_t size, bool write)
{
	for (u64 address = (uintptr_t)start, piece; size; address += piece, size -= piece) {
		piece = min(size, PAGE_SIZE - address % PAGE_SIZE);
		machine.copy_observer(range(walk_el2(address).physical, piece), write);
	}
}

void arch_copy(void *to, const void *from, size_t size)
{
	note("copy", "", 0, size);
	if (machine.copy_observer) {
		report(from, size, false);
		report(to, size, true);
	}
	memcpy(to, from, size);
}
