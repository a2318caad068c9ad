/* SPDX-License-Identifier: BSD-2-Clause */
/* What link.c tells the cells that run servant.c, through its output section of "trio". */
#ifndef TESTS_ORDERS_H
#define TESTS_ORDERS_H

#include <stdint.h>

/* The link's peers. The root never opens it. */
enum peer {
	MASTER,
	SECOND,
	THIRD,
	ROOT,
	PEERS
};

enum deed {
	SET_STATE,
	RING, /* writes the argument to the doorbell */
	RING_1000_TIMES,
	RING_ON_PAIR, /* the other link */
	COPY, /* the master's word, plus the argument, to its own and to the common section */
	/* These get no answer. */
	RESET,
	WRITE_MASTERS_SECTION,
	WRITE_STATE_TABLE,
};

/* Starts the master's section. A servant's starts with the number that it last obeyed. */
union order {
	struct {
		uint16_t number;
		uint8_t servant;
		uint8_t deed;
		uint32_t argument;
	};
	uint64_t whole;
};

#define LAST_WORD(section, size) ((volatile uint32_t *)((uintptr_t)(section) + (size)) - 1)

#endif
