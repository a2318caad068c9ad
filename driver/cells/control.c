// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cells/control.h"

#include "cells/job.h"
#include "cells/stop.h"
#include "core/hypercall.h"
#include "core/refusal.h"
#include "monitor/status.h"

int cell_start(struct call *call)
{
	int error = cell_run_job(call->cell, BULKHEAD_HC_CELL_START, &call->request.refusal);

	if (error)
		return error;
	stop_forget(call->cell);
	/* It is no longer provisional. */
	call->cell->creator = NULL;
	WRITE_ONCE(call->cell->updating, false);
	return 0;
}

static int ask_and_run_job(struct call *call, u32 number)
{
	int error = stop_ask(call);

	if (error)
		return error;
	stop_forget(call->cell);
	return cell_run_job(call->cell, number, &call->request.refusal);
}

int cell_shutdown(struct call *call)
{
	struct bulkhead_cell_info before;
	int error = query_cell(call->cell->id, &before);

	if (error)
		return error;
	/* Mark it first, since the request stands even if the caller is killed while it waits. */
	if (!status_is_stopped(before.state))
		WRITE_ONCE(call->cell->updating, !!(call->request.flags & BULKHEAD_FLAG_MANAGED));
	error = ask_and_run_job(call, BULKHEAD_HC_CELL_SHUTDOWN);

	/* A cell may stop by itself when it is asked, and has then done what the caller wanted. */
	if (is_refusal(error, &call->request.refusal, BULKHEAD_REFUSED_WRONG_STATE) &&
	    !status_is_stopped(before.state))
		return 0;
	return error;
}

int cell_restart(struct call *call)
{
	int error = ask_and_run_job(call, BULKHEAD_HC_CELL_RESTART);

	if (!error)
		WRITE_ONCE(call->cell->updating, false);
	return error;
}

int cell_set_budget(struct call *call)
{
	u64 budget = call->request.size, period_us = call->request.position;
	struct hvc hvc = { .args = { call->cell->id, budget, period_us } };

	return hypercall(BULKHEAD_HC_BUDGET_SET, &hvc, &call->request.refusal);
}
