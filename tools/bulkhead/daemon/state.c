// SPDX-License-Identifier: BSD-2-Clause
#include "daemon/state.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_MODE 0755

/* Every user may read it, whatever the umask. */
static bool make_folder(const char *path)
{
	return mkdir(path, FOLDER_MODE) == 0 ? chmod(path, FOLDER_MODE) == 0 : errno == EEXIST;
}

bool make_run_folder(const char *path, struct error *error)
{
	if (make_folder("/run") && make_folder(RUN_FOLDER) && make_folder(path))
		return true;
	return fail(error, "%s: cannot make it: %s; %s", path, strerror(errno),
		    errno == EACCES ? "run this as root" : "mount a tmpfs on /run");
}

struct daemon_state *daemon_state_map(void)
{
	struct daemon_state *state;
	struct stat status;

	if (fstat(DAEMON_FD_STATE, &status) || status.st_size != sizeof(*state))
		return NULL;
	state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_SHARED, DAEMON_FD_STATE, 0);
	return state == MAP_FAILED ? NULL : state;
}

void daemon_exec(char *const *words)
{
	fexecve(DAEMON_FD_PROGRAM, words, environ);
	_exit(EXIT_FAILURE);
}

bool is_in_initrd(void)
{
	return access("/etc/initrd-release", F_OK) == 0;
}
