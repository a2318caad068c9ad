/* SPDX-License-Identifier: BSD-2-Clause */
/* What the code for every kind of device builds on: its port, its events, and the guest's state. */
#pragma once

#include <pthread.h>

#include "virtio/lane.h"
#include "virtio/served.h"

/*
 * Buffers to receive into are taken only when fewer than this are at hand. In between, the guest
 * adds to its ring without a notification.
 */
#define RECEIVE_BUFFERS_WANTED 128
#define FOREVER (-1)

/* Each is an edge: it is reported once, to one of the device's threads. But all see the last. */
enum device_event {
	EVENT_NOTIFIED = 1 << 0, /* the guest may have posted chains */
	EVENT_CHANGED = 1 << 1, /* call device_refresh */
	EVENT_BACK_END = 1 << 2, /* the tap has packets, or a vhost back end has used buffers */
	EVENT_HANGUP = 1 << 3, /* a vhost-user back end has gone */
	EVENT_RING_ERROR = 1 << 4, /* vhost-net has failed to serve a ring */
	EVENT_END = 1 << 5,
};

/* One stretch in which the guest drives the device: from DRIVER_OK to a reset. */
struct session {
	uint64_t epoch; /* 0 between sessions */
	uint64_t features;
	bool inherited; /* an earlier daemon may have served part of it */
};

struct device {
	const struct served_device *given;
	const struct daemon_setup *daemon;
	unsigned int index;
	struct port port;
	int events; /* an epoll file */
	uint16_t queue_size;
	bool prepared; /* by an earlier daemon */
	struct session session;
	pthread_mutex_t report_lock;
	bool has_problem;
	void *state; /* the service's own */
};

/* The code for one kind of device. */
struct service {
	/* Each has a lane of its own. */
	unsigned int threads;
	size_t state_size;
	/* Gives the device its features and configuration. The state starts as zeros. */
	bool (*open)(struct device *device, struct error *error);
	/*
	 * Does a bounded amount of what `events` call for. Returns the milliseconds after which to call
	 * it again even with no event, or FOREVER.
	 */
	int (*step)(struct device *device, struct lane *lane, uint32_t events);
	/* Optional. It follows a failed open too. */
	void (*close)(struct device *device);
};

/* A device must be closed even if it failed to open. */
bool device_open(struct device *device, const struct daemon_setup *daemon, unsigned int index,
		 const struct service *service, struct error *error);
void device_close(struct device *device, const struct service *service);

/* Gives the setup that many queues, and hands it to the hypervisor. */
bool device_prepare(struct device *device, struct bulkhead_virtio_setup *setup, unsigned int queues,
		    struct error *error);
/* Brings `session` up to date, and returns whether it is another. */
bool device_refresh(struct device *device);

bool device_watch(struct device *device, int file, enum device_event event, struct error *error);
void device_unwatch(struct device *device, int file);
/* Returns the events that have come, after at most `timeout` milliseconds. */
uint32_t device_wait(struct device *device, int timeout);
/* Has one of the device's threads look for chains. */
void device_wake(struct device *device);

/* Only the first problem is reported, until the device recovers: later ones are its symptoms. */
void device_report(struct device *device, const char *format, ...) PRINTF_LIKE(2);
void device_recover(struct device *device);
