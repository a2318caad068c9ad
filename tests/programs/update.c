/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * update SYSTEM.cell [force] [check [ID...]]: makes the ioctl UPDATE, and prints any refusal's code
 * and names. The IDs are of the cells that a check is to disregard.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include <bulkhead/hypercall.h>
#include <bulkhead/reader.h>

#include "common.h"

int main(int argc, char **argv)
{
	static char descriptor[BULKHEAD_MAX_DESCRIPTOR_SIZE];
	struct bulkhead_request request = { .data = (uintptr_t)descriptor };
	int device = open(BULKHEAD_DEVICE_PATH, O_RDWR);
	ssize_t size =
		argc > 1 ? read(open(argv[1], O_RDONLY), descriptor, sizeof(descriptor)) : -1;

	if (device < 0 || size < 0)
		err(2, "cannot open the device or the descriptor");
	request.size = size;
	for (int n = 2; n < argc; n++) {
		if (!strcmp(argv[n], "force"))
			request.flags |= BULKHEAD_FLAG_FORCE;
		else if (!strcmp(argv[n], "check"))
			request.flags |= BULKHEAD_FLAG_CHECK_ONLY;
		else
			request.position |= BULKHEAD_CELL_BIT(atoi(argv[n]));
	}
	if (!ioctl(device, BULKHEAD_IOCTL_UPDATE, &request))
		return 0;
	if (errno != ECANCELED)
		err(2, "UPDATE");
	printf("%u %s %s\n", request.refusal.code, request.device, request.refusal.owner_name);
	return 1;
}
