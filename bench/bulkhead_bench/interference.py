# SPDX-License-Identifier: BSD-2-Clause
"""A victim beside an aggressor, or beside Linux, in the cache model."""

import re
from dataclasses import dataclass

from .cache import CACHE_SIZE, GEOMETRY, Window, el2, guest, run_modelled
from .machines import STOPWATCH
from .results import (
    COLORS,
    HYPERVISOR_COLORS,
    INTERFERENCE,
    SOLO,
    VIRTUAL,
    MeasurementError,
    Result,
    parse_guest,
)

SAMPLES = 20
# The aggressor gets through its buffer about four times in that time.
PERIOD_US = 200
WORKING_SETS = tuple(CACHE_SIZE >> shift for shift in range(5, -1, -1))
INTERRUPTS = ("timer", "sgi")
# The victim's colors hold 384 KiB.
FITTING_SET = CACHE_SIZE // 4

# Cells get their IDs in the order in which they are created.
ROOT, VICTIM, AGGRESSOR = 0, 1, 2
COLORS_OF = {"hypervisor": range(2), "victim": range(2, 8), "neighbour": range(8, 16)}

START = """
BULKHEAD_LOG=off bulkhead enable system.cell
bulkhead cell create victim.cell
"""
THRASH = """
bulkhead cell run aggressor.cell bench-aggressor.elf
until bulkhead cell console aggressor | grep -q thrashing; do :; done
"""
SUFFER = """
bulkhead cell load victim bench-victim.elf -c 'samples={samples} period={period} {arguments}'
bulkhead cell start victim
"""
# The console also has the victim's earlier runs.
REPORT = """
bulkhead cell wait victim
bulkhead cell console victim | tac | sed '/samples each/q' | tac
"""
STRESS = (
    "stress-ng --quiet --seed 1 --vm 2 --vm-bytes 16M --vm-method write64 --vm-keep --vm-ops 16"
)


def _colors(party: str, wanted: bool) -> str:
    return f"colors = {list(COLORS_OF[party])}\n" if wanted else ""


def _cell(name: str, cpu: int, colors: str) -> str:
    return f'[cells.{name}]\ncpus = [{cpu}]\nmemory = "4MiB"\n{colors}'


def _system(case: str) -> str:
    colored = case in (COLORS, HYPERVISOR_COLORS)
    return (
        f"{GEOMETRY}[hypervisor]\n{_colors('hypervisor', case == HYPERVISOR_COLORS)}"
        + _cell("victim", 3, _colors("victim", colored))
        + _cell("aggressor", 2, _colors("neighbour", colored))
    )


def run_cases(cases: tuple[str, ...], arguments: str = "") -> dict[str, dict[str, Window]]:
    """Boots once. Returns for each case the window of each figure that the victim took.

    Only SOLO can share a boot, with the case that follows it.
    """
    suffer = SUFFER.format(samples=SAMPLES, period=PERIOD_US, arguments=arguments) + REPORT
    steps = {"start": START} | {case: ("" if case == SOLO else THRASH) + suffer for case in cases}
    said, found = run_modelled(f"interference-{cases[-1]}", _system(cases[-1]), steps)
    taken = [
        (case, result.figure.split(".")[1])
        for case in cases
        for result in parse_guest(said[case], "model", case, 3)
    ]
    # Each figure has three marks, of which the last two enclose its samples.
    if len(found) != 3 * len(taken):
        raise MeasurementError(f"the plugin saw {len(found)} marks for {len(taken)} figures")
    by_case: dict[str, dict[str, Window]] = {case: {} for case in cases}
    for (case, name), window in zip(taken, found[2::3], strict=True):
        by_case[case][name] = window
    return by_case


def measure() -> list[Result]:
    results = []
    by_case = (
        run_cases((SOLO, INTERFERENCE)) | run_cases((COLORS,)) | run_cases((HYPERVISOR_COLORS,))
    )
    for case, taken in by_case.items():
        counts = {name: window.misses(guest(VICTIM)) for name, window in taken.items()}
        counts |= {f"{name}_el2": taken[name].misses(el2(VICTIM)) for name in INTERRUPTS}
        results += [Result(f"model.{n}", case, None, c / SAMPLES) for n, c in counts.items()]
        for name, party in ("victim", guest(VICTIM)), ("hypervisor", el2(VICTIM)):
            lost = sum(window.evictions(guest(AGGRESSOR), party) for window in taken.values())
            results.append(Result(f"model.evicted_{name}", case, None, lost))
    return results


@dataclass(frozen=True)
class Stressed:
    evicted: int  # of the victim's lines, by Linux
    withheld_percent: float  # of its pages of other colors


def run_stressed(root_colored: bool) -> Stressed:
    """The victim and the hypervisor have their colors, and stress-ng runs in the root."""
    system = (
        f"{GEOMETRY}[hypervisor]\n{_colors('hypervisor', True)}"
        f"[root]\n{_colors('neighbour', root_colored)}"
    ) + _cell("victim", 3, _colors("victim", True))
    script = f"""
        {START}
        {SUFFER.format(samples=1, period=1000, arguments=f"stay={FITTING_SET // 1024}")}
        until bulkhead cell console victim | grep -q staying; do sleep 0.05; done
        ./stopwatch warm sleep 0.01
        ./stopwatch stress {STRESS}
        cat /sys/kernel/bulkhead/root_coloring
    """
    # A colored root needs that argument, and the other gets it to do the same work.
    options = ["--program=stress-ng", f"--add={STOPWATCH}", "--append=transparent_hugepage=never"]
    said, found = run_modelled(f"stressed-{root_colored}".lower(), system, {"all": script}, options)
    if not found or not found[-1].accesses(guest(VICTIM)):
        raise MeasurementError(f"the victim did not run beside stress-ng:\n{said['all']}")
    pages = {key: int(n) for key, n in re.findall(r"^(pages|withheld) (\d+)", said["all"], re.M)}
    return Stressed(
        found[-1].evictions(guest(ROOT), guest(VICTIM)),
        100 * pages["withheld"] / pages["pages"] if root_colored else 0,
    )


def measure_root() -> list[Result]:
    before, after = run_stressed(False), run_stressed(True)
    figures = {
        "evicted_uncolored": before.evicted,
        "evicted_colored": after.evicted,
        "evicted_share": round(100 * after.evicted / max(before.evicted, 1), 2),
        "not_withheld": round(100 - after.withheld_percent, 2),
    }
    return [Result(f"stressed.{name}", VIRTUAL, None, value) for name, value in figures.items()]
