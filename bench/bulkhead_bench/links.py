# SPDX-License-Identifier: BSD-2-Clause
"""A link between two cells: its doorbell, and moving data through it."""

from .machines import run_in_root
from .results import MODES, Result, exits, parse_guest

BUFFER_SIZES = tuple(4096 * 4**power for power in range(6))
WAYS = {"polled": "Polled", "rung": "By doorbell"}

SYSTEM = """
[cells.sender]
cpus = [2]
memory = "20MiB"
interrupts = "{mode}"

[cells.receiver]
cpus = [3]
memory = "20MiB"
interrupts = "{mode}"

[links.bench]
peers = ["sender", "receiver"]
size = "9MiB"
"""
# Both are made ready first, since a guest that waits for its peer is slow to emulate.
RUN_BOTH = """
for cell in sender receiver; do
    bulkhead cell create $cell.cell
    bulkhead cell load $cell bench-link.elf -c '{arguments}'
done
for cell in sender receiver; do bulkhead cell start $cell; done
for cell in sender receiver; do bulkhead cell wait $cell || true; done
for cell in receiver sender; do
    bulkhead cell console $cell
    bulkhead cell stats $cell --json
    bulkhead cell destroy $cell
done
"""


def run_pair(name: str, mode: str, gic: int, runs: dict[str, str]) -> dict[str, str]:
    """Runs the link's inmate in two fresh cells for each of `runs`, which gives its arguments."""
    steps = {run: RUN_BOTH.format(arguments=arguments) for run, arguments in runs.items()}
    steps = {"enable": "BULKHEAD_LOG=off bulkhead enable system.cell", **steps}
    return run_in_root(f"{name}-{mode}", SYSTEM.format(mode=mode), steps, gic)


def measure(gic: int) -> list[Result]:
    results = []
    for mode in MODES:
        said = run_pair("links", mode, gic, {"figures": "", "still": "moves=0", "move": "moves=1"})
        for run in ("still", "move"):
            parse_guest(said[run], "links", mode, gic)
        results.append(Result("links.exits", mode, gic, exits(said["move"]) - exits(said["still"])))

        taken = {r.figure: r for r in parse_guest(said["figures"], "links", mode, gic)}
        results.append(taken["links.doorbell"])
        # A transfer is long enough for the root to get a turn, so the least of its samples counts.
        least = {figure: result.min or 0 for figure, result in taken.items()}
        for size in BUFFER_SIZES:
            copies = least[f"links.copies_{size}"]
            results.append(Result(f"transfers.copies_{size}", mode, gic, copies))
            for way in WAYS:
                percent = 100 * (least[f"links.{way}_{size}"] / copies - 1)
                results.append(Result(f"transfers.{way}_{size}", mode, gic, round(percent, 2)))
    return results
