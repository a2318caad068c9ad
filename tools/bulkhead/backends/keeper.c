// SPDX-License-Identifier: BSD-2-Clause
#include "backends/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "backends/files/kernel_device.h"
#include "backends/list.h"
#include "backends/files/listener.h"
#include "backends/worker.h"
#include "base/signals.h"
#include "driver/driver.h"

#define PROBLEM_SIZE 200

struct keeper {
	const char *cell;
	struct backends backends;
	struct served_device devices[BULKHEAD_MAX_VIRTIO_DEVICES];
	char problems[BULKHEAD_MAX_VIRTIO_DEVICES][PROBLEM_SIZE];
	pid_t worker;
	int messages; /* a socket to the worker */
	int stop; /* closing it ends the worker */
	struct error failure; /* in the worker's words */
};

static bool cell_is_gone(const struct stored_files *files)
{
	char byte;

	return pread(files->fds[KEEPER_FILE_CELL], &byte, 1, 0) < 0;
}

static struct served_device describe_device(const struct virtio_spec *spec)
{
	static const enum served_kind kinds[] = {
		[BULKHEAD_BACKEND_BLOCK] = SERVED_BLOCK,
		[BULKHEAD_BACKEND_NET] = SERVED_NET,
		[BULKHEAD_BACKEND_RNG] = SERVED_RNG,
		[BULKHEAD_BACKEND_VSOCK] = SERVED_VSOCK,
		[BULKHEAD_BACKEND_VHOST_USER] = SERVED_VHOST_USER,
	};
	struct served_device device = {
		.kind = kinds[spec->backend],
		.vhost = -1,
		.read_only = spec->read_only,
		.cid = spec->cid,
		.device_id = spec->device_id,
	};

	memcpy(device.id, spec->serial, sizeof(device.id));
	memcpy(device.mac, spec->mac, sizeof(device.mac));
	memcpy(device.tag, spec->tag, sizeof(device.tag));
	return device;
}

static bool open_devices(struct keeper *keeper, const struct stored_files *files,
			 struct error *error)
{
	for (unsigned int i = 0; i < keeper->backends.specs.count; i++) {
		const struct virtio_spec *spec = &keeper->backends.specs.list[i];
		struct served_device *device = &keeper->devices[i];
		struct error ignored;

		*device = describe_device(spec);
		device->file = files->fds[KEEPER_FILE_DEVICES + i];
		if (spec->backend == BULKHEAD_BACKEND_NET && !spec->no_vhost)
			device->vhost = kernel_device_reopen(KERNEL_VHOST_NET, &ignored);
		device->port = driver_open_virtio(keeper->cell, i, error);
		if (device->port < 0)
			return false;
	}
	driver_close();
	return true;
}

/* Only the worker has them from then on, so that they are released as soon as it dies. */
static void close_devices(const struct keeper *keeper)
{
	for (unsigned int i = 0; i < keeper->backends.specs.count; i++) {
		const struct served_device *device = &keeper->devices[i];

		stored_files_close(
			&(struct stored_files){ 3, { device->port, device->file, device->vhost } });
	}
}

static bool start_worker(struct keeper *keeper, struct error *error)
{
	int messages[2], stop[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, messages) ||
	    pipe2(stop, O_CLOEXEC) || (keeper->worker = service_fork()) < 0)
		return fail(error,
			    "the virtio daemon cannot start its worker: %s; free some memory",
			    strerror(errno));
	if (keeper->worker == 0)
		worker_run(keeper->devices, keeper->backends.specs.count, messages[1], stop[0]);
	close_devices(keeper);
	close(messages[1]);
	close(stop[0]);
	keeper->messages = messages[0];
	keeper->stop = stop[1];
	return true;
}

static void send_connection(const struct keeper *keeper, const struct virtio_spec *spec)
{
	struct stored_files answer = { 1, { -1 } };
	struct error ignored;

	errno = EINVAL;
	if (spec->backend == BULKHEAD_BACKEND_VHOST_USER)
		answer.fds[0] = listener_connect(spec->source);
	if (spec->backend == BULKHEAD_BACKEND_VSOCK)
		answer.fds[0] = kernel_device_reopen(KERNEL_VHOST_VSOCK, &ignored);
	if (answer.fds[0] < 0)
		answer.fds[0] = -errno;
	files_send(keeper->messages, &answer);
	stored_files_close(&answer);
}

/* The daemon's problem is a line for each device, which is empty if the device has none. */
static void note_problem(struct keeper *keeper, unsigned int device, const char *text)
{
	char lines[sizeof(keeper->problems) + 1] = "", *end = lines;

	snprintf(keeper->problems[device], PROBLEM_SIZE, "%.*s", (int)strcspn(text, "\n"), text);
	for (unsigned int i = 0; i < keeper->backends.specs.count; i++)
		end = stpcpy(stpcpy(end, keeper->problems[i]), "\n");
	service_set_problem(lines);
}

/* Returns false once the worker has ended. */
static bool hear_worker(struct keeper *keeper)
{
	struct worker_message message = { 0 };

	if (recv(keeper->messages, &message, sizeof(message), 0) <= 0)
		return false;
	message.text[sizeof(message.text) - 1] = '\0';
	if (message.device >= keeper->backends.specs.count)
		return true;
	if (message.news == WORKER_IS_READY)
		service_ready();
	if (message.news == WORKER_NEEDS_SOCKET)
		send_connection(keeper, &keeper->backends.specs.list[message.device]);
	if (message.news == WORKER_HAS_PROBLEM)
		note_problem(keeper, message.device, message.text);
	if (message.news == WORKER_HAS_FAILED)
		fail(&keeper->failure, "%s", message.text);
	return true;
}

static bool may_hold_unwritten_data(const struct backends *backends)
{
	for (unsigned int i = 0; i < backends->specs.count; i++) {
		const struct virtio_spec *spec = &backends->specs.list[i];

		if (spec->backend == BULKHEAD_BACKEND_VHOST_USER ||
		    (spec->backend == BULKHEAD_BACKEND_BLOCK && !spec->read_only))
			return true;
	}
	return false;
}

/*
 * Init is about to kill every process, and nothing has run `down`. The driver would ask the cell to
 * shut down only after that, when its disks are gone, so ask now. Init waits for this process.
 */
static void shut_cell_down(const struct keeper *keeper)
{
	struct bulkhead_request request;
	struct error error;

	if (driver_sealed() || !may_hold_unwritten_data(&keeper->backends))
		return;
	if (!driver_name_cell(&request, keeper->cell, &error) ||
	    !driver_request(BULKHEAD_IOCTL_CELL_SHUTDOWN, &request, keeper->cell, &error))
		syslog(LOG_WARNING, "%s", error.text);
	driver_close();
}

static void end_worker(struct keeper *keeper)
{
	if (service_ending() == DAEMON_SYSTEM_ENDS)
		shut_cell_down(keeper);
	close(keeper->stop);
	keeper->stop = -1;
}

/* Signals arrive only in the sleep, so none is missed, and none cuts a call short. */
static void attend_worker(struct keeper *keeper)
{
	struct pollfd watched = { keeper->messages, POLLIN, 0 };
	sigset_t all, usual;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	do {
		if (interrupted() && keeper->stop >= 0)
			end_worker(keeper);
	} while (ppoll(&watched, 1, NULL, &usual) < 0 || hear_worker(keeper));
}

static bool reap_worker(const struct keeper *keeper, struct error *error)
{
	int status = 0;

	/* It has closed its socket by ending, unless it has been taken over. */
	kill(keeper->worker, SIGKILL);
	waitpid(keeper->worker, &status, 0);
	if (keeper->failure.text[0])
		return fail(error, "%s", keeper->failure.text);
	/* The supervisor does not back off after this signal, so it must see it. */
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
		raise(SIGKILL);
	if (WIFSIGNALED(status))
		return fail(error, "it crashed with signal %d (%s)", WTERMSIG(status),
			    strsignal(WTERMSIG(status)));
	return status == 0 || fail(error, "it ended with status %d", WEXITSTATUS(status));
}

static bool keep(struct keeper *keeper, const struct stored_files *files, struct error *error)
{
	/* Another cell of that name must not be given this one's files. */
	if (!backends_of_cell(&keeper->backends, keeper->cell, error) || cell_is_gone(files) ||
	    !open_devices(keeper, files, error) || cell_is_gone(files) ||
	    !start_worker(keeper, error))
		return false;
	attend_worker(keeper);
	return reap_worker(keeper, error);
}

bool keep_virtio(const char *cell, const struct stored_files *files, struct error *error)
{
	static struct keeper keeper;

	keeper.cell = cell;
	return keep(&keeper, files, error) || cell_is_gone(files);
}
