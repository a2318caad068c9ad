// SPDX-License-Identifier: BSD-2-Clause
/*
 * Requests to the driver that the tool never makes. Each prints a line that ends
 * in its result: "done", "ORIGIN CODE" for a refusal, or an error number's name.
 *
 *	requests cuts|flips enable|create FILE	every truncation, or every damaged byte
 *	requests malformed CELL			about a stopped cell
 *	requests provisional FILE		creates one, and waits to be killed
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <bulkhead/hypercall.h>
#include <bulkhead/reader.h>

#include "base/file.h"

#define RAM 0x40000000
#define BAD_ADDRESS 8

static int device;

static void submit(const char *what, unsigned long code, struct bulkhead_request *request)
{
	if (ioctl(device, code, request) == 0)
		printf("%s: done\n", what);
	else if (errno == ECANCELED)
		printf("%s: %s %u\n", what, request->refusal.origin ? "hypervisor" : "driver",
		       request->refusal.code);
	else
		printf("%s: %s\n", what, strerrorname_np(errno));
}

static struct bulkhead_request read_descriptor(const char *path)
{
	struct error error = { "" };
	struct file file;
	void *copy;

	if (!file_open(&file, path, BULKHEAD_MAX_DESCRIPTOR_SIZE, &error))
		errx(1, "%s", error.text);
	copy = memcpy(malloc(file.content.size), file.content.data, file.content.size);
	return (struct bulkhead_request){ .data = (uintptr_t)copy, .size = file.content.size };
}

static void spoil(bool cut, unsigned long code, const char *path)
{
	const struct bulkhead_request whole = read_descriptor(path);
	uint8_t *bytes = (uint8_t *)whole.data;

	for (size_t offset = 0; offset < whole.size; offset++) {
		struct bulkhead_request request = whole;
		uint8_t damage = cut ? 0 : 1 << offset % 8;
		char what[32];

		if (cut)
			request.size = offset;
		snprintf(what, sizeof(what), "%zu", offset);
		bytes[offset] ^= damage;
		submit(what, code, &request);
		bytes[offset] ^= damage;
	}
}

static void load(const char *what, struct bulkhead_request request, uint64_t entry, uint32_t count,
		 struct bulkhead_load_segment second)
{
	static const uint32_t code[1];
	struct bulkhead_load_segment segments[] = { { RAM, sizeof(code), (uintptr_t)code },
						    second };
	struct bulkhead_load plan = { .entry = entry,
				      .segments = (uintptr_t)segments,
				      .count = count };

	request.data = (uintptr_t)&plan;
	request.size = sizeof(plan);
	submit(what, BULKHEAD_IOCTL_CELL_LOAD, &request);
}

static void malformed_loads(struct bulkhead_request cell)
{
	static const char data[16];
	const uintptr_t good = (uintptr_t)data;
	const struct bulkhead_load_segment none = { 0 };

	load("unreadable segment", cell, RAM, 2,
	     (struct bulkhead_load_segment){ RAM, 16, BAD_ADDRESS });
	load("segment outside RAM", cell, RAM, 2,
	     (struct bulkhead_load_segment){ RAM - 1, 16, good });
	load("segment that wraps", cell, RAM, 2, (struct bulkhead_load_segment){ -8ULL, 16, good });
	load("sizes that wrap", cell, RAM, 2, (struct bulkhead_load_segment){ RAM, -2ULL, good });
	load("too many segments", cell, RAM, BULKHEAD_MAX_SEGMENTS + 1, none);
	load("unaligned entry", cell, RAM + 2, 1, none);
	load("entry outside RAM", cell, RAM - 4, 1, none);
}

static void malformed_records(const struct bulkhead_request *cell)
{
	const struct bulkhead_load plan = { .source.image_hash = "no hash" };
	struct bulkhead_request request = *cell;

	request.data = (uintptr_t)&plan;
	request.size = sizeof(plan);
	submit("garbled hash", BULKHEAD_IOCTL_CELL_LOAD, &request);
	request = (struct bulkhead_request){ .size = BULKHEAD_MAX_GOAL_SIZE + 1 };
	submit("endless goal", BULKHEAD_IOCTL_SET_GOAL, &request);
	request = (struct bulkhead_request){ .position = BULKHEAD_GOAL_APPLIED + 1 };
	submit("unknown state of a goal", BULKHEAD_IOCTL_SET_GOAL, &request);
	request = (struct bulkhead_request){ .flags = BULKHEAD_FLAG_AHEAD };
	submit("creation with half the checks", BULKHEAD_IOCTL_CELL_CREATE, &request);
}

static void malformed(const char *name)
{
	struct bulkhead_request cell = { 0 }, request;
	struct {
		struct bulkhead_request known;
		uint64_t future;
	} larger;
	const unsigned long larger_code =
		_IOWR(BULKHEAD_IOCTL_TYPE, _IOC_NR(BULKHEAD_IOCTL_CONSOLE_READ), larger);
	const unsigned long shorter_code =
		_IOC(_IOC_READ | _IOC_WRITE, BULKHEAD_IOCTL_TYPE,
		     _IOC_NR(BULKHEAD_IOCTL_CONSOLE_READ), sizeof(request) - 1);

	strncpy(cell.name, name, sizeof(cell.name) - 1);
	malformed_loads(cell);
	malformed_records(&cell);
	submit("unknown request", BULKHEAD_IOCTL(200), &cell);
	submit("unreadable request", BULKHEAD_IOCTL_CELL_START, (void *)BAD_ADDRESS);

	request = (struct bulkhead_request){ .data = BAD_ADDRESS, .size = 100 };
	submit("unreadable descriptor", BULKHEAD_IOCTL_CELL_CREATE, &request);
	request = cell;
	request.flags = 1U << 31;
	submit("unknown flag", BULKHEAD_IOCTL_CELL_START, &request);
	request = cell;
	request.instance = UINT64_MAX;
	submit("other instance", BULKHEAD_IOCTL_CELL_DESTROY, &request);
	memset(request.name, 'x', sizeof(request.name));
	request.instance = 0;
	submit("endless name", BULKHEAD_IOCTL_CELL_DESTROY, &request);

	request = cell;
	submit("short request", shorter_code, &request);
	larger.known = cell;
	larger.future = 0;
	submit("unused new field", larger_code, &larger.known);
	larger.future = 1;
	submit("used new field", larger_code, &larger.known);

	if (setuid(1))
		err(1, "setuid");
	submit("without privilege", BULKHEAD_IOCTL_CELL_DESTROY, &cell);
}

static void provisional(const char *path)
{
	struct bulkhead_request request = read_descriptor(path);

	request.flags = BULKHEAD_FLAG_PROVISIONAL;
	submit("create", BULKHEAD_IOCTL_CELL_CREATE, &request);
	fflush(stdout);
	pause();
}

int main(int argc, char **argv)
{
	device = open(BULKHEAD_DEVICE_PATH, O_RDWR);
	if (device < 0)
		err(1, BULKHEAD_DEVICE_PATH);
	if (strcmp(argv[1], "malformed") == 0)
		malformed(argv[2]);
	else if (strcmp(argv[1], "provisional") == 0)
		provisional(argv[2]);
	else
		spoil(strcmp(argv[1], "cuts") == 0,
		      strcmp(argv[2], "enable") == 0 ? BULKHEAD_IOCTL_ENABLE :
						       BULKHEAD_IOCTL_CELL_CREATE,
		      argv[3]);
	return 0;
}
