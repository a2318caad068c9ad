// SPDX-License-Identifier: BSD-2-Clause
#include "backends/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/if_tun.h>
#include <linux/seccomp.h>
#include <linux/vhost.h>

#include <bulkhead/ioctl.h>

#include "daemon/detach.h"
#include "daemon/state.h"

#define EMPTY_FOLDER RUN_FOLDER "/empty"
/* No distribution gives this ID out. The processes of `nobody`, 65534, could signal each other. */
#define UNUSED_ID 65533

/* The tests build the tool for their host too. */
#ifdef __x86_64__
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* It allows a call if the low half of an argument, under a mask, has a value. */
struct rule {
	uint32_t call;
	uint32_t argument;
	uint32_t mask;
	uint32_t value;
};

#define ALLOW(name)                 \
	{                           \
		SYS_##name, 0, 0, 0 \
	}
#define ALLOW_IF(name, argument, mask, value)     \
	{                                         \
		SYS_##name, argument, mask, value \
	}
#define ALLOW_COMMAND(name, command) ALLOW_IF(name, 1, UINT32_MAX, command)
#define ALLOW_IOCTLS(type) \
	ALLOW_IF(ioctl, 1, _IOC_TYPEMASK << _IOC_TYPESHIFT, (type) << _IOC_TYPESHIFT)

/* Rules are tried in order, so those of the data path come first. */
static const struct rule rules[] = {
	ALLOW_IOCTLS(BULKHEAD_IOCTL_TYPE),
	ALLOW(read),
	ALLOW(write),
	ALLOW(pread64),
	ALLOW(pwrite64),
	ALLOW(readv),
	ALLOW(writev),
	ALLOW(preadv),
	ALLOW(pwritev),
	ALLOW(preadv2),
	ALLOW(ppoll),
	ALLOW(epoll_pwait),
	ALLOW(futex),
	ALLOW(getrandom),
	ALLOW(fdatasync),
	ALLOW(fallocate),
	ALLOW(lseek),
	ALLOW(close),
	ALLOW(fstat),
	ALLOW(fstatfs),
	ALLOW_IF(newfstatat, 3, AT_EMPTY_PATH, AT_EMPTY_PATH),
	ALLOW_COMMAND(fcntl, F_GETFL),
	ALLOW_COMMAND(fcntl, F_SETFL),
	ALLOW_COMMAND(fcntl, F_ADD_SEALS),

	ALLOW_COMMAND(ioctl, BLKGETSIZE64),
	ALLOW_COMMAND(ioctl, BLKSSZGET),
	ALLOW_COMMAND(ioctl, BLKPBSZGET),
	ALLOW_COMMAND(ioctl, BLKDISCARD),
	ALLOW_COMMAND(ioctl, BLKZEROOUT),
	ALLOW_COMMAND(ioctl, TUNSETOFFLOAD),
	ALLOW_COMMAND(ioctl, TUNSETVNETHDRSZ),
	ALLOW_IOCTLS(VHOST_VIRTIO),

	ALLOW(sendmsg),
	ALLOW(sendto),
	ALLOW(recvmsg),
	ALLOW(recvfrom),
	ALLOW(shutdown),
	ALLOW(epoll_create1),
	ALLOW(epoll_ctl),
	ALLOW(eventfd2),
	ALLOW(memfd_create),
	ALLOW(ftruncate),

	ALLOW_IF(mmap, 2, PROT_EXEC, 0),
	ALLOW_IF(mprotect, 2, PROT_EXEC, 0),
	ALLOW(munmap),
	ALLOW(mremap),
	ALLOW(madvise),
	ALLOW(brk),

	/* The filter cannot see clone3's flags. C libraries fall back to clone. */
	ALLOW_IF(clone, 0, CLONE_THREAD, CLONE_THREAD),
	ALLOW(set_robust_list),
	ALLOW(rseq),
	ALLOW(rt_sigaction),
	ALLOW(rt_sigprocmask),
	ALLOW(rt_sigtimedwait),
	ALLOW(sched_yield),
	ALLOW(clock_gettime),
	ALLOW(clock_nanosleep),
	ALLOW(nanosleep),
	ALLOW(restart_syscall),
	ALLOW(exit),
	ALLOW(exit_group),
};

#define LOAD(offset) (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define KEEP_BITS(mask) (struct sock_filter) BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask)
#define UNLESS_EQUAL_SKIP(value, count) \
	(struct sock_filter) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define IF_EQUAL_SKIP(value, count) \
	(struct sock_filter) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, count, 0)
#define RETURN(action) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action)
#define LONGEST_RULE 6
#define FRAME_LENGTH 4

/* Linux skips the filter for a call that it allows without a look at the arguments. */
static struct sock_filter *compile_rule(struct sock_filter *next, const struct rule *rule)
{
	*next++ = LOAD(offsetof(struct seccomp_data, nr));
	*next++ = UNLESS_EQUAL_SKIP(rule->call, rule->mask ? 4 : 1);
	if (rule->mask) {
		*next++ = LOAD(offsetof(struct seccomp_data, args) +
			       rule->argument * sizeof(uint64_t));
		*next++ = KEEP_BITS(rule->mask);
		*next++ = UNLESS_EQUAL_SKIP(rule->value, 1);
	}
	*next++ = RETURN(SECCOMP_RET_ALLOW);
	return next;
}

/* Any other call seems not to exist, which C libraries take in their stride. */
static bool install_filter(void)
{
	struct sock_filter code[FRAME_LENGTH + LONGEST_RULE * ARRAY_SIZE(rules)], *next = code;
	struct sock_fprog program = { .filter = code };

	*next++ = LOAD(offsetof(struct seccomp_data, arch));
	*next++ = IF_EQUAL_SKIP(ARCHITECTURE, 1);
	*next++ = RETURN(SECCOMP_RET_KILL_PROCESS);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		next = compile_rule(next, &rules[i]);
	*next++ = RETURN(SECCOMP_RET_ERRNO | ENOSYS);
	program.len = (unsigned short)(next - code);
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

/* A change of user clears the signal of a parent's death, so that is set afterwards. */
static bool drop_privileges(void)
{
	return chroot(EMPTY_FOLDER) == 0 && chdir("/") == 0 && setgroups(0, NULL) == 0 &&
	       setresgid(UNUSED_ID, UNUSED_ID, UNUSED_ID) == 0 &&
	       setresuid(UNUSED_ID, UNUSED_ID, UNUSED_ID) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
	       prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

bool confine(const int *files, size_t count, struct error *error)
{
	if (!make_run_folder(EMPTY_FOLDER, error))
		return false;
	close_files_from(STDERR_FILENO + 1, files, count);
	if (!drop_privileges())
		return fail(
			error,
			"the virtio daemon cannot give up its privileges: %s; start it as root, with all capabilities",
			strerror(errno));
	if (!install_filter())
		return fail(
			error,
			"the virtio daemon cannot filter its system calls: %s; the kernel needs CONFIG_SECCOMP_FILTER",
			strerror(errno));
	return true;
}
