/* SPDX-License-Identifier: BSD-2-Clause */
/* The messages of the control example. Speeds are in thousandths of a revolution per minute. */
#ifndef CONTROL_H
#define CONTROL_H

#include <stdint.h>

#define CONTROL_LINK "control"

/* To the cell. */
struct control_command {
	int32_t set_point;
};

/* From the cell, ten times a second. */
struct control_telemetry {
	uint32_t period; /* how many the loop has run */
	int32_t set_point;
	int32_t speed;
	int32_t drive; /* in thousandths of full power */
	uint32_t worst_latency_ns; /* since the last message */
};

#endif
