/* SPDX-License-Identifier: BSD-2-Clause */
/* What the test programs share. Each does some work of its own while a command runs. */
#ifndef COMMON_H
#define COMMON_H

#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_CPUS 64

struct worker {
	void (*work)(struct worker *self); /* returns once `stopping` is set */
	void *context;
	int cpu;
	atomic_ulong progress;
	pthread_t thread;
};

extern atomic_int stopping;

/* Fills `cpus` with those that this process may use, and returns how many. */
int usable_cpus(int cpus[MAX_CPUS]);

/* Returns the command's exit status. */
int run_command(char **command);

/* Likewise, with every worker seen to make progress both before the command and after it. */
int run_beside_workers(char **command, struct worker *workers, int count);

#endif
