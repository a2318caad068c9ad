# SPDX-License-Identifier: BSD-2-Clause
"""What being the root cell costs Linux, on fixed amounts of stress-ng's work."""

import re
import statistics

from .machines import STOPWATCH
from .plugin import run_counted
from .results import BARE, VIRTUAL, Result, laps, summarise

# The rounds, and stress-ng's arguments. What varies more from run to run gets more rounds.
WORKLOADS = {
    "compute": (3, "--cpu 4 --cpu-method int64 --cpu-ops 300"),
    "memory": (
        7,
        "--vm 4 --vm-bytes 32M --vm-method write64 --vm-madvise nohugepage --vm-ops 8",
    ),
    "scheduler": (7, "--switch 4 --switch-method pipe --switch-ops 12000"),
    "wakeups": (3, "--switch 1 --switch-method pipe --switch-ops 5000"),
}
SYSTEM = '[cells.unused]\ncpus = [3]\nmemory = "16MiB"\n'


def _script() -> str:
    """One boot takes turns without and with the hypervisor, so both have the same kernel state."""
    lines = ["stress-ng --quiet --cpu 4 --cpu-method int64 --cpu-ops 4"]
    for name, (rounds, arguments) in WORKLOADS.items():
        work = f"stress-ng --quiet --seed 1 {arguments}"
        lines += rounds * [
            f"./stopwatch {name}-{BARE} {work}",
            "bulkhead enable system.cell; sleep 0.2",  # the log's daemon starts meanwhile
            f"./stopwatch {name}-{VIRTUAL} {work}",
            "bulkhead disable",
        ]
    return "\n".join(lines)


def measure(gic: int) -> list[Result]:
    options = ["--program=stress-ng", f"--add={STOPWATCH}", "--append=norandmaps"]
    run = run_counted("overhead", SYSTEM, _script(), gic, options)
    labels = re.findall(r"stopwatch (\S+) start", run.output)

    results = []
    for name in WORKLOADS:
        bare, rooted = (
            [lap.instructions for lap in laps(run.output, f"{name}-{system}")]
            for system in (BARE, VIRTUAL)
        )
        in_el2 = [
            count
            for label, count in zip(labels, run.by_lap, strict=True)
            if label == f"{name}-{VIRTUAL}"
        ]
        base = statistics.median(bare)
        percents = {
            "overhead": [total / base - 1 for total in rooted],
            "el2": [own / (total - own) for own, total in zip(in_el2, rooted, strict=True)],
        }
        results += [
            summarise(f"root.{name}", BARE, gic, bare),
            summarise(f"root.{name}", VIRTUAL, gic, rooted),
            *(
                summarise(f"root.{name}_{kind}", VIRTUAL, gic, [round(100 * x, 4) for x in parts])
                for kind, parts in percents.items()
            ),
        ]
    return results
