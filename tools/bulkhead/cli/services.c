// SPDX-License-Identifier: BSD-2-Clause
#include "cli/services.h"

#include <stdlib.h>

#include "backends/keeper.h"
#include "daemon/service.h"
#include "daemon/supervisor.h"
#include "logs/logs.h"

static const struct service {
	const char *name; /* SERVICE_PREFIX and the kind */
	service_function *serve;
} services[] = {
	{ SERVICE_PREFIX "virtio", keep_virtio },
	{ SERVICE_PREFIX LOG_DAEMON_KIND, logs_serve },
	{ NULL, NULL },
};

static const struct service *find_service(const char *name)
{
	for (const struct service *service = services; service->name; service++) {
		if (strcmp(service->name, name) == 0)
			return service;
	}
	return NULL;
}

void run_if_daemon(char *const *words)
{
	bool supervises = words[0] && words[1] && strcmp(words[0], SUPERVISOR_NAME) == 0;
	const struct service *service = words[0] ? find_service(words[supervises]) : NULL;
	struct daemon_state *state = service ? daemon_state_map() : NULL;

	if (!state)
		return;
	exit(supervises ? supervise(state, words + 1) : service_run(state, words, service->serve));
}
