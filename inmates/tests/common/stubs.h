/* SPDX-License-Identifier: BSD-2-Clause */
/* Single instructions, run with chosen values in every general register. */
#ifndef TESTS_STUBS_H
#define TESTS_STUBS_H

#include <stdint.h>

struct registers {
	uint64_t x[31];
	uint64_t nzcv;
};

struct stub {
	uint32_t instruction;
	uint32_t branch_back;
};

/* Loads the registers, runs the stub with interrupts masked, and stores them back. */
void run_stub(struct registers *registers, const struct stub *stub);

/* Stub n has xn as its data, and for an address the register after it, x0 following x30. */
extern const struct stub load_stubs[31], store_stubs[31];
extern const struct stub read_id_stubs[31], read_pmr_stubs[31], write_pmr_stubs[31];
extern const struct stub send_sgi_stubs[31];
extern const struct stub hvc_stub, smc_stub, wfi_stub;

#endif
