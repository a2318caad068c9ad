// SPDX-License-Identifier: BSD-2-Clause
/*
 * Runs a command, and strikes at one of the requests by which it changes something in the driver.
 *
 *	sabotage kill|term|stop|fail POINT COMMAND...
 *
 * Point 2N is just before the N-th such request, counted from 0, and point 2N+1 is while it runs.
 * `fail` makes the request fail with EIO instead. `stop` leaves the command stopped, and prints its
 * process ID. Otherwise this prints how the command ended, and `missed` if it never got that far.
 */
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <bulkhead/ioctl.h>

#include "common.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)
/* Long enough for a request to begin, and shorter than a cell takes to answer one. */
#define HEAD_START_US 1000

static pid_t child;
static int status;

static void transfer(enum __ptrace_request request, long set, void *data, size_t size)
{
	if (ptrace(request, child, set, &(struct iovec){ data, size }))
		err(2, "cannot reach the registers");
}

/* Returns false once the command has ended. */
static bool run_to_syscall_stop(void)
{
	long signal = 0;

	do {
		if (ptrace(PTRACE_SYSCALL, child, 0, signal) || waitpid(child, &status, 0) < 0)
			err(2, "cannot follow the command");
		signal = WSTOPSIG(status);
	} while (WIFSTOPPED(status) && signal != SYSCALL_STOP);
	return WIFSTOPPED(status);
}

static bool begins_a_change(void)
{
	struct __ptrace_syscall_info call;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(call), &call) < 0)
		err(2, "cannot read the system call");
	if (call.op != PTRACE_SYSCALL_INFO_ENTRY || call.entry.nr != SYS_ioctl)
		return false;
	switch ((uint32_t)call.entry.args[1]) {
	case BULKHEAD_IOCTL_ENABLE:
	case BULKHEAD_IOCTL_UPDATE:
	case BULKHEAD_IOCTL_SET_GOAL:
	case BULKHEAD_IOCTL_CELL_CREATE:
	case BULKHEAD_IOCTL_CELL_LOAD:
	case BULKHEAD_IOCTL_CELL_START:
	case BULKHEAD_IOCTL_CELL_SHUTDOWN:
	case BULKHEAD_IOCTL_CELL_RESTART:
	case BULKHEAD_IOCTL_CELL_DESTROY:
		return !(ptrace(PTRACE_PEEKDATA, child,
				call.entry.args[2] + offsetof(struct bulkhead_request, flags), 0) &
			 BULKHEAD_FLAG_CHECK_ONLY);
	default:
		return false;
	}
}

static bool run_to_change(int number)
{
	while (run_to_syscall_stop()) {
		if (begins_a_change() && !number--)
			return true;
	}
	return false;
}

static void fail_request(void)
{
	struct user_regs_struct registers;
	int none = -1;

	transfer(PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL, &none, sizeof(none));
	run_to_syscall_stop();
	transfer(PTRACE_GETREGSET, NT_PRSTATUS, &registers, sizeof(registers));
	registers.regs[0] = -EIO;
	transfer(PTRACE_SETREGSET, NT_PRSTATUS, &registers, sizeof(registers));
	ptrace(PTRACE_DETACH, child, 0, 0);
}

/* However late the signal is, the command gets no further than the end of the request. */
static void send(int signal, bool while_it_runs)
{
	if (while_it_runs) {
		ptrace(PTRACE_SYSCALL, child, 0, 0);
		usleep(HEAD_START_US);
	}
	kill(child, signal);
	if (signal == SIGKILL)
		return;
	if (while_it_runs)
		waitpid(child, &status, 0);
	ptrace(PTRACE_DETACH, child, 0, 0);
}

static void start(char **command)
{
	child = fork();
	if (!child) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvp(*command, command);
		err(2, "cannot run %s", *command);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 ||
	    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD))
		err(2, "cannot trace the command");
}

int main(int argc, char **argv)
{
	int point;

	if (argc < 4)
		errx(2, "usage: sabotage kill|term|stop|fail POINT COMMAND...");
	point = atoi(argv[2]);
	start(argv + 3);
	if (!run_to_change(point / 2)) {
		printf("missed, ");
	} else if (strcmp(argv[1], "stop") == 0) {
		send(SIGSTOP, false);
		waitpid(child, &status, WUNTRACED);
		return printf("%d\n", child) < 0;
	} else {
		if (strcmp(argv[1], "fail") == 0)
			fail_request();
		else
			send(strcmp(argv[1], "kill") == 0 ? SIGKILL : SIGTERM, point % 2);
		waitpid(child, &status, 0);
	}
	if (WIFSIGNALED(status))
		printf("signal %d\n", WTERMSIG(status));
	else
		printf("status %d\n", WEXITSTATUS(status));
	return 0;
}
