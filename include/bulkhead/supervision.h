/* SPDX-License-Identifier: BSD-2-Clause */
/* The records, hypercalls and refusals of supervision, a feature of the hypervisor. */
#ifndef BULKHEAD_SUPERVISION_H
#define BULKHEAD_SUPERVISION_H

#include <bulkhead/descriptor.h>
#include <bulkhead/hypercall.h>

enum bulkhead_supervision_record_type {
	BULKHEAD_RECORD_WATCHDOG = 21, /* both kinds; optional */
	BULKHEAD_RECORD_RESTART = 22, /* cell; optional */
	BULKHEAD_RECORD_SAFE_WRITE = 23, /* cell; up to BULKHEAD_MAX_SAFE_WRITES */
	BULKHEAD_RECORD_WITHDRAWAL = 24, /* system; up to BULKHEAD_MAX_WITHDRAWALS */
	BULKHEAD_RECORD_WRITE_WITHDRAWAL = 44, /* likewise */
};

/* The control frame, then the refresh frame. */
#define BULKHEAD_WATCHDOG_FRAME_SIZE 0x1000
#define BULKHEAD_WATCHDOG_SIZE 0x2000
#define BULKHEAD_MIN_WATCHDOG_US 1000

/* Once it runs, the guest can neither turn it off nor make its timeout longer. */
#define BULKHEAD_WATCHDOG_LOCKED 0x1

/*
 * An emulated SBSA generic watchdog, at a page-aligned guest address. The root's lies
 * within the span of the hypervisor's memory, clear of the root's PCI bridge.
 *
 * It counts two periods, as the standard has it: `irq` rises after the first, and after the
 * second the cell fails. The root is not stopped: see BULKHEAD_HC_ROOT_STATUS.
 */
struct bulkhead_watchdog_record {
	struct bulkhead_item item;
	uint64_t guest;
	uint32_t timeout_us; /* both periods together, until the guest sets its own */
	/*
	 * It runs from each start of the cell, which has this long for its first refresh. With
	 * 0, as the root must have, it is off until the guest turns it on.
	 */
	uint32_t startup_us;
	uint32_t irq; /* chosen like the UART's; or 0 for none, as the root must have */
	uint32_t flags;
};

#define BULKHEAD_UNLIMITED_RESTARTS 0xffffffff

/* EL2 restarts the cell when it fails, up to `limit` times after each start by the root. */
struct bulkhead_restart_record {
	struct bulkhead_item item;
	uint32_t limit; /* not 0 */
	uint32_t reserved;
};

#define BULKHEAD_MAX_SAFE_WRITES 16

/*
 * EL2 makes these writes, in order, whenever the cell stops running, as soon as its CPUs
 * can no longer reach the registers. Each lies in a private, writable DEVICE region.
 */
struct bulkhead_safe_write_record {
	struct bulkhead_item item;
	uint64_t guest; /* aligned to `width` */
	uint64_t value; /* fits `width`, and has no bit of `keep` */
	uint64_t keep; /* bits to leave as they are; the register is read only if there are any */
	uint32_t width; /* in bytes: 1, 2, 4 or 8 */
	uint32_t reserved;
};

/*
 * A WITHDRAWAL is a struct bulkhead_range_record: whole pages of registers, outside RAM,
 * that the root loses at the seal. With a WRITE_WITHDRAWAL it can still read them, and its
 * writes are ignored, so that a driver which cannot be unbound takes no abort.
 */
#define BULKHEAD_MAX_WITHDRAWALS 32

enum bulkhead_supervision_hypercall {
	/*
	 * (): until the machine resets, every call is refused with SEALED except VERSION, the
	 * INFO calls, CONSOLE_READ, ASK_CELLS, the EVIDENCE calls and those that only read
	 * counters. Sealing twice is no error.
	 */
	BULKHEAD_HC_SEAL = 19,
	/* (cell, buffer, size, guest address): reads within one RAM region of a stopped cell */
	BULKHEAD_HC_CELL_READ = 20,
	/* (cell, buffer, size, its n-th CPU): as much of a struct bulkhead_registers as fits */
	BULKHEAD_HC_CELL_REGISTERS = 21,
	/* () -> BULKHEAD_ROOT flags, how often the root's watchdog has expired. Any cell may ask. */
	BULKHEAD_HC_ROOT_STATUS = 22,
	/*
	 * (1 for a power-off, 0 for a reset): stops the cells that have a safe state, and writes it,
	 * for a root that ends the machine by other means than PSCI. A sealed root is refused
	 * whenever PSCI would refuse it. If it stops a cell so, it has BULKHEAD_ENDING_SECONDS, and
	 * then EL2 makes PSCI's call itself.
	 */
	BULKHEAD_HC_MACHINE_ENDS = 30,
	/*
	 * () -> a bulkhead_progress. A sealed root repeats this to have EL2 ask the cells whether
	 * the machine may end. Once it is DONE, all have stopped.
	 */
	BULKHEAD_HC_ASK_CELLS = 31,
	/*
	 * (cell, buffer, size, a failure's number or 0): marks that failure as saved, and fills as
	 * much of a struct bulkhead_failures as fits.
	 */
	BULKHEAD_HC_EVIDENCE_LIST = 47,
	/*
	 * (cell, buffer, size, BULKHEAD_EVIDENCE_POSITION): reads within a failure's evidence. A
	 * sealed root is refused unless the cell has BULKHEAD_OPTION_SEALED_EVIDENCE.
	 */
	BULKHEAD_HC_EVIDENCE_READ = 48,
	/* (cell) -> enum bulkhead_watchdog_state, its present timeout in ticks */
	BULKHEAD_HC_WATCHDOG_INFO = 50,
};

#define BULKHEAD_ENDING_SECONDS 10

#define BULKHEAD_ROOT_SEALED 0x1
/* Its watchdog has expired and not been refreshed since. Its state on every link became 0. */
#define BULKHEAD_ROOT_EXPIRED 0x2

/* A CPU as it last stopped running its cell; this outlives a restart. */
struct bulkhead_registers {
	uint64_t valid; /* 0 if it has not stopped since the cell was created */
	uint64_t x
		[31]; /* within a PSCI call, x10 to x15 and x18 to x29 are those of an earlier exit */
	uint64_t sp; /* the one in use */
	uint64_t pc;
	uint64_t pstate;
	uint64_t sp_el0, sp_el1, elr_el1, spsr_el1, esr_el1, far_el1;
	uint64_t sctlr_el1, tcr_el1, ttbr0_el1, ttbr1_el1;
};

enum bulkhead_watchdog_state {
	BULKHEAD_WATCHDOG_OFF = 0,
	BULKHEAD_WATCHDOG_RUNNING = 1,
	BULKHEAD_WATCHDOG_PAUSED = 2, /* a debugger has halted the cell */
	BULKHEAD_WATCHDOG_EXPIRED = 3,
};

#define BULKHEAD_EVIDENCE_SLOTS 2
#define BULKHEAD_EVIDENCE_CPUS 8
#define BULKHEAD_EVIDENCE_PAGES 31
#define BULKHEAD_EVIDENCE_SIZE ((1 + BULKHEAD_EVIDENCE_PAGES) * BULKHEAD_PAGE_SIZE)
#define BULKHEAD_EVIDENCE_POSITION(number, offset) ((uint64_t)(number) << 32 | (offset))

struct bulkhead_failure {
	uint32_t number; /* counted from 1; 0 in an empty slot */
	uint32_t run; /* the cell's count of starts */
	uint32_t size; /* of its evidence; 0 if the seal hides it, or the images left no room */
	uint32_t saved; /* 1 once the root has said so */
	uint64_t entry; /* of what was loaded */
	uint64_t time; /* the system counter */
	struct bulkhead_fault fault;
};

/*
 * EL2 keeps the evidence of two failures, in no order: the first that the root has not saved, and
 * the latest. A load drops both.
 */
struct bulkhead_failures {
	uint32_t lost; /* how many were dropped before they were saved */
	uint32_t reserved;
	struct bulkhead_failure kept[BULKHEAD_EVIDENCE_SLOTS];
};

/* What the ioctl EVIDENCE_LIST gives. */
struct bulkhead_failure_list {
	struct bulkhead_failures failures;
	char texts[BULKHEAD_EVIDENCE_SLOTS][BULKHEAD_FAULT_TEXT_SIZE]; /* each fault, in words */
};

struct bulkhead_evidence_cpu {
	uint64_t number; /* as the cell numbers it */
	struct bulkhead_registers registers;
};

struct bulkhead_evidence_page {
	uint64_t address; /* virtual */
	uint64_t guest;
};

/* The first page of a failure's evidence. The contents of its `pages` follow, a page each. */
struct bulkhead_evidence {
	uint32_t cpu_count;
	uint32_t page_count;
	struct bulkhead_evidence_cpu cpus[BULKHEAD_EVIDENCE_CPUS]; /* from the one that failed on */
	struct bulkhead_evidence_page pages[BULKHEAD_EVIDENCE_PAGES];
};

enum bulkhead_supervision_refusal_code {
	BULKHEAD_REFUSED_SAFE_WRITE_OUTSIDE =
		96, /* guest address, width: not the cell's register */
	BULKHEAD_REFUSED_NO_TIMER = 97, /* firmware keeps EL2's timer, which a watchdog needs */
	BULKHEAD_REFUSED_CELL_BUSY = 98, /* its state; owner: the root's last job is not done */
	BULKHEAD_REFUSED_NOT_RAM = 99, /* guest address, size */
	BULKHEAD_REFUSED_NO_CONSENT = 100, /* a bulkhead_dissent; owner: the cell */
	BULKHEAD_REFUSED_NO_EVIDENCE = 180, /* the failure's number: so much of it is not kept */
};

enum bulkhead_dissent {
	BULKHEAD_DISSENT_DEAF = 0, /* it does not listen to a mailbox */
	BULKHEAD_DISSENT_SILENT = 1,
	BULKHEAD_DISSENT_REFUSES = 2,
	/* It is one of several that can say yes only by stopping, so none of them is asked to. */
	BULKHEAD_DISSENT_UNDECIDED = 3,
};

#endif
