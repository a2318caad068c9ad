// SPDX-License-Identifier: BSD-2-Clause
#include "driver/descriptor_file.h"

#include <limits.h>
#include <stdio.h>

#include "refusals/explain.h"

const struct bulkhead_header *descriptor_open(struct file *file, const char *path, uint32_t kind,
					      struct error *error)
{
	const struct bulkhead_header *header;
	struct bulkhead_refusal refusal;

	if (!file_read(file, path, BULKHEAD_MAX_DESCRIPTOR_SIZE, error))
		return NULL;
	header = (const void *)file->content.data;
	if (bulkhead_check_descriptor(header, file->content.size, kind, &refusal))
		return header;
	explain_refusal(&refusal, path, NULL, error);
	return NULL;
}

const struct bulkhead_header *descriptor_of_cell(struct file *file, const char *name,
						 struct error *error)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/cells/%s/descriptor", BULKHEAD_SYSFS_PATH, name);
	return descriptor_open(file, path,
			       strcmp(name, "root") ? BULKHEAD_KIND_CELL : BULKHEAD_KIND_SYSTEM,
			       error);
}

struct bulkhead_request descriptor_request(const struct file *file, uint32_t flags)
{
	return (struct bulkhead_request){
		.data = (uintptr_t)file->content.data,
		.size = file->content.size,
		.flags = flags,
	};
}
