# SPDX-License-Identifier: BSD-2-Clause
"""Runs the root cell under the QEMU plugin that counts EL2's instructions."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bulkhead_ci.workspace import SOURCE

from .machines import OUTPUT, run_in_root
from .results import MeasurementError
from .size import text_section


@dataclass(frozen=True)
class Counted:
    output: str  # the script's
    longest: dict[str, int]  # of each hypercall that was made
    by_lap: list[int]  # all CPUs' instructions at EL2, for each run of the stopwatch


def hypercall_names() -> dict[int, str]:
    header = (SOURCE / "include/bulkhead/hypercall.h").read_text()
    return {int(n): name.lower() for name, n in re.findall(r"BULKHEAD_HC_(\w+) = (\d+)", header)}


def run_counted(
    name: str, system: str, script: str, gic: int, options: Sequence[str] = ()
) -> Counted:
    text = text_section()
    with tempfile.TemporaryDirectory(prefix="bulkhead-bench-") as scratch:
        file = Path(scratch, "counts")
        plugin = f"{OUTPUT}/el2.so,text={text.start:#x},size={len(text)},output={file}"
        options = [f"--qemu=-plugin '{plugin}'", *options]
        output = run_in_root(name, system, {"script": script}, gic, options)["script"]
        counts = file.read_text()

    calls = re.findall(r"hypercall (\d+) calls \d+ longest (\d+)", counts)
    if not calls:
        raise MeasurementError("the plugin saw no hypercall")
    names = hypercall_names()
    marks = list(map(int, re.findall(r"mark (\d+)", counts)))
    return Counted(
        output,
        {names[int(number)]: int(longest) for number, longest in calls},
        [end - start for start, end in zip(marks[::2], marks[1::2], strict=True)],
    )
