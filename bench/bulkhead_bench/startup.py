# SPDX-License-Identifier: BSD-2-Clause
"""How soon `bulkhead up` has a small critical cell running, alone and beside a Linux cell."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from bulkhead_ci import software, system
from bulkhead_ci.machine import Machine
from bulkhead_ci.workspace import capture

from .lifecycle import IMAGE
from .machines import STOPWATCH, run_in_root
from .results import KIB, MIB, VIRTUAL, Result, laps, summarise

# A round also pays for the state in which the last one left Linux's allocators. So the two cases
# share a boot, and each follows itself as often as the other. The first round only warms up.
ROUNDS = ["beside_linux", *["alone", "alone", "beside_linux", "beside_linux"] * 4]
CRITICAL_SIZE = 90 * KIB
NEIGHBOUR_SIZE = 60 * MIB

CRITICAL = """
[cells.critical]
cpus = [3]
memory = "16MiB"
image = "small"
critical = true
"""
# It comes first in the file, so that only the key can put it second.
NEIGHBOUR = """
[cells.neighbour]
cpus = [2]
memory = "128MiB"
image_store = "61MiB"
image = "kernel"
initrd = "ramdisk"
"""
# The pause lets Linux finish with the boot, or with the last round.
SCRIPT = f"""
ln -s . beside_linux
for case in {" ".join(ROUNDS)}; do
    sleep 0.2
    ./stopwatch up bulkhead up $case
    bulkhead cell wait critical
    bulkhead cell console critical
    bulkhead down
done
"""


def _make_images(folder: Path) -> None:
    """The initrd only makes up the size: the neighbour is stopped before it would look there."""
    shutil.copy(IMAGE, folder / "small")
    os.truncate(folder / "small", CRITICAL_SIZE)
    shutil.copy(software.kernel(software.DEFAULT_KERNEL).image, folder / "kernel")
    (folder / "ramdisk").write_bytes(bytes(NEIGHBOUR_SIZE - (folder / "kernel").stat().st_size))


def _build_alone(folder: Path, gic: int) -> None:
    """A whole system of its own, with the smaller reservation that it needs."""
    tree, file = folder / "board.dtb", folder / "alone.toml"
    capture(*Machine(gic).command("-machine", f"dumpdtb={tree}"))
    file.write_text(CRITICAL)
    system.build(file, tree, folder / "alone")


def measure(gic: int) -> list[Result]:
    """Gives both times, in ticks from the command's start, and the delay in percent."""
    with tempfile.TemporaryDirectory(prefix="bulkhead-bench-") as scratch:
        folder = Path(scratch)
        _make_images(folder)
        _build_alone(folder, gic)
        files = [STOPWATCH, *(folder / name for name in ("small", "kernel", "ramdisk", "alone"))]
        # `up` goes on to hash the other images, and the started cell must not wait out that turn.
        options = ["--short-turns", *(f"--add={file}" for file in files)]
        said = run_in_root("critical", NEIGHBOUR + CRITICAL, {"up": SCRIPT}, gic, options)["up"]

    entries = map(int, re.findall(r"bench entered at (\d+)", said))
    rounds = list(zip(ROUNDS, entries, laps(said, "up"), strict=True))[1:]

    def result(case: str) -> Result:
        ticks = [entry - lap.start for each, entry, lap in rounds if each == case]
        return summarise(f"critical.{case}", VIRTUAL, gic, ticks)

    alone, beside = result("alone"), result("beside_linux")
    delay = 100 * (float(beside.value) / float(alone.value) - 1)
    return [alone, beside, Result("critical.delay", VIRTUAL, gic, round(delay, 2))]
