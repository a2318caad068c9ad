// SPDX-License-Identifier: BSD-2-Clause
#include "machine.h"

#include "fdt.h"
#include "file.h"
#include "refusal.h"

#define BOOT_TREE_PATH "/sys/firmware/fdt"
#define MAX_TREE_SIZE (16 * MIB)

static bool find_clash(const struct fdt *fdt, const struct bulkhead_header *system,
		       struct bulkhead_refusal *refusal)
{
	struct bytes entries = fdt->reservations;
	uint64_t base, size;

	while (fdt_take_cells(&entries, 2, &base) && fdt_take_cells(&entries, 2, &size)) {
		const struct bulkhead_range_record *ours;

		for_each_record(ours, system, BULKHEAD_RECORD_RESERVATION) {
			if (size && base < ours->base + ours->size && ours->base < base + size)
				return !bulkhead_reject(refusal, BULKHEAD_REFUSED_FIRMWARE_MEMORY,
							base, size);
		}
	}
	return false;
}

bool machine_check_boot_reservations(const struct bulkhead_header *system, const char *path,
				     struct error *error)
{
	struct bulkhead_refusal refusal;
	struct error ignored = { "" };
	struct file file;
	struct fdt fdt;
	bool clash = file_open(&file, BOOT_TREE_PATH, MAX_TREE_SIZE, &ignored) &&
		     fdt_open(&fdt, file.content) && find_clash(&fdt, system, &refusal);

	file_close(&file);
	return !clash || explain_refusal(&refusal, path, system, error);
}
