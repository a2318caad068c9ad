/* SPDX-License-Identifier: BSD-2-Clause */
/* Pieces of JSON, on standard output. */
#ifndef BULKHEAD_TOOL_JSON_H
#define BULKHEAD_TOOL_JSON_H

/* An empty string is null. */
void json_string(const char *text);
/* "0,2-3" becomes [0,2,3]. */
void json_cpu_list(const char *list);

#endif
