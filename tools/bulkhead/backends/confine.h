/* SPDX-License-Identifier: BSD-2-Clause */
/* Leaving a process nothing but its open files, so that a cell that takes it over gains no more. */
#pragma once

#include "base/error.h"

/*
 * Closes all other files, and gives this process an empty root, a user with no rights and a filter
 * of system calls. It must have one thread.
 */
bool confine(const int *files, size_t count, struct error *error);
