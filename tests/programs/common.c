/* SPDX-License-Identifier: BSD-2-Clause */
#include "common.h"

#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>

#define PATIENCE_MS 120000

atomic_int stopping;

int usable_cpus(int cpus[MAX_CPUS])
{
	cpu_set_t set;
	int count = 0;

	if (sched_getaffinity(0, sizeof(set), &set))
		err(1, "sched_getaffinity");
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (CPU_ISSET(cpu, &set))
			cpus[count++] = cpu;
	return count;
}

int run_command(char **command)
{
	int status;
	pid_t child;

	if (!command[0] || posix_spawnp(&child, command[0], NULL, NULL, command, environ))
		errx(2, "no command to run");
	if (waitpid(child, &status, 0) < 0)
		err(1, "waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void *start_worker(void *argument)
{
	struct worker *worker = argument;
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(worker->cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "moving to CPU %d", worker->cpu);
	worker->work(worker);
	return NULL;
}

/* The first step may have been earned before the call, so it waits for two. */
static void await_progress(struct worker *workers, int count)
{
	for (int i = 0; i < count; i++) {
		unsigned long seen = workers[i].progress;

		for (int waited = 0; workers[i].progress < seen + 2; waited++) {
			if (waited == PATIENCE_MS)
				errx(1, "worker %d, of CPU %d, is stuck", i, workers[i].cpu);
			usleep(1000);
		}
	}
}

int run_beside_workers(char **command, struct worker *workers, int count)
{
	int status;

	for (int i = 0; i < count; i++)
		if (pthread_create(&workers[i].thread, NULL, start_worker, &workers[i]))
			errx(1, "cannot start a thread");
	await_progress(workers, count);
	status = run_command(command);
	await_progress(workers, count);

	stopping = true;
	for (int i = 0; i < count; i++)
		pthread_join(workers[i].thread, NULL);
	return status;
}
