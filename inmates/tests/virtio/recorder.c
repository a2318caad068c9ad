/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A periodic task that writes to its disk and reads that back from within its period, whatever
 * becomes of the daemon and of Linux. It reports on a UART of its own once Linux has died.
 */
#include <inmate/virtio.h>
#include "common/check.h"

#define PERIOD_US 1000
#define PERIODS_PER_REQUEST 4
#define PERIODS_ALONE 300

static struct virtio_block disk;
static struct virtio_block_request request = { .action = VIRTIO_BLOCK_READ };
static uint64_t record[VIRTIO_SECTOR_SIZE / sizeof(uint64_t)];
static uint64_t periods, missed, records, wrong;

/* Each record holds its own number. */
static void record_next(void)
{
	const bool was_write = request.action == VIRTIO_BLOCK_WRITE;

	virtio_block_poll(&disk);
	if (request.result == VIRTIO_AGAIN)
		return;
	wrong += request.result != VIRTIO_OK || record[0] != records;
	record[0] = was_write ? 0 : ++records;
	request = (struct virtio_block_request){
		.action = was_write ? VIRTIO_BLOCK_READ : VIRTIO_BLOCK_WRITE,
		.sector = records % disk.sectors,
		.data = record,
		.size = sizeof(record),
	};
	virtio_block_submit(&disk, &request);
}

static void on_period(struct timer *timer, void *unused)
{
	if (++periods % PERIODS_PER_REQUEST == 0)
		record_next();
	missed += timer_now() - timer->deadline >= timer->period;
}

static void pass(uint64_t count)
{
	uint64_t end = LOAD(periods) + count;

	irq_wait_until(periods >= end);
}

int main(void)
{
	static struct timer timer;
	struct root_status root;

	if (!console_open(dt_find("/pl011@9040000")) || !virtio_block_open(&disk, 0))
		panic("this cell lacks its UART or its disk");
	virtio_use_interrupt(&disk.device, IRQ_PRIORITY_LOWEST, NULL, NULL);
	timer_start(&timer, timer_now(), timer_from_us(PERIOD_US), on_period, NULL);
	while (root_status(&root) && !root.expired)
		pass(10);
	pass(PERIODS_ALONE);

	irq_mask();
	printf("%lu periods, %lu missed, %lu records, %lu wrong, last %s\n", periods, missed,
	       records, wrong, request.result == VIRTIO_AGAIN ? "pending" : "answered");
	return 0;
}
