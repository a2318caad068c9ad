// SPDX-License-Identifier: BSD-2-Clause
#include "reconcile/ending.h"

#include "logs/logs.h"
#include "system/cells.h"
#include "system/hypervisor.h"

bool ensure_stopped(const char *name, uint32_t flags, struct error *error)
{
	enum bulkhead_cell_state state;

	return cell_control(BULKHEAD_IOCTL_CELL_SHUTDOWN, name, flags, error) ||
	       !cell_read_state(name, &state) || cell_state_is_stopped(state);
}

bool ensure_destroyed(const char *name, uint32_t flags, struct error *error)
{
	logs_save_cores(name);
	return cell_control(BULKHEAD_IOCTL_CELL_DESTROY, name, flags, error) || !cell_exists(name);
}

bool ensure_disabled(struct error *error)
{
	if (driver_enabled() && !system_disable(error) && driver_enabled())
		return false;
	logs_stop();
	return true;
}
