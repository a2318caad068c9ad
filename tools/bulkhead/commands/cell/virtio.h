/* SPDX-License-Identifier: BSD-2-Clause */
/* What `cell list` and `cell stats` show of a cell's virtio devices. */
#pragma once

#include "backends/health.h"
#include "output/json.h"

/* A line for each thing that is wrong, or has been. */
void virtio_print_notes(const char *cell);
/* Adds keys to the object that is open, if the cell has devices. */
void virtio_state_as_json(struct json *json, const char *cell);

/* `seconds` is the time in which they were counted, or 0 for totals. */
void virtio_print_counters(const struct virtio_status *status, double seconds);
void virtio_counters_as_json(struct json *json, const struct virtio_status *status, double seconds);
