# SPDX-License-Identifier: BSD-2-Clause
"""EL2's own instructions on virtio's paths, while the daemon serves a disk to an inmate."""

import re
from collections import Counter

from .plugin import hypercall_names, run_with_plugin
from .results import MODES, MeasurementError, Result

REQUEST_SIZES = (512, 4096, 65536)
EXIT_PHASES = ("status", "config", "notify")

SYSTEM = """
[cells.guest]
cpus = [3]
memory = "16MiB"
interrupts = "{mode}"
virtio = [{{ type = "block", path = "/tmp/disk.img" }}]
"""
# Management calls broadcast invalidations, so the root asks nothing until the guest has finished.
SCRIPT = """
truncate -s 1M /tmp/disk.img
BULKHEAD_LOG=off bulkhead enable system.cell
bulkhead cell run guest.cell bench-virtio.elf
sleep 4
bulkhead cell console guest
"""


def _counts_by_phase(report: str) -> list[Counter[str]]:
    """What was added between each phase's two marks: by hypercall, `exit` and `broadcast`."""
    names = {str(number): name for number, name in hypercall_names().items()}
    marks = [
        Counter({names.get(key, key): int(n) for key, n in re.findall(r"(\w+)=(\d+)", line)})
        for line in re.findall(r"^sums (.*)", report, re.MULTILINE)
    ]
    if not marks or not marks[0]["broadcast"]:
        raise MeasurementError("the plugin missed the invalidations that creating the cell takes")
    return [end - start for start, end in zip(marks[::2], marks[1::2], strict=True)]


def _figures(output: str, report: str) -> dict[str, int]:
    if "bench done" not in output:
        raise MeasurementError(f"the guest did not finish:\n{output}")
    phases = re.findall(r"bench phase (\w+) (\d+)", output)
    figures = {"broadcasts": 0}
    for (name, times), counts in zip(phases, _counts_by_phase(report), strict=True):
        paths = ["exit"] if name in EXIT_PHASES else ["virtio_take", "virtio_complete"]
        figures[name] = round(sum(counts[path] for path in paths) / int(times))
        figures["broadcasts"] += counts["broadcast"]
        if name == "notify":
            figures["wake"] = round((counts["event_take"] + counts["virtio_pending"]) / int(times))

    names = hypercall_names()
    calls = re.findall(r"hypercall (\d+) calls \d+ longest (\d+)", report)
    longest = (int(n) for number, n in calls if names[int(number)].startswith("virtio_"))
    return figures | {"longest_call": max(longest)}


def measure(gic: int) -> list[Result]:
    results = []
    for mode in MODES:
        said, report = run_with_plugin(
            "el2", f"virtio-{mode}", SYSTEM.format(mode=mode), {"run": SCRIPT}, gic, ()
        )
        figures = _figures(said["run"], report)
        results += [Result(f"virtio.{name}", mode, gic, n) for name, n in figures.items()]
    return results
