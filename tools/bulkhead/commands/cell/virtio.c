// SPDX-License-Identifier: BSD-2-Clause
#include "commands/cell/virtio.h"

#include <inttypes.h>
#include <stdio.h>

#include "output/terminal.h"

/* The daemon's words are not trusted, since its cell may have taken it over. */
static void print_note(const char *cell, const struct error *note)
{
	printf("%s: ", cell);
	print_text(stdout, note->text);
	putchar('\n');
}

static bool daemon_has_note(const char *cell, const struct virtio_status *status,
			    struct error *note)
{
	uint32_t restarts = status->daemon.restarts;

	if (!virtio_daemon_is_well(cell, status, note))
		return true;
	fail(note, "its virtio back end has been restarted %" PRIu32 " time%s; the last time, %s",
	     restarts, plural(restarts), status->daemon.last_failure);
	return restarts;
}

static bool device_has_note(const struct virtio_status *status, unsigned int index,
			    struct error *note)
{
	const struct virtio_device_status *device = &status->devices[index];

	if (!virtio_device_is_well(status, index, note))
		return true;
	fail(note, "virtio device %u (%s): %s (before its last reset)", index, device->type.text,
	     device->fault);
	return device->fault[0];
}

void virtio_print_notes(const char *cell)
{
	static struct virtio_status status;
	struct error note;

	virtio_status_read(cell, &status);
	if (daemon_has_note(cell, &status, &note))
		print_note(cell, &note);
	for (unsigned int i = 0; i < status.count; i++) {
		if (device_has_note(&status, i, &note))
			print_note(cell, &note);
	}
}

static void daemon_as_json(struct json *json, const struct virtio_status *status)
{
	const struct daemon_state *daemon = &status->daemon;
	const char *waiting = daemon->was_ready ? "restarting" : "starting";

	json_begin_object(json, "virtio_daemon");
	json_string(json, "state",
		    daemon->ready	? "running" :
		    status->daemon_runs ? waiting :
					  "dead");
	if (daemon->ready)
		json_number(json, "pid", (uint64_t)daemon->worker);
	else
		json_null(json, "pid");
	json_number(json, "restarts", daemon->restarts);
	json_string_or_null(json, "last_failure", daemon->last_failure);
	json_end_object(json);
}

void virtio_state_as_json(struct json *json, const char *cell)
{
	static struct virtio_status status;

	virtio_status_read(cell, &status);
	if (!status.count)
		return;
	json_begin_array(json, "virtio");
	for (unsigned int i = 0; i < status.count; i++) {
		const struct virtio_device_status *device = &status.devices[i];

		json_begin_object(json, NULL);
		json_string(json, "type", device->type.text);
		json_string(json, "state", device->state.text);
		json_number(json, "faults", device->faults);
		json_string_or_null(json, "fault", device->fault);
		json_string_or_null(json, "problem", device->problem);
		json_end_object(json);
	}
	json_end_array(json);
	daemon_as_json(json, &status);
}

static void print_count(uint64_t count, double seconds)
{
	if (seconds > 0)
		printf(" %13.1f", (double)count / seconds);
	else
		printf(" %13" PRIu64, count);
}

void virtio_print_counters(const struct virtio_status *status, double seconds)
{
	bool rates = seconds > 0;

	if (!status->count)
		return;
	printf("  %-11s %13s %13s %13s %6s %9s\n", "virtio", rates ? "requests/s" : "requests",
	       rates ? "bytes out/s" : "bytes out", rates ? "bytes in/s" : "bytes in", "depth",
	       "max depth");
	for (unsigned int i = 0; i < status->count; i++) {
		const struct virtio_device_status *device = &status->devices[i];

		printf("  %2u %-8s", i, device->type.text);
		print_count(device->requests, seconds);
		print_count(device->bytes_out, seconds);
		print_count(device->bytes_in, seconds);
		printf(" %6" PRIu64 " %9" PRIu64 "\n", device->depth, device->max_depth);
	}
}

void virtio_counters_as_json(struct json *json, const struct virtio_status *status, double seconds)
{
	if (!status->count)
		return;
	json_begin_array(json, "virtio");
	for (unsigned int i = 0; i < status->count; i++) {
		const struct virtio_device_status *device = &status->devices[i];

		json_begin_object(json, NULL);
		json_string(json, "type", device->type.text);
		json_number(json, "requests", device->requests);
		json_number(json, "bytes_out", device->bytes_out);
		json_number(json, "bytes_in", device->bytes_in);
		json_number(json, "interrupts", device->interrupts);
		json_number(json, "depth", device->depth);
		json_number(json, "max_depth", device->max_depth);
		if (seconds > 0) {
			json_begin_object(json, "rates");
			json_decimal(json, "requests", (double)device->requests / seconds, 1);
			json_decimal(json, "bytes_out", (double)device->bytes_out / seconds, 1);
			json_decimal(json, "bytes_in", (double)device->bytes_in / seconds, 1);
			json_end_object(json);
		}
		json_end_object(json);
	}
	json_end_array(json);
}
