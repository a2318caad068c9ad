# SPDX-License-Identifier: BSD-2-Clause
"""What a cell costs a PREEMPT_RT Linux, beside the same kernel, tree and files on QEMU alone."""

import re
import shlex
import shutil
import statistics
import tempfile
from pathlib import Path

from bulkhead_ci import software, system
from bulkhead_ci.initramfs import WORK, Initramfs
from bulkhead_ci.machine import Machine
from bulkhead_ci.workspace import BUILD, capture

from .machines import OUTPUT, STOPWATCH, run_alone, run_in_root
from .results import BARE, MODES, VIRTUAL, MeasurementError, Result

KERNEL = "6.12-rt"
ENTRY = 0x4020_0000  # where both QEMU and `cell linux` start an Image
MEMORY = "256M"
ARGUMENTS = "console=ttyAMA0 quiet cryptomgr.notests nokaslr norandmaps script=measure"
WAKEUPS = 2000
HISTOGRAM_NANOSECONDS = 100_000

# The stopwatch's first mark ends the boot.
SCRIPT = f"""
./stopwatch booted true >/dev/null
cyclictest --quiet --nsecs --mlockall --priority=90 --affinity=1 --interval=1000 \\
    --loops={WAKEUPS} --histogram={HISTOGRAM_NANOSECONDS} >histogram
grep -v ' 000000$' histogram | sed 's/^/cyclictest /'
echo bench done
"""
# Until its generator is seeded, Linux takes a slow path in every system call. That would
# lengthen the bare figure, and so shrink the cell's share of it.
SEED = f"/ {{ chosen {{ rng-seed = [{bytes(range(32)).hex()}]; }}; }};\n"
CELL = """
[cells.{mode}]
cpus = [{first}, {second}]
memory = "{memory}"
interrupts = "{mode}"
fragment = "{fragment}"
"""
CPUS = 1 + 2 * len(MODES)


def _write_files(folder: Path) -> str:
    """Makes Image and initrd, and returns the system file."""
    files = Initramfs().with_init("cell-init")
    files.copy(software.arm64_program("rt-tests"), "")
    files.copy(STOPWATCH, f"{WORK}/stopwatch")
    files.write(f"{WORK}/measure", SCRIPT.encode())
    files.save(folder / "initrd")
    shutil.copyfile(software.kernel(KERNEL).image, folder / "Image")
    fragment = folder / "seed.dtsi"
    fragment.write_text(SEED)
    return "".join(
        CELL.format(mode=mode, first=2 * n + 1, second=2 * n + 2, memory=MEMORY, fragment=fragment)
        for n, mode in enumerate(MODES)
    )


def _cell_tree(folder: Path, system_text: str, gic: int) -> Path:
    """With virt's own tree, the bare kernel would spend its boot on devices that no cell has."""
    board, tree = folder / "board.dtb", folder / "cell.dtb"
    capture(*Machine(gic, smp=CPUS).command("-machine", f"dumpdtb={board}"))
    (folder / "system.toml").write_text(system_text)
    system.build(folder / "system.toml", board, folder / "out")
    capture(
        BUILD / "venv/bin/bulkhead-config", "show", folder / f"out/{VIRTUAL}.cell", "--dtb", tree
    )
    return tree


def _plugin(counts: Path) -> list[str]:
    return ["-plugin", f"{OUTPUT}/boot.so,entry={ENTRY:#x},output={counts}"]


def latencies(output: str) -> list[int]:
    """Every wake-up in cyclictest's histogram, sorted; one beyond it counts as the longest."""
    rows = re.findall(r"^cyclictest (\d+) (\d+)", output, re.MULTILINE)
    samples = [int(latency) for latency, count in rows for _ in range(int(count))]
    beyond = re.search(r"Histogram Overflows: (\d+)", output)
    longest = re.search(r"Max Latencies: (\d+)", output)
    if not beyond or not longest or len(samples) + int(beyond[1]) != WAKEUPS:
        raise MeasurementError(f"cyclictest did not report {WAKEUPS} wake-ups:\n{output[-4000:]}")
    return samples + [int(longest[1])] * int(beyond[1])


def _boots(counts: Path, expected: int) -> list[int]:
    boots = [int(count) for count in re.findall(r"boot (\d+)", counts.read_text())]
    if len(boots) != expected:
        raise MeasurementError(f"the plugin saw {len(boots)} boots, and not {expected}")
    return boots


def _run(folder: Path, gic: int) -> tuple[dict[str, str], dict[str, int]]:
    """Returns each system's console, and the instructions of its boot."""
    system_text = _write_files(folder)
    image, initrd, counts = folder / "Image", folder / "initrd", folder / "counts"

    machine = Machine(gic, smp=2, icount=True, el2=False, memory=MEMORY)
    tree = _cell_tree(folder, system_text, gic)
    boot = ["-kernel", str(image), "-initrd", str(initrd), "-dtb", str(tree), "-append", ARGUMENTS]
    said = {BARE: run_alone("guests-bare", machine, *boot, *_plugin(counts))}
    boots = _boots(counts, 1)

    steps = {"enable": "BULKHEAD_LOG=off bulkhead enable system.cell"} | {
        mode: f"""
            bulkhead cell linux {mode}.cell Image -i initrd -c '{ARGUMENTS}'
            bulkhead cell wait {mode}
            bulkhead cell console {mode}
        """
        for mode in MODES
    }
    options = [f"--smp={CPUS}", f"--add={image}", f"--add={initrd}"]
    options.append(f"--qemu={shlex.join(_plugin(counts))}")
    said |= run_in_root("guests", system_text, steps, gic, options)
    boots += _boots(counts, len(MODES))
    return said, dict(zip((BARE, *MODES), boots, strict=True))


def measure(gic: int) -> list[Result]:
    with tempfile.TemporaryDirectory(prefix="bulkhead-bench-") as scratch:
        said, boots = _run(Path(scratch), gic)

    results, medians = [], {}
    for name, instructions in boots.items():
        samples = latencies(said[name])
        medians[name] = statistics.median_low(samples)
        spread = samples[0], samples[len(samples) * 99 // 100], samples[-1]
        results.append(Result("guests.cyclictest", name, gic, medians[name], *spread))
        results.append(Result("guests.boot", name, gic, instructions))
    for figure, values in ("cyclictest", medians), ("boot", boots):
        for mode in MODES:
            percent = round(100 * (values[mode] / values[BARE] - 1), 2)
            results.append(Result(f"guests.{figure}_overhead", mode, gic, percent))
    return results
