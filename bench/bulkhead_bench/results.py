# SPDX-License-Identifier: BSD-2-Clause
"""What was measured, and how guests' reports become that."""

import json
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

BARE, VIRTUAL, DIRECT, XEN = "bare", "virtual", "direct", "xen"
KVM = "kvm_qemu"  # measured, unlike the "kvm" that is quoted
MODES = (VIRTUAL, DIRECT)
GICS = (3, 2)
# The cases of the interference benchmark.
CASES = SOLO, INTERFERENCE, COLORS, HYPERVISOR_COLORS = (
    "solo",
    "interference",
    "colors",
    "hypervisor_colors",
)
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

Value = float | str


class MeasurementError(Exception):
    """A run that gave no figure; the message says why."""


@dataclass(frozen=True)
class Result:
    figure: str  # "GROUP.NAME"
    system: str  # one of the constants above, or a quoted peer
    gic: int | None  # None where it does not matter
    value: Value  # the median, where there are several samples
    min: float | None = None
    p99: float | None = None
    max: float | None = None
    quoted: bool = False


def summarise(figure: str, system: str, gic: int, samples: Sequence[float]) -> Result:
    median = statistics.median_low(samples)
    return Result(figure, system, gic, median, min=min(samples), max=max(samples))


def find(results: Iterable[Result], figure: str, system: str, gic: int | None) -> Result | None:
    return next((r for r in results if (r.figure, r.system, r.gic) == (figure, system, gic)), None)


def merge(old: Iterable[Result], new: Sequence[Result]) -> list[Result]:
    """A group of figures that was measured anew, on a system and GIC, replaces the old one."""

    def measurement(result: Result) -> tuple[str, str, int | None]:
        return result.figure.split(".")[0], result.system, result.gic

    renewed = set(map(measurement, new))
    return [*(result for result in old if measurement(result) not in renewed), *new]


def parse_guest(output: str, group: str, system: str, gic: int) -> list[Result]:
    """Reads the report of the yardstick or of a benchmark inmate, which must be whole."""
    if not re.search(r"\b(bench|yardstick) done\s*$", output, re.MULTILINE):
        raise MeasurementError(f"the guest did not finish on {system}, GICv{gic}:\n{output}")
    lines = re.findall(
        r"\b(?:bench|yardstick) (\w+) min (\d+) median (\d+)(?: p99 (\d+))? max (\d+)", output
    )
    results = [
        Result(f"{group}.{name}", system, gic, int(median), int(least), p99, int(most))
        for name, least, median, p99_text, most in lines
        for p99 in [int(p99_text) if p99_text else None]
    ]
    if order := re.search(r"yardstick priority_order([ \d]*)", output):
        verdict = "right" if order[1].strip() == "6 5 4 3 2 1 0" else "wrong"
        results.append(Result(f"{group}.priority_order", system, gic, verdict))
    return results


def exits(output: str) -> int:
    """Adds up the exits in every line of `bulkhead cell stats --json`."""
    lines = re.findall(r'^\{"hypervisor".*', output, re.MULTILINE)
    if not lines:
        raise MeasurementError(f"no exits were shown:\n{output}")
    return sum(cell["total"] for line in lines for cell in json.loads(line)["cells"])


@dataclass(frozen=True)
class Lap:
    """One line of the stopwatch program."""

    start: int
    ticks: int
    instructions: int


def laps(output: str, label: str) -> list[Lap]:
    pattern = rf"stopwatch {re.escape(label)} start (\d+) ticks (\d+) instructions (\d+)"
    if found := [Lap(*map(int, fields)) for fields in re.findall(pattern, output)]:
        return found
    raise MeasurementError(f"nothing was timed as '{label}':\n{output}")
