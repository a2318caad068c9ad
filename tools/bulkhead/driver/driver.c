// SPDX-License-Identifier: BSD-2-Clause
#include "driver/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <bulkhead/reader.h>
#include <bulkhead/virtio_backend.h>

#include "driver/sysfs.h"
#include "machine/kernel.h"
#include "output/terminal.h"
#include "refusals/explain.h"
#include "refusals/features.h"

bool driver_verbose;

static int device = -1;
static bool failed_to_reclaim;

bool driver_loaded(void)
{
	return access(BULKHEAD_SYSFS_PATH, F_OK) == 0;
}

static bool not_loaded(struct error *error)
{
	return fail(error,
		    "the module is not loaded; run `modprobe bulkhead` or `insmod bulkhead.ko`");
}

static bool check_name(const char *name, struct error *error)
{
	const char *suffix = strrchr(name, '.');

	if (bulkhead_valid_name(name))
		return true;
	if (suffix && strcmp(suffix, ".cell") == 0)
		return fail(
			error,
			"%s: this command takes a cell's name, not its descriptor; `bulkhead cell list` shows the names",
			name);
	return explain_code(BULKHEAD_REFUSED_NO_SUCH_CELL, name, error);
}

bool driver_name_cell(struct bulkhead_request *request, const char *name, struct error *error)
{
	memset(request, 0, sizeof(*request));
	if (!check_name(name, error))
		return false;
	memcpy(request->name, name, strlen(name));
	return true;
}

bool driver_open(struct error *error)
{
	if (device < 0)
		device = open(BULKHEAD_DEVICE_PATH, O_RDWR | O_CLOEXEC);
	if (device >= 0)
		return true;
	if (errno == EACCES || errno == EPERM)
		return fail(error, "%s: permission denied; run this as root (CAP_SYS_ADMIN)",
			    BULKHEAD_DEVICE_PATH);
	if (!driver_loaded())
		return not_loaded(error);
	return fail(error, "%s: %s; mount devtmpfs on /dev", BULKHEAD_DEVICE_PATH, strerror(errno));
}

int driver_device(void)
{
	return device;
}

void driver_close(void)
{
	if (device >= 0)
		close(device);
	device = -1;
}

static bool explain_errno(int cause, const char *subject, struct error *error)
{
	const char *separator = subject ? ": " : "";
	if (!subject)
		subject = "";
	if (cause == ENOMEM)
		return fail(error, "%s%sLinux is out of memory; free some, and try again", subject,
			    separator);
	return fail(error, "%s%sthe driver failed: %s; see `dmesg`", subject, separator,
		    strerror(cause));
}

/* The system descriptor that a request carries, or NULL if it has none that is well formed. */
static const struct bulkhead_header *offered_system(unsigned long code,
						    const struct bulkhead_request *request)
{
	const struct bulkhead_header *system = (const void *)(uintptr_t)request->data;
	struct bulkhead_refusal ignored;

	if (code == BULKHEAD_IOCTL_ENABLE &&
	    bulkhead_check_descriptor(system, request->size, BULKHEAD_KIND_SYSTEM, &ignored))
		return system;
	return NULL;
}

static void report_unreclaimed(const struct bulkhead_request *request, bool refused)
{
	if (!(request->outcome & BULKHEAD_OUTCOME_NOT_TAKEN_BACK))
		return;
	failed_to_reclaim = true;
	print_message("Linux has not taken %.*s back; see `dmesg`", (int)sizeof(request->device),
		      refused ? "everything" : request->device);
}

bool driver_failed_to_reclaim(void)
{
	return failed_to_reclaim;
}

static bool explain_request(unsigned long code, const struct bulkhead_request *request,
			    const char *subject, struct error *error)
{
	const struct bulkhead_refusal *refusal = &request->refusal;
	const struct refusal_context context = {
		.system = offered_system(code, request),
		.booted_by_uefi = kernel_booted_by_uefi(),
		.device = request->device,
	};
	size_t length;

	explain_refusal(refusal, subject, &context, error);
	length = strlen(error->text);
	if (driver_verbose)
		snprintf(error->text + length, sizeof(error->text) - length, " (%s refusal %u)",
			 refusal->origin == BULKHEAD_ORIGIN_HYPERVISOR ? "hypervisor" : "driver",
			 refusal->code);
	return false;
}

/* Returns the ioctl's result, or -1. */
static int make_request(unsigned long code, struct bulkhead_request *request, const char *subject,
			struct error *error)
{
	int result;

	/* A request may be used again, and must not keep the answer to the last one. */
	memset(&request->refusal, 0, sizeof(request->refusal));
	memset(request->device, 0, sizeof(request->device));
	if (!driver_open(error))
		return -1;
	result = ioctl(device, code, request);
	if (result < 0 && errno != ECANCELED) {
		explain_errno(errno, subject, error);
		return -1;
	}
	report_unreclaimed(request, result < 0);
	if (result < 0)
		explain_request(code, request, subject, error);
	return result;
}

bool driver_request(unsigned long code, struct bulkhead_request *request, const char *subject,
		    struct error *error)
{
	return make_request(code, request, subject, error) >= 0;
}

int driver_open_virtio(const char *cell, unsigned int index, struct error *error)
{
	struct bulkhead_request request;

	if (!driver_name_cell(&request, cell, error))
		return -1;
	request.position = index;
	return make_request(BULKHEAD_IOCTL_VIRTIO_OPEN, &request, NULL, error);
}

bool driver_transfer(unsigned long code, struct bulkhead_request *request, void *buffer,
		     size_t size, uint64_t position, struct error *error)
{
	request->data = (uintptr_t)buffer;
	request->size = size;
	request->position = position;
	return driver_request(code, request, request->name, error);
}

bool driver_enabled(void)
{
	return sysfs_number("enabled");
}

bool driver_sealed(void)
{
	return sysfs_number("sealed");
}

bool driver_has_feature(uint32_t feature)
{
	char features[256];

	sysfs_read(features, sizeof(features), "features");
	return has_word(features, feature_word(feature));
}

bool driver_check_release(struct error *error)
{
	char release[32];

	if (!sysfs_read(release, sizeof(release), "version") ||
	    strcmp(release, BULKHEAD_RELEASE) == 0)
		return true;
	return fail(
		error,
		"the loaded module is release %s, and this tool is release " BULKHEAD_RELEASE
		"; install both from one release, then reboot, or run `bulkhead down` and `rmmod bulkhead`",
		release);
}

bool driver_require_feature(uint32_t feature, const char *subject, struct error *error)
{
	struct bulkhead_refusal refusal;

	if (driver_has_feature(feature))
		return true;
	bulkhead_reject(&refusal, BULKHEAD_REFUSED_NOT_BUILT_IN, feature, 0);
	return explain_refusal(&refusal, subject, NULL, error);
}

bool driver_require_enabled(struct error *error)
{
	if (!driver_loaded())
		return not_loaded(error);
	return driver_enabled() || explain_code(BULKHEAD_REFUSED_NOT_ENABLED, NULL, error);
}
