/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Walking a flattened device tree. A node is the offset of its FDT_BEGIN_NODE token. The
 * tree comes from whoever loaded the program, and is trusted as far as the program is.
 */
#include "internal.h"

#define FDT_MAGIC 0xd00dfeed
#define FDT_ROOT 0

enum header_field {
	MAGIC,
	TOTALSIZE,
	OFF_DT_STRUCT,
	OFF_DT_STRINGS
};
enum token {
	FDT_BEGIN_NODE = 1,
	FDT_END_NODE = 2,
	FDT_PROP = 3,
	FDT_NOP = 4
};

static const char *blob, *structure, *strings;

uint64_t inmate_dt_cells(const void *cells, size_t count)
{
	const uint8_t *bytes = cells;
	uint64_t value = 0;

	for (size_t i = 0; i < 4 * count; i++)
		value = value << 8 | bytes[i];
	return value;
}

/* The header and the structure block are aligned, so this takes one load. */
static uint32_t word(const char *base, int offset)
{
	return __builtin_bswap32(*(const uint32_t *)(base + offset));
}

bool inmate_dt_init(const void *tree)
{
	if (!tree || (uintptr_t)tree % 4 || word(tree, 4 * MAGIC) != FDT_MAGIC)
		return false;
	blob = tree;
	structure = blob + word(blob, 4 * OFF_DT_STRUCT);
	strings = blob + word(blob, 4 * OFF_DT_STRINGS);
	return true;
}

const void *dt_blob(void)
{
	return blob;
}

size_t dt_size(void)
{
	return word(blob, 4 * TOTALSIZE);
}

static uint32_t token(int offset)
{
	return word(structure, offset);
}

static int next_token(int offset)
{
	size_t size = 4;

	if (token(offset) == FDT_BEGIN_NODE)
		size += strlen(dt_name(offset)) + 1;
	else if (token(offset) == FDT_PROP)
		size += 8 + word(structure, offset + 4);
	return offset + (int)ALIGN_UP(size, 4);
}

/* The next node in the order of the source; `depth` follows the way there. */
static int next_node(int node, int *depth)
{
	if (node == DT_NONE)
		return DT_NONE;

	for (int offset = next_token(node);; offset = next_token(offset)) {
		switch (token(offset)) {
		case FDT_BEGIN_NODE:
			++*depth;
			return offset;
		case FDT_END_NODE:
			--*depth;
			break;
		case FDT_PROP:
		case FDT_NOP:
			break;
		default:
			return DT_NONE;
		}
	}
}

const char *dt_name(int node)
{
	return node == DT_NONE ? NULL : structure + node + 4;
}

int dt_first_child(int node)
{
	int depth = 0, next = next_node(node, &depth);

	return depth == 1 ? next : DT_NONE;
}

int dt_next_sibling(int node)
{
	int depth = 0;

	do
		node = next_node(node, &depth);
	while (node != DT_NONE && depth > 0);
	return depth == 0 ? node : DT_NONE;
}

int dt_parent(int node)
{
	int parent = DT_NONE, at = FDT_ROOT;

	/* Of the children of an ancestor, the last that starts no later is an ancestor too. */
	while (at != DT_NONE && at < node) {
		int next;

		parent = at;
		at = dt_first_child(parent);
		while ((next = dt_next_sibling(at)) != DT_NONE && next <= node)
			at = next;
	}
	return parent;
}

static const void *find_property(int node, const char *name, size_t length, size_t *size)
{
	if (node == DT_NONE)
		return NULL;

	for (int at = next_token(node); token(at) == FDT_PROP || token(at) == FDT_NOP;
	     at = next_token(at)) {
		const char *found;

		if (token(at) == FDT_NOP)
			continue;
		found = strings + word(structure, at + 8);
		if (strncmp(found, name, length) || found[length])
			continue;
		if (size)
			*size = word(structure, at + 4);
		return structure + at + 12;
	}
	return NULL;
}

const void *dt_property(int node, const char *name, size_t *size)
{
	return find_property(node, name, strlen(name), size);
}

const char *dt_string(int node, const char *name)
{
	size_t size = 0;
	const char *text = dt_property(node, name, &size);

	return text && strnlen(text, size) < size ? text : NULL;
}

bool dt_has_string(int node, const char *name, const char *value)
{
	size_t size = 0;
	const char *list = dt_property(node, name, &size);

	for (size_t at = 0; at < size; at += strnlen(list + at, size - at) + 1)
		if (strlen(value) < size - at && !strcmp(list + at, value))
			return true;
	return false;
}

uint64_t dt_number(int node, const char *name, uint64_t fallback)
{
	size_t size = 0;
	const void *cells = dt_property(node, name, &size);

	return size == 4 || size == 8 ? inmate_dt_cells(cells, size / 4) : fallback;
}

/* A colon ends a path: stdout-path has the line's settings after one. */
static size_t component_length(const char *path)
{
	size_t length = 0;

	while (path[length] && path[length] != '/' && path[length] != ':')
		length++;
	return length;
}

static int find_child(int node, const char *name, size_t length)
{
	for (node = dt_first_child(node); node != DT_NONE; node = dt_next_sibling(node)) {
		const char *found = dt_name(node);

		if (!strncmp(found, name, length) && (!found[length] || found[length] == '@'))
			break;
	}
	return node;
}

static int follow_path(int node, const char *path)
{
	while (*path == '/') {
		size_t length = component_length(++path);

		if (length)
			node = find_child(node, path, length);
		path += length;
	}
	return node;
}

int dt_find(const char *path)
{
	const char *target;
	size_t length;

	if (!path)
		return DT_NONE;
	if (*path == '/')
		return follow_path(FDT_ROOT, path);

	length = component_length(path);
	target = find_property(follow_path(FDT_ROOT, "/aliases"), path, length, NULL);
	return target ? follow_path(follow_path(FDT_ROOT, target), path + length) : DT_NONE;
}

static bool is_enabled(int node)
{
	const char *status = dt_string(node, "status");

	return !status || !strcmp(status, "okay") || !strcmp(status, "ok");
}

int dt_find_compatible(int after, const char *compatible)
{
	int depth = 0, node = after == DT_NONE ? FDT_ROOT : next_node(after, &depth);

	while (node != DT_NONE &&
	       !(dt_has_string(node, "compatible", compatible) && is_enabled(node)))
		node = next_node(node, &depth);
	return node;
}

int dt_find_region(const char *name)
{
	int node = DT_NONE;

	do
		node = dt_find_compatible(node, "bulkhead,region");
	while (node != DT_NONE && !dt_has_string(node, "label", name));
	return node;
}

int dt_find_phandle(uint32_t phandle)
{
	int depth = 0, node = FDT_ROOT;

	while (node != DT_NONE && dt_number(node, "phandle", UINT64_MAX) != phandle)
		node = next_node(node, &depth);
	return node;
}
