/* SPDX-License-Identifier: BSD-2-Clause */
/* Which files a cell's daemon was given as its disks. Their paths may lead elsewhere since. */
#pragma once

#include "backends/list.h"

/* `images` has the open file of each device. */
bool served_images_record(const struct backends *backends, const int *images, struct error *error);
void served_images_forget(const char *cell);

/* Fails if a path no longer leads to the file that is served. It needs no privilege. */
bool served_images_are_in_place(const char *cell, struct error *why);
