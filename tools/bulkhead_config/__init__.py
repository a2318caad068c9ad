# SPDX-License-Identifier: BSD-2-Clause
"""From a board's device tree and a system file to Bulkhead's descriptors.

`board` reads the facts of a machine and `spec` what the user asked for. `plan` gives every CPU,
page and interrupt an owner, or reports why it cannot, and `emit` writes the result down in the
format of `descriptor`.
"""
