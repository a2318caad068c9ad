# SPDX-License-Identifier: BSD-2-Clause
"""From a board's device tree and a system file to Bulkhead's descriptors.

    descriptor/   the binary format
    base/         ranges, colors, errors, text and files
    board/        the facts of a machine, from its device tree and the table of chips
    image/        guest images
    spec/         what the system file asks for
    plan/         who gets each CPU, page, interrupt and stream
    emit/         the plan as descriptors and device trees
    compiler.py   the steps from a system file to a checked plan
    report/       `show`, `devices` and `init`
    explain/      `explain`
    jailhouse/    `import`
    keeping.py    the earlier build whose placement `build` keeps
    cli.py        the command line

Each uses only those above it. `link` stands apart: it is the module with which Python programs on
the board exchange messages with cells.
"""
