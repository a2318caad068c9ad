/* SPDX-License-Identifier: BSD-2-Clause */
#include <inmate.h>

int main(void)
{
	printf("Hello from a cell with %u CPU%s and %zu KiB of free memory\n", cpu_count(),
	       cpu_count() == 1 ? "" : "s", heap_available() / 1024);
	if (*cmdline())
		printf("Command line: %s\n", cmdline());
	return 0;
}
