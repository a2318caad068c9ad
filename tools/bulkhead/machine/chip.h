/* SPDX-License-Identifier: BSD-2-Clause */
/* Looking a machine up in the table of chips, <bulkhead/internal/chip_table.h>. */
#pragma once

#include <bulkhead/internal/chips.h>

#include "machine/machine.h"

static inline struct bulkhead_compatible compatible_of(const struct machine *machine, int node)
{
	struct bytes value = tree_property(machine->tree, node, "compatible");

	return (struct bulkhead_compatible){ (const char *)value.data, value.size };
}

static inline struct bulkhead_compatible chip_of(const struct machine *machine)
{
	return compatible_of(machine, TREE_ROOT);
}

/* The text of the first fact of a type. It is empty if the table has none. */
static inline const char *chip_fact_text(const struct machine *machine,
					 enum bulkhead_fact_type type)
{
	const struct bulkhead_fact *fact = bulkhead_next_fact(chip_of(machine), type, NULL);

	return fact ? fact->text : "";
}

static inline struct range fact_range(const struct bulkhead_fact *fact)
{
	return (struct range){ fact->first, fact->last + 1 - fact->first };
}
