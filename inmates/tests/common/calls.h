/* SPDX-License-Identifier: BSD-2-Clause */
/* SMCCC calls by a chosen conduit, and CPUs started without the library. */
#ifndef TESTS_CALLS_H
#define TESTS_CALLS_H

#include "check.h"

#define SMCCC_64 0x40000000U

typedef int64_t (*conduit_t)(uint64_t function, uint64_t x1, uint64_t x2, uint64_t x3);
int64_t call_hvc(uint64_t function, uint64_t x1, uint64_t x2, uint64_t x3);
int64_t call_smc(uint64_t function, uint64_t x1, uint64_t x2, uint64_t x3);

/*
 * A CPU started at visitor_entry runs with its MMU off. It fills this in, waits while
 * `hold` is set, and turns itself off. It all lies in one cache line of its own.
 */
struct visitor {
	uint64_t visits;
	uint64_t context; /* the latest */
	uint64_t context_sum;
	uint64_t sctlr;
	uint64_t daif_el_spsel;
	uint64_t mpidr;
	uint64_t hold;
};

extern volatile struct visitor visitor;
extern const char visitor_entry[];

#endif
