/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether a node of a device tree can master the bus. It can if it declares DMA, or if it has
 * registers and is not known to be passive. A node with no `compatible`, below one with
 * registers, is only a part of that device.
 */
#ifndef BULKHEAD_MASTERS_H
#define BULKHEAD_MASTERS_H

#ifdef __KERNEL__
#include <linux/string.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#endif

/* A property's value and size; NULL if the node lacks it. */
typedef const char *bulkhead_property_fn(const void *node, const char *name, size_t *size);

enum bulkhead_dma_sign_type {
	BULKHEAD_SIGN_PROPERTY,
	BULKHEAD_SIGN_MASTER,
	BULKHEAD_SIGN_PASSIVE,
	BULKHEAD_SIGN_CLASS,
	BULKHEAD_SIGN_END
};

struct bulkhead_dma_sign {
	enum bulkhead_dma_sign_type type;
	const char *name; /* a compatible, or a class's node name */
	const char *property;
};

static inline const struct bulkhead_dma_sign *bulkhead_dma_signs(void)
{
#define DMA_PROPERTY(property) { BULKHEAD_SIGN_PROPERTY, NULL, property },
#define MASTER(compatible) { BULKHEAD_SIGN_MASTER, compatible, NULL },
#define PASSIVE(kind, compatible) { BULKHEAD_SIGN_PASSIVE, compatible, NULL },
#define PASSIVE_CLASS(kind, name, property) { BULKHEAD_SIGN_CLASS, name, property },
	static const struct bulkhead_dma_sign signs[] = {
#include "passive_devices.h"
		{ BULKHEAD_SIGN_END, NULL, NULL },
	};
#undef DMA_PROPERTY
#undef MASTER
#undef PASSIVE
#undef PASSIVE_CLASS

	return signs;
}

static inline bool bulkhead_has_string(const char *list, size_t size, const char *string)
{
	size_t length = strlen(string) + 1;

	for (size_t at = 0; list && at + length <= size; at += strnlen(list + at, size - at) + 1) {
		if (memcmp(list + at, string, length) == 0)
			return true;
	}
	return false;
}

static inline bool bulkhead_declares_dma(const void *node, bulkhead_property_fn *get)
{
	const struct bulkhead_dma_sign *sign;
	size_t size;

	for (sign = bulkhead_dma_signs(); sign->type != BULKHEAD_SIGN_END; sign++) {
		if (sign->type == BULKHEAD_SIGN_PROPERTY && get(node, sign->property, &size))
			return true;
	}
	return false;
}

/* `name` may end in a unit address. The first line of the list that matches decides. */
static inline bool bulkhead_is_passive(const void *node, const char *name,
				       bulkhead_property_fn *get)
{
	size_t length = strcspn(name, "@"), size = 0, ignored;
	const char *compatible = get(node, "compatible", &size);
	const struct bulkhead_dma_sign *sign;

	if (bulkhead_declares_dma(node, get))
		return false;
	for (sign = bulkhead_dma_signs(); sign->type != BULKHEAD_SIGN_END; sign++) {
		if (sign->type == BULKHEAD_SIGN_CLASS) {
			if (strlen(sign->name) == length && memcmp(sign->name, name, length) == 0 &&
			    get(node, sign->property, &ignored))
				return true;
		} else if (sign->name && bulkhead_has_string(compatible, size, sign->name)) {
			return sign->type == BULKHEAD_SIGN_PASSIVE;
		}
	}
	return false;
}

#endif
