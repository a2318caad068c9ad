# SPDX-License-Identifier: BSD-2-Clause
"""What being the root cell costs Linux, on fixed amounts of stress-ng's work."""

import statistics

from .machines import STOPWATCH, run_in_root
from .results import BARE, VIRTUAL, Result, laps, summarise

ROUNDS = 5
WORKLOADS = {
    "compute": "--cpu 4 --cpu-method int64 --cpu-ops 400",
    "memory": "--vm 4 --vm-bytes 32M --vm-method write64 --vm-madvise nohugepage --vm-ops 8",
    "scheduler": "--switch 4 --switch-method pipe --switch-ops 20000",
}
SYSTEM = '[cells.unused]\ncpus = [3]\nmemory = "16MiB"\n'


def _run_each(system: str) -> str:
    return "".join(
        f"./stopwatch {name}-{system} stress-ng --quiet --seed 1 {arguments}\n"
        for name, arguments in WORKLOADS.items()
    )


def measure(gic: int) -> list[Result]:
    """One boot takes turns without and with the hypervisor, so both have the same kernel state."""
    rounds = f"""
        for round in $(seq {ROUNDS}); do
            {_run_each(BARE)}
            bulkhead enable system.cell
            {_run_each(VIRTUAL)}
            bulkhead cell stats root
            bulkhead disable
        done
    """
    steps = {"warm up": _run_each("cold"), "rounds": rounds}
    options = ["--program=stress-ng", f"--add={STOPWATCH}", "--append=norandmaps"]
    output = run_in_root("overhead", SYSTEM, steps, gic, options)["rounds"]

    results = []
    for name in WORKLOADS:
        counts = {
            system: [lap.instructions for lap in laps(output, f"{name}-{system}")]
            for system in (BARE, VIRTUAL)
        }
        base = statistics.median_low(counts[BARE])
        results += [summarise(f"work.{name}", system, gic, counts[system]) for system in counts]
        percents = [round(100 * (count / base - 1), 3) for count in counts[VIRTUAL]]
        results.append(summarise(f"overhead.{name}", VIRTUAL, gic, percents))
    return results
