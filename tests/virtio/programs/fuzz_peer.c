// SPDX-License-Identifier: BSD-2-Clause
/* A vhost-user back end that does right while the input is zeros, and anything otherwise. */
#include <assert.h>
#include <linux/vhost_types.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "fuzz_input.h"
#include "fuzz_peer.h"
#include "virtio/vhost/message.h"
#include "virtio/vhost/ring.h"

#define HEADER_SIZE 12
#define REPLY_FLAGS 5
#define CONFIG_CAPACITY 12 /* where a disk's size is, in the reply to GET_CONFIG */

ssize_t __wrap_sendmsg(int socket, const struct msghdr *message, int flags);
ssize_t __wrap_recv(int socket, void *data, size_t size, int flags);

static struct {
	uint8_t *memory;
	size_t size;
	struct vring rings[MOST_RINGS];
	uint16_t next[MOST_RINGS];
	uint8_t reply[HEADER_SIZE + 512];
	size_t reply_size, sent;
} peer;

void peer_stop(void)
{
	if (peer.memory)
		munmap(peer.memory, peer.size);
	memset(&peer, 0, sizeof(peer));
}

int peer_connect(unsigned int device)
{
	peer_stop();
	return eventfd(0, 0);
}

static void *at(uint64_t address, uint64_t size)
{
	assert(address >= SHARED_BASE && address - SHARED_BASE + size <= peer.size);
	return peer.memory + (address - SHARED_BASE);
}

static void prepare_reply(uint32_t request, uint32_t size, uint8_t fill)
{
	const uint32_t header[] = { request, REPLY_FLAGS, size };

	memset(peer.reply, fill, sizeof(peer.reply));
	memcpy(peer.reply, header, sizeof(header));
	if (request == USER_GET_CONFIG)
		peer.reply[HEADER_SIZE + CONFIG_CAPACITY + 2] = 1;
	peer.reply_size = HEADER_SIZE + size;
	peer.sent = 0;

	for (uint8_t harm = input_byte(); harm > 0xf8; harm--)
		peer.reply[input_byte() % peer.reply_size] = input_byte();
	if (input_byte() == 0xff)
		peer.reply_size = input_byte();
}

static void map_memory(const struct msghdr *message)
{
	struct stat status;
	int file;

	peer_stop();
	memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(message)), sizeof(file));
	fstat(file, &status);
	peer.size = (size_t)status.st_size;
	peer.memory = mmap(NULL, peer.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

ssize_t __wrap_sendmsg(int socket, const struct msghdr *message, int flags)
{
	const uint32_t *header = message->msg_iov[0].iov_base;
	const void *payload = message->msg_iov[1].iov_base;
	const struct vhost_vring_state *state = payload;
	const struct vhost_vring_addr *parts = payload;

	switch (header[0]) {
	case USER_GET_FEATURES:
	case USER_GET_PROTOCOL_FEATURES:
	case USER_GET_VRING_BASE:
		/* All but the bit that makes a disk read-only. */
		prepare_reply(header[0], sizeof(uint64_t), 0xff);
		peer.reply[HEADER_SIZE] &= 0xdf;
		break;
	case USER_GET_CONFIG:
		prepare_reply(header[0], header[2], 0);
		break;
	case USER_SET_MEM_TABLE:
		map_memory(message);
		break;
	case USER_SET_VRING_NUM:
		peer.rings[state->index].num = state->num;
		break;
	case USER_SET_VRING_ADDR:
		peer.rings[parts->index].desc = at(parts->desc_user_addr, 1);
		peer.rings[parts->index].avail = at(parts->avail_user_addr, 1);
		peer.rings[parts->index].used = at(parts->used_user_addr, 1);
		break;
	}
	return HEADER_SIZE + header[2];
}

ssize_t __wrap_recv(int socket, void *data, size_t size, int flags)
{
	size = min_u64(size, peer.reply_size - peer.sent);
	memcpy(data, peer.reply + peer.sent, size);
	peer.sent += size;
	return (ssize_t)size;
}

/* Writes a little into the first writable buffer, and nothing that could be taken for a secret. */
static void scribble(const struct vring *ring, uint16_t head)
{
	for (const struct vring_desc *part = &ring->desc[head];; part = &ring->desc[part->next]) {
		uint8_t *bytes = at(part->addr, part->len);

		assert(part->len && part->next < ring->num);
		if (part->flags & VRING_DESC_F_WRITE) {
			input_bytes(bytes, min_u64(part->len, input_byte() % 14));
			return;
		}
		if (!(part->flags & VRING_DESC_F_NEXT))
			return;
	}
}

void peer_use(void)
{
	const unsigned int index = input_byte() % MOST_RINGS;
	const struct vring *ring = &peer.rings[index];
	struct vring_used_elem used = { 0 };

	if (!ring->used)
		return;
	if (input_byte() > 0xf0) {
		input_bytes(&used.id, 1 + input_byte() % sizeof(used.id));
	} else if (peer.next[index] != ring->avail->idx) {
		used.id = ring->avail->ring[peer.next[index]++ % ring->num];
		scribble(ring, (uint16_t)used.id);
	} else {
		return;
	}
	input_bytes(&used.len, 1 + input_byte() % sizeof(used.len));
	ring->used->ring[ring->used->idx++ % ring->num] = used;
}
