// SPDX-License-Identifier: BSD-2-Clause
#include "reconcile/intent.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "reconcile/plan.h"

/* Symbolic links stay as they are, so that `status` sees one that has been switched since. */
static bool make_absolute(char path[PATH_MAX], const char *folder, struct error *error)
{
	char *base = folder[0] == '/' ? strdup("") : get_current_dir_name();
	size_t length;

	if (!base)
		return fail(error, "%s: cannot find the working folder: %s; give an absolute path",
			    folder, strerror(errno));
	while (strncmp(folder, "./", 2) == 0)
		folder += 2;
	length = (size_t)snprintf(path, PATH_MAX, "%s%s%s", base, strlen(base) > 1 ? "/" : "",
				  strcmp(folder, ".") == 0 ? "" : folder);
	free(base);
	if (length >= PATH_MAX)
		return fail(error, "%s: its path is too long; move the folder", folder);
	while (length > 1 && path[length - 1] == '/')
		path[--length] = '\0';
	return true;
}

static void list_links(struct goal *goal, const struct bulkhead_header *system)
{
	const struct bulkhead_link_record *record;

	for_each_record(record, system, BULKHEAD_RECORD_LINK) {
		struct goal_link *link = &goal->links[goal->link_count];

		/* The driver refuses a descriptor with more. */
		if (goal->link_count == ARRAY_SIZE(goal->links))
			return;
		memcpy(link->name, record->link.name, sizeof(link->name) - 1);
		link->has_root = record->id != BULKHEAD_NOT_A_PEER;
		goal->link_count++;
	}
}

static uint32_t links_of(const struct goal *goal, const struct bulkhead_header *cell)
{
	const struct bulkhead_link_record *end;
	uint32_t links = 0;

	for_each_record(end, cell, BULKHEAD_RECORD_LINK) {
		for (size_t i = 0; i < goal->link_count; i++) {
			if (strncmp(goal->links[i].name, end->link.name, BULKHEAD_NAME_SIZE) == 0)
				links |= BIT(i);
		}
	}
	return links;
}

static void list_cells(struct goal *goal, const struct set *set)
{
	for (; goal->cell_count < set->count; goal->cell_count++) {
		const struct member *member = set->members[goal->cell_count];
		const struct bulkhead_header *descriptor = member->payload.cell;
		struct goal_cell *cell = &goal->cells[goal->cell_count];

		memcpy(cell->name, descriptor->name, sizeof(cell->name));
		cell->checksum = descriptor_checksum(descriptor);
		cell->has_image = member->payload.image_path[0];
		cell->provenance = member_provenance(member);
		cell->links = links_of(goal, descriptor);
	}
}

bool intent_record(const struct set *set, bool seal, enum bulkhead_goal_state state,
		   struct error *error)
{
	struct goal goal = {
		.state = state,
		.seal = seal,
		.checksum = descriptor_checksum(set->system),
	};

	list_links(&goal, set->system);
	list_cells(&goal, set);
	return make_absolute(goal.folder, set->folder, error) && goal_write(&goal, error);
}
