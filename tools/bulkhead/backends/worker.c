// SPDX-License-Identifier: BSD-2-Clause
#include "backends/worker.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <bulkhead/virtio.h>

#include "backends/confine.h"
#include "daemon/state.h"
#include "daemon/store.h"

#define FILES_PER_DEVICE 3

static int parent_socket;

static void tell(enum worker_news news, unsigned int device, const char *text)
{
	struct worker_message message = { .news = news, .device = device };

	snprintf(message.text, sizeof(message.text), "%s", text);
	/* A parent that is gone needs no news, and this process is about to be killed. */
	send(parent_socket, &message, sizeof(message), MSG_NOSIGNAL);
}

static int ask_for_socket(unsigned int device)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	struct stored_files answer = { 0 };
	bool answered;

	pthread_mutex_lock(&turn);
	tell(WORKER_NEEDS_SOCKET, device, "");
	answered = files_receive(parent_socket, &answer, 0);
	pthread_mutex_unlock(&turn);
	if (answered && answer.fds[0] >= 0)
		return answer.fds[0];
	errno = answered ? -answer.fds[0] : EPIPE;
	return -1;
}

static void report_problem(unsigned int device, const char *problem)
{
	tell(WORKER_HAS_PROBLEM, device, problem);
}

static void report_ready(void)
{
	tell(WORKER_IS_READY, 0, "");
}

/* The SIGTERM that init sends to all is left to the parent, as the cell may still need its disk. */
static void *await_termination(void *unused)
{
	siginfo_t signal;
	sigset_t awaited;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGTERM);
	while (sigwaitinfo(&awaited, &signal) < 0 || signal.si_pid == INIT_PID)
		continue;
	tell(WORKER_HAS_FAILED, 0, "it was ended by SIGTERM");
	_exit(EXIT_FAILURE);
}

static bool serve(const struct daemon_setup *setup, struct error *error)
{
	pthread_t thread;
	int cause = pthread_create(&thread, NULL, await_termination, NULL);

	if (cause)
		return fail(error, "the virtio daemon cannot start a thread: %s; free some memory",
			    strerror(cause));
	return daemon_serve(setup, error);
}

void worker_run(const struct served_device *devices, unsigned int count, int parent, int stop)
{
	const struct daemon_setup setup = {
		.devices = devices,
		.device_count = count,
		.hooks = { .connect = ask_for_socket,
			   .report = report_problem,
			   .ready = report_ready },
		.stop = stop,
	};
	int files[2 + FILES_PER_DEVICE * BULKHEAD_MAX_VIRTIO_DEVICES] = { parent, stop };
	size_t file_count = 2;
	struct error error;

	parent_socket = parent;
	for (unsigned int i = 0; i < count; i++) {
		files[file_count++] = devices[i].port;
		files[file_count++] = devices[i].file;
		files[file_count++] = devices[i].vhost;
	}
	signal(SIGXFSZ, SIG_IGN);
	if (confine(files, file_count, &error) && serve(&setup, &error))
		_exit(EXIT_SUCCESS);
	tell(WORKER_HAS_FAILED, 0, error.text);
	_exit(EXIT_FAILURE);
}
