/* SPDX-License-Identifier: BSD-2-Clause */
#include <cell/cell.h>
#include <cell/coloring.h>
#include <cell/resources/images.h>
#include <mm/window.h>
#include <vcpu/binding.h>

#define INSTRUCTION_SIZE 4

/* So many bytes fit in a window, wherever in a page they start. */
#define COPY_SIZE (WINDOW_SIZE - PAGE_SIZE)

/* Some of the images' bytes, as they are stored in the donation. */
static struct memory stored(const struct config *config, u64 offset, u64 size)
{
	return memory_slice(donation_memory(config), donation_mapped(config) + offset, size);
}

/* Answers with the total size of the segments. */
static struct verdict check_plan(const struct config *config, const struct bulkhead_load_plan *plan)
{
	const struct bulkhead_region_record *region =
		config_region_at(config, to_ipa_range(plan->entry, INSTRUCTION_SIZE));
	u64 size = 0;
	u64 room = cell_donation(config)->size - donation_mapped(config);

	if (plan->count > BULKHEAD_MAX_SEGMENTS)
		return refuse(BULKHEAD_REFUSED_TOO_MANY_SEGMENTS, plan->count,
			      BULKHEAD_MAX_SEGMENTS);
	for (const struct bulkhead_segment *segment = plan->segments;
	     segment < plan->segments + plan->count; segment++) {
		const struct bulkhead_region_record *home =
			config_region_at(config, to_ipa_range(segment->guest, segment->size));

		if (!home || !region_is_private_ram(home))
			return refuse(BULKHEAD_REFUSED_IMAGE_OUTSIDE_RAM, segment->guest,
				      segment->size);
		size += segment->size;
	}
	if (size > room)
		return refuse(BULKHEAD_REFUSED_IMAGE_TOO_LARGE, size, room);
	if (plan->entry % INSTRUCTION_SIZE || !region || !(region->flags & BULKHEAD_REGION_EXECUTE))
		return refuse(BULKHEAD_REFUSED_BAD_ENTRY, plan->entry, 0);
	return accept_with(size, 0);
}

struct verdict cell_plan_load(const struct call *call)
{
	struct bulkhead_load_plan plan;
	struct verdict checked;

	if (call->size < sizeof(plan))
		return refuse(BULKHEAD_REFUSED_TRUNCATED, call->size, sizeof(plan));
	memcpy(&plan, call->buffer, sizeof(plan));
	checked = check_plan(&call->cell->config, &plan);
	TRY(checked);
	call->cell->images =
		(struct images){ .plan = plan, .size = checked.value, .planned = true };
	call->cell->loads++;
	return accept();
}

struct verdict cell_load(const struct call *call)
{
	struct images *images = &call->cell->images;
	struct window *window = &vcpu_cpu(call->self)->windows[1];
	struct memory place = stored(&call->cell->config, images->received, call->size);

	if (call->size > images->size - images->received)
		return refuse(BULKHEAD_REFUSED_OUT_OF_ORDER, 0, 0);
	/* The hypercall's buffer is open in the first window. */
	memcpy(window_open(window, place), call->buffer, call->size);
	window_close(window);
	images->received += call->size;
	return accept();
}

struct verdict cell_read_load(const struct call *call)
{
	struct window *window = &vcpu_cpu(call->self)->windows[1];
	u64 offset = call->arguments[0], received = call->cell->images.received;

	/* Beyond what has been received lie an earlier load's bytes, or an earlier owner's. */
	if (offset >= received || call->size > received - offset)
		return refuse(BULKHEAD_REFUSED_NOT_LOADED, 0, 0);
	memcpy(call->buffer, window_open(window, stored(&call->cell->config, offset, call->size)),
	       call->size);
	window_close(window);
	return accept();
}

/*
 * The guest starts with its caches off, so each piece is cleaned to the point of coherency. Each
 * CPU invalidates its own instruction cache as it enters the guest.
 */
enum step_result copy_images(struct cpu *self, struct cell *cell)
{
	struct job *job = &cell->job;
	const struct bulkhead_segment *segment = &cell->images.plan.segments[job->item];
	struct ipa_range piece;
	const void *from;
	void *to;

	if (job->item == cell->images.plan.count)
		return STEP_DONE;
	piece = to_ipa_range(segment->guest + job->offset,
			     min(segment->size - job->offset, COPY_SIZE));
	to = window_open(&self->windows[0], guest_memory(&cell->config, piece));
	from = window_open(&self->windows[1], stored(&cell->config, job->copied, piece.size));
	memcpy(to, from, piece.size);
	window_flush(&self->windows[0]);
	window_close(&self->windows[0]);
	window_close(&self->windows[1]);
	job->copied += piece.size;
	return step_covered(job, piece.size, segment->size);
}
