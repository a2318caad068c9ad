# SPDX-License-Identifier: BSD-2-Clause
"""The benchmark inmates, on bare metal and in a cell of each delivery mode."""

from bulkhead_ci.workspace import BUILD

from .machines import run_bare, run_in_root
from .results import BARE, MODES, Result, exits, parse_guest

FIRST_SPARE_SPI = 224
ARGUMENTS = f"spi={FIRST_SPARE_SPI}"
TICKS = 100_000
ROUNDS = 20_000_000

CELL = """
[cells.guest]
cpus = "2-3"
memory = "16MiB"
interrupts = "{mode}"
irqs = ["{first}-{last}"]
devices = ["/pl031@9010000"]
"""
ENABLE = """
echo 9010000.pl031 >/sys/bus/amba/drivers/rtc-pl031/unbind
BULKHEAD_LOG=off bulkhead enable system.cell
"""


def run_in_cell(
    name: str, mode: str, gic: int, guests: dict[str, str], *options: str, more: str = ""
) -> dict[str, str]:
    """Runs each of `guests`, an image and its arguments, in a fresh cell with two CPUs.

    `more` continues the system file, from within that cell's table.
    """
    system = CELL.format(mode=mode, first=FIRST_SPARE_SPI, last=FIRST_SPARE_SPI + 15) + more
    steps = {step: f"run_cell guest {guest}" for step, guest in guests.items()}
    return run_in_root(f"{name}-{mode}", system, {"enable": ENABLE, **steps}, gic, options)


def measure(gic: int) -> list[Result]:
    programs = ("interrupts", "traps")
    guests = {name: f"bench-{name}.elf '{ARGUMENTS}'" for name in programs} | {
        "nothing": "bench-busy.elf",
        "computing": f"bench-busy.elf rounds={ROUNDS}",
        "timer": f"bench-busy.elf ticks={TICKS}",
    }
    results = []
    for name in programs:
        output = run_bare(BUILD / f"inmates/bench-{name}.bin", gic, ARGUMENTS)
        results += parse_guest(output, name, BARE, gic)
    for mode in MODES:
        said = run_in_cell("cells", mode, gic, guests)
        for name in programs:
            results += parse_guest(said[name], name, mode, gic)
        for work in ("computing", "timer"):
            extra = exits(said[work]) - exits(said["nothing"])
            results.append(Result(f"exits.{work}", mode, gic, extra))
    return results
