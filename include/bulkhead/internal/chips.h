/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of chips, for the driver and the tool. chip_table.h says what each fact means. */
#ifndef BULKHEAD_CHIPS_H
#define BULKHEAD_CHIPS_H

#include <bulkhead/internal/masters.h>
#include <bulkhead/types.h>

enum bulkhead_fact_type {
	BULKHEAD_FACT_CHIPS,
	BULKHEAD_FACT_NAME,
	BULKHEAD_FACT_FIRMWARE,
	BULKHEAD_FACT_QUIRK,
	BULKHEAD_FACT_BAD_RAM,
	BULKHEAD_FACT_DOUBTFUL_RAM,
	BULKHEAD_FACT_ALIASES,
	BULKHEAD_FACT_SPARE_IRQS,
	BULKHEAD_FACT_WIRED_IRQS,
	BULKHEAD_FACT_BARRED_CALLS,
	BULKHEAD_FACT_SERVICE,
	BULKHEAD_FACT_FIRMWARE_DEVICE,
	BULKHEAD_FACT_RISK,
	BULKHEAD_FACT_CONTROL,
	BULKHEAD_FACT_TYPES
};

struct bulkhead_fact {
	enum bulkhead_fact_type type;
	const char *text;
	const char *kind; /* a quirk's name, or a kind of residual risk, in capitals */
	const char *compatibles;
	uint64_t first, last;
};

/* A node's `compatible`: strings that each end in a NUL. The root node's identifies the chip. */
struct bulkhead_compatible {
	const char *strings;
	size_t size;
};

/* The whole table. Its last entry has the type BULKHEAD_FACT_TYPES. */
static inline const struct bulkhead_fact *bulkhead_facts(void)
{
#define BULKHEAD_FACT(type, ...) { BULKHEAD_FACT_##type, __VA_ARGS__ },
#define CHIPS(compatibles) BULKHEAD_FACT(CHIPS, "", "", compatibles, 0, 0)
#define NAME(text) BULKHEAD_FACT(NAME, text, "", "", 0, 0)
#define FIRMWARE(text) BULKHEAD_FACT(FIRMWARE, text, "", "", 0, 0)
#define QUIRK(name, text) BULKHEAD_FACT(QUIRK, text, #name, "", 0, 0)
#define BAD_RAM(first, last, text) BULKHEAD_FACT(BAD_RAM, text, "", "", first, last)
#define DOUBTFUL_RAM(first, last, compatibles, text) \
	BULKHEAD_FACT(DOUBTFUL_RAM, text, "", compatibles, first, last)
#define ALIASES(first, last, text) BULKHEAD_FACT(ALIASES, text, "", "", first, last)
#define SPARE_IRQS(first, last) BULKHEAD_FACT(SPARE_IRQS, "", "", "", first, last)
#define WIRED_IRQS(first, last, text) BULKHEAD_FACT(WIRED_IRQS, text, "", "", first, last)
#define BARRED_CALLS(first, last, text) BULKHEAD_FACT(BARRED_CALLS, text, "", "", first, last)
#define SERVICE(compatibles, calls) BULKHEAD_FACT(SERVICE, calls, "", compatibles, 0, 0)
#define FIRMWARE_DEVICE(address, text) \
	BULKHEAD_FACT(FIRMWARE_DEVICE, text, "", "", address, address)
#define RISK(kind, compatibles) BULKHEAD_FACT(RISK, "", #kind, compatibles, 0, 0)
#define CONTROL(kind, first, last, text) BULKHEAD_FACT(CONTROL, text, #kind, "", first, last)
	static const struct bulkhead_fact facts[] = {
#include "chip_table.h"
		{ BULKHEAD_FACT_TYPES, "", "", "", 0, 0 },
	};
#undef BULKHEAD_FACT
#undef CHIPS
#undef NAME
#undef FIRMWARE
#undef QUIRK
#undef BAD_RAM
#undef DOUBTFUL_RAM
#undef ALIASES
#undef SPARE_IRQS
#undef WIRED_IRQS
#undef BARRED_CALLS
#undef SERVICE
#undef FIRMWARE_DEVICE
#undef RISK
#undef CONTROL

	return facts;
}

/* Whether a node has one of the fact's compatibles. */
static inline bool bulkhead_fact_names(const struct bulkhead_fact *fact,
				       struct bulkhead_compatible node)
{
	for (const char *list = fact->compatibles; *list; list += strspn(list, " ")) {
		size_t length = strcspn(list, " ");
		char word[64] = "";

		memcpy(word, list, length < sizeof(word) ? length : sizeof(word) - 1);
		if (bulkhead_has_string(node.strings, node.size, word))
			return true;
		list += length;
	}
	return false;
}

/* The chip's next fact of a type after `previous`, or the first if that is NULL. */
static inline const struct bulkhead_fact *bulkhead_next_fact(struct bulkhead_compatible chip,
							     enum bulkhead_fact_type type,
							     const struct bulkhead_fact *previous)
{
	const struct bulkhead_fact *fact = previous ? previous + 1 : bulkhead_facts();
	bool applies = true;

	for (; fact->type != BULKHEAD_FACT_TYPES; fact++) {
		if (fact->type == BULKHEAD_FACT_CHIPS)
			applies = !fact->compatibles[0] || bulkhead_fact_names(fact, chip);
		else if (applies && fact->type == type)
			return fact;
	}
	return NULL;
}

#define for_each_fact(fact, chip, type)                                                     \
	for (const struct bulkhead_fact *fact = bulkhead_next_fact(chip, type, NULL); fact; \
	     fact = bulkhead_next_fact(chip, type, fact))

static inline bool bulkhead_has_quirk(struct bulkhead_compatible chip, const char *name)
{
	for_each_fact(quirk, chip, BULKHEAD_FACT_QUIRK) {
		if (strcmp(quirk->kind, name) == 0)
			return true;
	}
	return false;
}

#endif
