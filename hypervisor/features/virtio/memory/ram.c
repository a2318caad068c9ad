/* SPDX-License-Identifier: BSD-2-Clause */
#include <cell/coloring.h>
#include <features/virtio/memory/ram.h>

static position_t position_of(struct memory memory)
{
	if (memory.colors == ALL_COLORS)
		return memory.base.pa;
	return bulkhead_bytes_below(memory.base.pa, memory.colors) | RAM_COLORED;
}

void ram_describe(struct cell_ram *ram, const struct config *config)
{
	const struct bulkhead_region_record *region;
	struct ram_region *next = ram->regions;

	for_each_record(region, config, BULKHEAD_RECORD_REGION)
		if (region_is_private_ram(region))
			*next++ = (struct ram_region){ region_guest(region),
						       position_of(region_memory(config, region)),
						       region->flags };
	for_each_bit(color, colors_pattern(config_colors(config).colors))
		ram->colors[ram->color_count++] = color;
}
