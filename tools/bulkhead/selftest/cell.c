// SPDX-License-Identifier: BSD-2-Clause
#include "selftest/cell.h"

#include "base/clock.h"
#include "base/text.h"
#include "load/payload.h"

#define ANSWER_TIMEOUT_MS 60000
#define POLL_MS 2

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	".global selftest_image, selftest_image_end\n"
	".hidden selftest_image, selftest_image_end\n"
	"selftest_image:\n"
	".incbin \"" SELFTEST_IMAGE "\"\n"
	"selftest_image_end:\n"
	".popsection");
extern const uint8_t selftest_image[], selftest_image_end[];

static bool try_create(struct test_cell *cell, const struct test_plan *plan,
		       enum bulkhead_delivery delivery, uint32_t flags, struct error *error)
{
	const struct bulkhead_header *header = &cell->descriptor.header;

	test_descriptor_write(&cell->descriptor, plan, delivery);
	cell->request = (struct bulkhead_request){
		.data = (uintptr_t)header,
		.size = header->size + header->notes_size,
		.flags = flags | BULKHEAD_FLAG_PROVISIONAL,
	};
	return driver_request(BULKHEAD_IOCTL_CELL_CREATE, &cell->request, TEST_CELL_NAME, error);
}

/* A GIC implements its interrupts in whole groups of this many. */
#define IRQ_GROUP 32

/* A direct cell's UART needs a physical SPI. Only the driver knows which are free, so try each. */
bool test_cell_create(struct test_cell *cell, struct test_plan *plan,
		      enum bulkhead_delivery delivery, uint32_t flags, struct error *error)
{
	const struct bulkhead_refusal *refusal = &cell->request.refusal;
	uint32_t limit = BULKHEAD_IRQ_LIMIT;

	while ((plan->uart_irq = test_plan_spare_irq(plan, limit))) {
		if (try_create(cell, plan, delivery, flags, error)) {
			cell->request.flags = 0;
			cell->console = (struct console_reader){ .cell = cell->request };
			return true;
		}
		cell->refusal = refusal->code;
		limit = plan->uart_irq;
		if (refusal->code == BULKHEAD_REFUSED_IRQ_ABSENT ||
		    refusal->code == BULKHEAD_REFUSED_SPARE_ABSENT)
			limit -= limit % IRQ_GROUP;
		else if (refusal->code != BULKHEAD_REFUSED_IRQ_TAKEN &&
			 refusal->code != BULKHEAD_REFUSED_IRQ_IN_USE &&
			 refusal->code != BULKHEAD_REFUSED_SPARE_SECURE &&
			 refusal->code != BULKHEAD_REFUSED_SPARE_ASSERTED)
			return false;
	}
	return fail(error,
		    "the test needs a spare interrupt, and the GIC has none; destroy a cell");
}

bool test_cell_start(struct test_cell *cell, const char *command_line, struct error *error)
{
	const struct source image = {
		.name = "the built-in inmate",
		.content = { selftest_image,
			     (uintptr_t)selftest_image_end - (uintptr_t)selftest_image },
	};
	struct layout layout;
	bool done;

	done = layout_build(&layout, &cell->descriptor.header, &image, 1, command_line, error) &&
	       layout_send(&layout, &(struct provenance){ .customized = true }, cell->request,
			   error);
	layout_free(&layout);
	cell->output[0] = '\0';
	/* Unlike CELL_START, this leaves the cell provisional. */
	return done && test_cell_control(BULKHEAD_IOCTL_CELL_RESTART, error);
}

bool test_cell_has_stopped(void)
{
	enum bulkhead_cell_state state;

	return !cell_read_state(TEST_CELL_NAME, &state) || cell_state_is_stopped(state);
}

static bool collect_output(struct test_cell *cell, struct error *error)
{
	size_t length = strlen(cell->output), count;
	char *received = cell->output + length;
	bool done;

	if (length == sizeof(cell->output) - 1)
		return true;
	done = console_read(&cell->console, received, sizeof(cell->output) - 1 - length, &count,
			    error);
	for (size_t i = 0; i < count; i++) {
		if (received[i] != '\r')
			cell->output[length++] = received[i];
	}
	cell->output[length] = '\0';
	return done;
}

bool test_cell_await(struct test_cell *cell, const char *word, struct error *error)
{
	for (uint64_t start = now_ms(); now_ms() - start < ANSWER_TIMEOUT_MS; sleep_ms(POLL_MS)) {
		/* The state is read first, so that no output from before the stop is missed. */
		bool stopped = test_cell_has_stopped();

		if (!collect_output(cell, error))
			return false;
		if (word ? has_word(cell->output, word) : stopped)
			return true;
		if (stopped)
			return fail(error, "the test cell stopped too soon; it said: %.200s",
				    cell->output);
	}
	return fail(error, "the test cell did not answer within %d s; see `bulkhead console`",
		    ANSWER_TIMEOUT_MS / MS_PER_SECOND);
}

bool test_cell_control(unsigned long code, struct error *error)
{
	return cell_control(code, TEST_CELL_NAME, BULKHEAD_FLAG_FORCE, error);
}
