// SPDX-License-Identifier: BSD-2-Clause
/*
 * The thread that takes a request also carries it out, so a lone request costs one wake-up. If more
 * are waiting it first wakes another thread. Data passes through the lane a piece at a time, so a
 * request of any size needs no more memory.
 *
 * While requests are quick, as those are that the page cache serves, a thread takes several at once
 * and completes them together. Slow ones are taken singly, so that they run side by side.
 */
#include "virtio/block/block.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "virtio/block/image.h"

#define THREADS 8
#define LARGEST_BATCH 16
/* Less than any disk takes, and several times what a small copy from the page cache does. */
#define QUICK_US 25
#define PIECE_SIZE (128 * KIB)
/* What most file systems free at a time. */
#define FILE_BLOCK_SIZE 4096

/* A request that a thread is working on. */
struct job {
	struct job *older;
	struct lane *lane;
	const struct bulkhead_virtio_chain *chain;
	struct session session;
	struct block_request request;
	uint8_t status;
};

/* The jobs that a thread has taken together, in the guest's order. */
struct batch {
	struct lane *lane;
	struct job jobs[LARGEST_BATCH];
	unsigned int count;
	unsigned int served, ended; /* how many of them */
};

struct disk {
	struct image image;
	struct bulkhead_virtio_setup setup;

	/* It covers the list, the device's session, and taking, so the list is in the guest's order. */
	pthread_mutex_t lock;
	pthread_cond_t job_ended;
	struct job *newest;
	atomic_uint batch_size;

	pthread_mutex_t sync_lock;
	uint64_t epoch_of_failed_sync;
};

static void describe(struct disk *disk, const struct device *device)
{
	struct virtio_blk_config *config = (struct virtio_blk_config *)disk->setup.config;
	const struct image *image = &disk->image;
	const uint32_t blocks = image->physical_block_size / image->block_size;
	const uint32_t unit = image->is_device ? image->physical_block_size : FILE_BLOCK_SIZE;

	disk->setup.device_id = VIRTIO_ID_BLOCK;
	disk->setup.features =
		BIT(VIRTIO_BLK_F_BLK_SIZE) | BIT(VIRTIO_BLK_F_TOPOLOGY) | BIT(VIRTIO_BLK_F_FLUSH);
	if (device->given->read_only)
		disk->setup.features |= BIT(VIRTIO_BLK_F_RO);
	else
		disk->setup.features |= BIT(VIRTIO_BLK_F_DISCARD) | BIT(VIRTIO_BLK_F_WRITE_ZEROES);

	config->capacity = align_up(image->size, SECTOR_SIZE) / SECTOR_SIZE;
	config->blk_size = image->block_size;
	config->physical_block_exp = blocks ? (uint8_t)__builtin_ctz(blocks) : 0;
	config->min_io_size = (uint16_t)blocks;
	config->discard_sector_alignment = unit / SECTOR_SIZE;
	config->write_zeroes_may_unmap = true;
	block_set_limits(&disk->setup, device->queue_size);
}

static bool open_block(struct device *device, struct error *error)
{
	struct disk *disk = device->state;

	pthread_mutex_init(&disk->lock, NULL);
	pthread_mutex_init(&disk->sync_lock, NULL);
	pthread_cond_init(&disk->job_ended, NULL);
	disk->batch_size = 1;
	if (!image_open(&disk->image, device->given->file, error))
		return false;
	describe(disk, device);
	return device_prepare(device, &disk->setup, 1, error);
}

/* Reports errno, and returns the status for the guest. */
static uint8_t failed_to(struct device *device, const char *verb)
{
	device_report(device, "cannot %s its image: %s", verb, strerror(errno));
	return VIRTIO_BLK_S_IOERR;
}

/*
 * Linux reports a failed write-back to one caller, once, and drops the data. No later flush of this
 * session may then claim that all is on the disk.
 */
static uint8_t sync_image(struct device *device, uint64_t epoch)
{
	struct disk *disk = device->state;
	uint8_t status = VIRTIO_BLK_S_OK;

	pthread_mutex_lock(&disk->sync_lock);
	if (fdatasync(disk->image.file)) {
		status = failed_to(device, "flush");
		disk->epoch_of_failed_sync = epoch;
	} else if (epoch && disk->epoch_of_failed_sync == epoch) {
		status = VIRTIO_BLK_S_IOERR;
	}
	pthread_mutex_unlock(&disk->sync_lock);
	return status;
}

static struct extent piece_of(struct extent whole, uint32_t done)
{
	return (struct extent){ whole.offset + done, min_u64(whole.size - done, PIECE_SIZE) };
}

static void serve_read(struct device *device, const struct job *job)
{
	const struct disk *disk = device->state;
	const struct extent whole = job->request.extent;

	for (uint32_t done = 0;; done += PIECE_SIZE) {
		const struct extent piece = piece_of(whole, done);
		uint8_t *room = lane_reserve(job->lane, (uint32_t)piece.size + 1);

		if (!image_read(&disk->image, room, piece)) {
			block_answer(job->lane, job->chain, done, failed_to(device, "read"));
			return;
		}
		if (done + piece.size == whole.size) {
			room[piece.size] = VIRTIO_BLK_S_OK;
			lane_finish(job->lane, job->chain, done,
				    (struct bytes){ room, piece.size + 1 }, job->chain->writable);
			return;
		}
		lane_store(job->lane, job->chain, done, (struct bytes){ room, piece.size });
		if (!lane_flush(job->lane))
			return;
	}
}

static void serve_id(const struct device *device, const struct job *job)
{
	const char *id = device->given->id;
	const uint32_t size = (uint32_t)min_u64(job->chain->writable - 1, VIRTIO_BLK_ID_BYTES);
	uint8_t *room = lane_reserve(job->lane, size);

	memset(room, 0, size);
	memcpy(room, id, strnlen(id, size));
	lane_store(job->lane, job->chain, 0, (struct bytes){ room, size });
	block_answer(job->lane, job->chain, size, VIRTIO_BLK_S_OK);
}

static uint8_t write_data(struct device *device, const struct job *job)
{
	const struct disk *disk = device->state;
	const struct extent whole = job->request.extent;

	for (uint32_t done = 0; done < whole.size;) {
		const struct extent piece = piece_of(whole, done);
		const uint8_t *data = lane_read(job->lane, job->chain, BLOCK_HEADER_SIZE + done,
						(uint32_t)piece.size);

		if (!data)
			return VIRTIO_BLK_S_IOERR;
		if (!image_write(&disk->image, data, piece))
			return failed_to(device, "write");
		done += (uint32_t)piece.size;
	}
	return VIRTIO_BLK_S_OK;
}

static uint8_t change_image(struct device *device, const struct job *job)
{
	const struct disk *disk = device->state;
	const struct block_request *request = &job->request;
	uint8_t status = VIRTIO_BLK_S_OK;

	if (request->type == VIRTIO_BLK_T_OUT)
		status = write_data(device, job);
	if (request->type == VIRTIO_BLK_T_DISCARD && !image_discard(&disk->image, request->extent))
		status = failed_to(device, "discard part of");
	if (request->type == VIRTIO_BLK_T_WRITE_ZEROES &&
	    !image_zero(&disk->image, request->extent, request->may_unmap))
		status = failed_to(device, "write");

	/* A driver that cannot flush takes every completed write to be on the disk. */
	if (status == VIRTIO_BLK_S_OK && !(job->session.features & BIT(VIRTIO_BLK_F_FLUSH)))
		return sync_image(device, job->session.epoch);
	return status;
}

static void serve(struct device *device, const struct job *job)
{
	if (job->status != VIRTIO_BLK_S_OK)
		block_answer(job->lane, job->chain, 0, job->status);
	else if (job->request.type == VIRTIO_BLK_T_IN)
		serve_read(device, job);
	else if (job->request.type == VIRTIO_BLK_T_GET_ID)
		serve_id(device, job);
	else if (job->request.type == VIRTIO_BLK_T_FLUSH)
		block_answer(job->lane, job->chain, 0, sync_image(device, job->session.epoch));
	else
		block_answer(job->lane, job->chain, 0, change_image(device, job));
}

/*
 * Writes to the same bytes are made and completed in the guest's order, so one that is replayed
 * after a crash cannot undo a later one. A guest that has reset the device has forgotten its old
 * writes, so everything waits for those.
 */
static bool must_wait(const struct job *job)
{
	for (const struct job *older = job->older; older; older = older->older) {
		if (!older->request.changes_disk)
			continue;
		if (older->session.epoch != job->session.epoch)
			return true;
		if (job->request.changes_disk &&
		    extents_overlap(older->request.extent, job->request.extent))
			return true;
	}
	return false;
}

static void add_job(struct device *device, struct batch *batch,
		    const struct bulkhead_virtio_chain *chain)
{
	const uint32_t head_size = (uint32_t)min_u64(chain->readable, BLOCK_HEAD_SIZE);
	const uint8_t *head = lane_read(batch->lane, chain, 0, head_size);
	struct disk *disk = device->state;
	struct job *job;

	if (!head)
		return;
	job = &batch->jobs[batch->count++];
	job->older = disk->newest;
	job->lane = batch->lane;
	job->chain = chain;
	job->session = device->session;
	job->status = block_parse(&job->request, &disk->setup, chain, head);
	disk->newest = job;
}

static void take_batch(struct device *device, struct batch *batch, uint32_t events)
{
	struct disk *disk = device->state;
	struct taken taken;

	pthread_mutex_lock(&disk->lock);
	if ((events & EVENT_CHANGED) && device_refresh(device) && device->session.epoch)
		device_recover(device);
	batch->lane->epoch = device->session.epoch;
	taken = lane_take(batch->lane, BIT(0), disk->batch_size);
	for (unsigned int index = 0; index < taken.count; index++)
		add_job(device, batch, &taken.chains[index]);
	pthread_mutex_unlock(&disk->lock);

	if (taken.more)
		device_wake(device);
}

/* Completes the jobs that have been served, and then lets those go on that waited for them. */
static void end_served(struct disk *disk, struct batch *batch)
{
	lane_flush(batch->lane);
	pthread_mutex_lock(&disk->lock);
	for (; batch->ended < batch->served; batch->ended++) {
		const struct job *job = &batch->jobs[batch->ended];
		struct job **link = &disk->newest;

		while (*link != job)
			link = &(*link)->older;
		*link = job->older;
	}
	pthread_cond_broadcast(&disk->job_ended);
	pthread_mutex_unlock(&disk->lock);
}

/* The jobs before it are ended first if it may take long. It may be waiting for one of them. */
static void await_turn(struct disk *disk, struct batch *batch, const struct job *job)
{
	bool waits;

	pthread_mutex_lock(&disk->lock);
	waits = must_wait(job);
	pthread_mutex_unlock(&disk->lock);
	if (!waits && job->request.type != VIRTIO_BLK_T_FLUSH)
		return;

	end_served(disk, batch);
	pthread_mutex_lock(&disk->lock);
	while (must_wait(job))
		pthread_cond_wait(&disk->job_ended, &disk->lock);
	pthread_mutex_unlock(&disk->lock);
}

static int step_block(struct device *device, struct lane *lane, uint32_t events)
{
	struct disk *disk = device->state;
	struct batch batch = { .lane = lane };
	uint64_t start;

	take_batch(device, &batch, events);
	if (!batch.count)
		return FOREVER;

	start = now_us();
	for (; batch.served < batch.count; batch.served++) {
		await_turn(disk, &batch, &batch.jobs[batch.served]);
		serve(device, &batch.jobs[batch.served]);
	}
	if (now_us() - start < (uint64_t)batch.count * QUICK_US)
		disk->batch_size = (unsigned int)min_u64(2 * disk->batch_size, LARGEST_BATCH);
	else
		disk->batch_size = 1;
	end_served(disk, &batch);
	return FOREVER;
}

static void close_block(struct device *device)
{
	const struct disk *disk = device->state;

	if (disk->setup.device_id && !device->given->read_only)
		sync_image(device, 0);
}

const struct service block_service = {
	.threads = THREADS,
	.state_size = sizeof(struct disk),
	.open = open_block,
	.step = step_block,
	.close = close_block,
};
