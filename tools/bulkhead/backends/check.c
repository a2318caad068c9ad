// SPDX-License-Identifier: BSD-2-Clause
#include "backends/check.h"

#include <glob.h>
#include <inttypes.h>

#include <bulkhead/ioctl.h>

#include "backends/files/image.h"
#include "backends/files/kernel_device.h"
#include "backends/list.h"
#include "backends/files/listener.h"
#include "backends/files/tap.h"
#include "output/terminal.h"

struct check {
	struct backends wanted;
	struct backends other; /* of the cell that it is being compared with */
	/* For each device: whether a cell that is leaving has its image, tap or socket. */
	bool inherited[BULKHEAD_MAX_VIRTIO_DEVICES];
};

static bool have_same_source(const struct virtio_spec *one, const struct virtio_spec *other)
{
	if (one->backend != other->backend)
		return false;
	switch (one->backend) {
	case BULKHEAD_BACKEND_BLOCK:
	case BULKHEAD_BACKEND_VHOST_USER:
		return same_file(one->source, other->source);
	case BULKHEAD_BACKEND_NET:
		return strcmp(one->source, other->source) == 0;
	case BULKHEAD_BACKEND_VSOCK:
		return one->cid == other->cid;
	default:
		return false;
	}
}

static bool check_pair(const struct virtio_spec *wanted, const struct virtio_spec *other,
		       const char *owner, struct error *error)
{
	if (!have_same_source(wanted, other))
		return true;
	if (wanted->backend == BULKHEAD_BACKEND_VSOCK)
		return fail(error,
			    "the vsock address %" PRIu64
			    " is also the cell %s's; choose another `cid`",
			    wanted->cid, owner);
	if (wanted->backend != BULKHEAD_BACKEND_BLOCK)
		return fail(error, "%s is also used by the cell %s; give each device its own",
			    wanted->source, owner);
	if (wanted->read_only && other->read_only)
		return true;
	return fail(error,
		    "%s is also a disk of the cell %s; give each a copy, or make both read_only",
		    wanted->source, owner);
}

static bool check_against(const struct backends *wanted, const struct backends *other,
			  struct error *error)
{
	for (unsigned int i = 0; i < wanted->specs.count; i++) {
		for (unsigned int k = 0; k < (other == wanted ? i : other->specs.count); k++) {
			if (!check_pair(&wanted->specs.list[i], &other->specs.list[k], other->cell,
					error))
				return blame_cell(wanted->cell, error);
		}
	}
	return true;
}

static void inherit(struct check *check)
{
	for (unsigned int i = 0; i < check->wanted.specs.count; i++) {
		for (unsigned int k = 0; k < check->other.specs.count; k++)
			check->inherited[i] |= have_same_source(&check->wanted.specs.list[i],
								&check->other.specs.list[k]);
	}
}

static bool is_leaving(const struct backend_plan *plan, const char *cell)
{
	for (size_t i = 0; i < plan->leaving_count; i++) {
		if (strcmp(plan->leaving[i], cell) == 0)
			return true;
	}
	return plan->all_leave;
}

static bool check_existing_cell(struct check *check, const char *cell,
				const struct backend_plan *plan, struct error *error)
{
	struct error ignored;

	if (!cell_has_virtio(cell) || !backends_of_cell(&check->other, cell, &ignored))
		return true;
	if (strcmp(cell, check->wanted.cell) != 0 && !is_leaving(plan, cell))
		return check_against(&check->wanted, &check->other, error);
	inherit(check);
	return true;
}

static bool check_existing_cells(struct check *check, const struct backend_plan *plan,
				 struct error *error)
{
	glob_t cells = { 0 };
	bool good = true;

	glob(BULKHEAD_SYSFS_PATH "/cells/*", 0, NULL, &cells);
	for (size_t i = 0; good && i < cells.gl_pathc; i++)
		good = check_existing_cell(check, strrchr(cells.gl_pathv[i], '/') + 1, plan, error);
	globfree(&cells);
	return good;
}

static bool check_backend(const struct virtio_spec *spec, bool inherited, struct error *error)
{
	const char *source = spec->source;
	bool read_only = spec->read_only;

	switch (spec->backend) {
	case BULKHEAD_BACKEND_BLOCK:
		return image_check(source, read_only, error) &&
		       (inherited || image_check_free(source, read_only, error));
	case BULKHEAD_BACKEND_NET:
		return tap_check(source, error) && (inherited || tap_check_free(source, error));
	case BULKHEAD_BACKEND_VSOCK:
		return kernel_device_check(KERNEL_VHOST_VSOCK, error);
	case BULKHEAD_BACKEND_VHOST_USER:
		if (inherited)
			print_message(
				"the back end on %s loses its connection with the cell that stops; if it then ends, as virtiofsd does, something must restart it within 2 s",
				source);
		return inherited || listener_check(source, error);
	default:
		return true;
	}
}

bool backends_check(const struct bulkhead_header *cell, const struct backend_plan *plan,
		    struct error *error)
{
	static const struct backend_plan nothing_else;
	static struct check check;

	if (!plan)
		plan = &nothing_else;
	if (!backends_read(&check.wanted, cell, error))
		return false;
	if (!check.wanted.specs.count)
		return true;
	memset(check.inherited, 0, sizeof(check.inherited));
	if (!check_against(&check.wanted, &check.wanted, error) ||
	    !check_existing_cells(&check, plan, error))
		return false;
	for (size_t i = 0; i < plan->other_count; i++) {
		if (!backends_read(&check.other, plan->others[i], error) ||
		    !check_against(&check.wanted, &check.other, error))
			return false;
	}
	for (unsigned int i = 0; i < check.wanted.specs.count; i++) {
		if (!check_backend(&check.wanted.specs.list[i], check.inherited[i], error))
			return blame_cell(cell->name, error);
	}
	return true;
}
