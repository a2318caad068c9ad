/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Events tell the root that there is something new to ask EL2 about. An event is only a kind and a
 * cell's ID. While one waits in EL2's ring, another of the same kind and cell is merged with it, so
 * the root takes the event first and asks afterwards. By then the ID may be another cell's, or free.
 */
#ifndef BULKHEAD_EVENTS_H
#define BULKHEAD_EVENTS_H

enum {
	/*
	 * (SGI, muted) -> enum bulkhead_event, cell. Takes the oldest event. If there is none, the
	 * calling CPU gets that SGI, once, when the next one comes. Any later call withdraws that
	 * request, and so does turning the CPU off. The SGI is in the range below, or 0 for none.
	 *
	 * `muted` has a bit for each kind that is to wait in the ring without sending the SGI. Such
	 * an event can hide one that is posted at the same moment, so call again before long.
	 */
	BULKHEAD_HC_EVENT_TAKE = 34,
};

/* Linux uses the lower ones itself. These are virtual, so firmware's use of them does not matter. */
#define BULKHEAD_FIRST_EVENT_SGI 8
#define BULKHEAD_LAST_EVENT_SGI 15

enum bulkhead_event {
	BULKHEAD_EVENT_NONE = 0,
	/* The cell has come to run or to be stopped. For the root, its watchdog has expired. */
	BULKHEAD_EVENT_STATE = 1,
	/* The cell's own CPUs have done all that they can of the root's job: call CELL_ADVANCE. */
	BULKHEAD_EVENT_JOB = 2,
	/* The cell has printed since the last CONSOLE_READ. For the root, the log has a new line. */
	BULKHEAD_EVENT_CONSOLE = 3,
	/* A debugged cell has begun to halt. */
	BULKHEAD_EVENT_DEBUG = 4,
	/* One of the cell's virtio devices has news: call VIRTIO_PENDING. */
	BULKHEAD_EVENT_VIRTIO = 5,
	BULKHEAD_EVENT_KINDS = 6,
};

#endif
