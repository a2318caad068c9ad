/* SPDX-License-Identifier: BSD-2-Clause */
/* What a device does with its queues. */
#ifndef INMATE_LIB_VIRTIO_QUEUE_H
#define INMATE_LIB_VIRTIO_QUEUE_H

#include <inmate/virtio.h>

bool inmate_queue_has_answer(const struct virtio_queue *queue);
void inmate_queue_ask_for_interrupts(struct virtio_queue *queue);
/* The device must have been reset. The queue then takes no chain, and has no answer. */
void inmate_queue_free(struct virtio_queue *queue);

#endif
