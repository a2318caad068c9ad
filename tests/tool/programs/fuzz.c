// SPDX-License-Identifier: BSD-2-Clause
/*
 * libFuzzer's way into the tool's parsers. An input is a cell descriptor, whose
 * checksums are put right, followed by an image.
 */
#include <assert.h>
#include <stdlib.h>

#include "formats/tree.h"
#include "formats/virtio.h"
#include "load/layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char command_line[] = "quiet";

/* Exactly as long as its content, so that ASan sees the first byte beyond. */
static void *copy_of(const uint8_t *data, size_t size)
{
	return memcpy(malloc(size), data, size);
}

static void walk_tree(struct bytes blob)
{
	const void *tree = blob.data;
	int node;

	if (!tree_is_valid(blob))
		return;
	for_each_tree_child(node, tree, TREE_ROOT) {
		assert(fdt_parent_offset(tree, node) == TREE_ROOT);
		tree_cell(tree, node, "reg", 0);
	}
	for_each_tree_node(node, tree)
		tree_has_string(tree, node, "compatible", "arm,pl011");
}

static void read_virtio(const struct bulkhead_header *cell)
{
	static struct virtio_specs specs;
	struct error error = { "" };

	if (!virtio_specs_read(cell, &specs, &error)) {
		assert(strchr(error.text, ';'));
		return;
	}
	for (unsigned int i = 0; i < specs.count; i++) {
		const struct virtio_spec *spec = &specs.list[i];

		assert(memchr(spec->source, '\0', sizeof(spec->source)));
		assert(!strpbrk(spec->source, "\n\033") && !strpbrk(spec->tag, "\n\033"));
		assert(spec->backend != BULKHEAD_BACKEND_BLOCK || spec->source[0] == '/');
	}
}

static bool lies_in_a_region(const struct layout *layout, const struct piece *piece)
{
	const struct bulkhead_region_record *region;

	for_each_record(region, layout->cell, BULKHEAD_RECORD_REGION) {
		if (piece->address >= region->guest &&
		    (__uint128_t)piece->address + piece->extent <=
			    (__uint128_t)region->guest + region->size)
			return true;
	}
	return false;
}

static void check_trees(const struct layout *layout)
{
	bool at_x0 = false;

	for (size_t i = 0; i < layout->pieces.count; i++) {
		const struct piece *tree = &layout->pieces.list[i].piece;
		int chosen;

		if (strcmp(layout->pieces.list[i].name, "the device tree") != 0)
			continue;
		at_x0 |= tree->address == layout->device_tree;
		assert(tree_is_valid(tree->content));
		chosen = tree_child(tree->content.data, TREE_ROOT, "chosen");
		assert(tree_has_string(tree->content.data, chosen, "bootargs", command_line));
		for (size_t earlier = 0; earlier < i; earlier++) {
			const struct piece *other = &layout->pieces.list[earlier].piece;

			assert(other->address + other->extent <= tree->address ||
			       tree->address + tree->extent <= other->address);
		}
	}
	assert(at_x0);
}

static void lay_out(const struct bulkhead_header *cell, struct bytes image)
{
	struct source source = { .name = "image", .content = image };
	struct error error = { "" };
	struct layout layout;

	if (layout_build(&layout, cell, &source, 1, command_line, &error)) {
		for (size_t i = 0; i < layout.pieces.count; i++) {
			const struct piece *piece = &layout.pieces.list[i].piece;

			assert(piece->content.size <= piece->extent &&
			       lies_in_a_region(&layout, piece));
			free(piece->content.size ?
				     copy_of(piece->content.data, piece->content.size) :
				     NULL);
		}
		if (!layout.jailhouse)
			check_trees(&layout);
	} else {
		assert(strchr(error.text, ';'));
	}
	layout_free(&layout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t summed = offsetof(struct bulkhead_header, kind);
	struct bulkhead_header *cell = copy_of(data, size);
	struct bulkhead_refusal refusal;
	size_t whole;

	if (!bulkhead_check_header(cell, size, &refusal)) {
		free(cell);
		return 0;
	}
	whole = cell->size + cell->notes_size;
	free(cell);
	cell = copy_of(data, whole);
	cell->notes_crc = bulkhead_crc32(data + cell->size, cell->notes_size);
	cell->crc = bulkhead_crc32((uint8_t *)cell + summed, cell->size - summed);

	if (bulkhead_check_descriptor(cell, whole, BULKHEAD_KIND_CELL, &refusal)) {
		walk_tree(descriptor_note(cell, BULKHEAD_NOTE_DEVICE_TREE));
		read_virtio(cell);
		lay_out(cell, (struct bytes){ data + whole, size - whole });
	}
	free(cell);
	return 0;
}
