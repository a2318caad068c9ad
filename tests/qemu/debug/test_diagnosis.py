# SPDX-License-Identifier: BSD-2-Clause
"""`selftest`, `cell dump`, `stats --watch`, budgets, and the inmate library's watchdog."""

import json
import re
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

import config.support
from harness import SOURCE, boot, built
from qemu.commands import FOR_EVER, PRELUDE, check_refused
from qemu.cores import PACKED, gdb, unpack

SYSTEM = """
[cache]
size = "1MiB"
ways = 16

[cells.pair]
cpus = [2, 3]
memory = "2MiB"
colors = "0-3"

[cells.watched]
cpus = [1]
memory = "2MiB"
watchdog = { timeout = "60s", startup = "off" }
on_failure = "restart"
restart_limit = 2
bandwidth = { rate = "64GB/s", event = "cycles" }
"""
HELPERS = """
run_to_end() { bulkhead cell load "$@"; bulkhead cell start "$1"; bulkhead cell wait "$1" || true; }
measuring() { cell_said selftest ready 2>/dev/null && [ "$(cat $SYS/cells/selftest/starts)" = 1 ]; }
"""
# What `cell list` says, and the marks in blame.c of the lines that the list alone leads to.
REPORTS = "CPU 1 gave up with status 255, and reports"
CRASHES = {
    "store": (f"{REPORTS} a data abort at 0x8; syndrome 0x96", ["store", "call store"]),
    "jump": (f"{REPORTS} an instruction abort at 0x0; syndrome 0x86", ["jump"]),
    "measure": (f"{REPORTS} a data abort at 0x10;", ["measure"]),
    "twice": (f"{REPORTS} an undefined instruction; syndrome 0x2000000;", ["twice"]),
    "overflow": (f"{REPORTS} a stack overflow at 0x", ["overflow", "call overflow"]),
    "assert": ("CPU 1 gave up with status 254; pc", ["assert"]),
    "abort": ("CPU 1 gave up with status 254; pc", ["abort"]),
    "panic": ("CPU 1 gave up with status 254; pc", ["panic"]),
    "exit": ("CPU 1 gave up with status 7; pc", ["exit"]),
}
STEPS = {
    "doctor": "insmod bulkhead.ko; bulkhead doctor system.cell",
    "enable": "bulkhead enable system.cell; bulkhead cell create pair.cell",
    "never run": "attempt cell dump pair",
    "dump": """
        run_to_end pair postmortem.elf
        bulkhead cell dump pair >&2
        bulkhead cell dump pair -o - | cmp - pair.core
        packed <pair.core
    """,
    "full disk": """
        mkdir small; mount -t tmpfs -o size=16k none small; echo earlier >small/core
        attempt cell dump pair -o small/core
        [ "$(ls small) $(cat small/core)" = "core earlier" ]
    """,
    "planted": """
        mkdir -m 1777 public; echo precious >precious; echo 0 >/proc/sys/fs/protected_symlinks
        ln -s ../precious public/link; mkfifo public/pipe; chown -h 1000 public/*
        ln -s link public/ours
        for name in link pipe; do timeout 60 bulkhead cell dump pair -o public/$name 2>&1 || :; done
        bulkhead cell dump pair -o public/ours 2>&1 || :
        cat precious
        ln -s precious own; bulkhead cell dump pair -o own >&2
        [ -L own ]; bulkhead cell dump pair -o /proc/self/fd/1 | cmp - precious
    """,
    **{
        f"crash {case}": f"""
            run_to_end pair blame.elf -c {case} >&2
            bulkhead cell list pair --json; bulkhead cell dump pair -o - | packed
        """
        for case in CRASHES
    },
    "no watchdog": "run_to_end pair watchdog_calls.elf -c none; bulkhead cell console pair",
    "running": f"""
        bulkhead cell load pair {FOR_EVER}; bulkhead cell start pair
        attempt cell dump pair
    """,
    "watch": "bulkhead cell stats pair --json --interval 0.5 --count 2",
    "watch table": "bulkhead cell stats pair --watch -I 0.3 -n 1",
    "selftest": "unchanged bulkhead selftest --json --duration 0.2",
    "foreign CPU": "attempt selftest --cpu 3",
    "watchdog": """
        bulkhead cell create watched.cell
        run_to_end watched watchdog_calls.elf; bulkhead cell console watched
    """,
    "no CPU": "attempt selftest",
    "restarts": """
        run_to_end watched watchdog_calls.elf -c hang
        wait_for grep -qsx 3 $SYS/cells/watched/failures; wait_for state_is watched failed
        bulkhead cell console watched | grep -c 'about to hang'
        bulkhead cell list watched; bulkhead cell list watched --json
    """,
    "budget": """
        bulkhead cell bandwidth watched 128MB/s --json
        bulkhead cell bandwidth watched --period 2ms --json
        bulkhead cell bandwidth watched 5000 --json
        bulkhead cell stats watched --json
        bulkhead cell stats watched
    """,
    "budget too small": "attempt cell bandwidth watched 1",
    "no budget": "attempt cell bandwidth pair 1MB/s",
}
ENDINGS = {
    f"signal {number}": f"""
        before=$(snapshot)
        bulkhead selftest {system} --json --duration 1h &
        wait_for measuring || wait_for measuring
        kill -{number} $!
        wait $! || echo "status $?"
        [ "$before" = "$(snapshot)" ]
        {then}
    """
    for number, system, then in [(15, "system.cell", "bulkhead enable system.cell"), (9, "", "")]
}
INMATES = ["inmates/tests/postmortem.elf", "inmates/tests/watchdog_calls.elf"]
INMATES += ["inmates/tests/blame.elf"]


@pytest.fixture(scope="module", params=[3, pytest.param(2, marks=pytest.mark.slow)])
def run(request):
    return boot(
        STEPS, gic=request.param, system=SYSTEM, add=INMATES, prelude=PRELUDE + PACKED + HELPERS
    )


def test_doctor_counts_the_colors(run):
    words = r"ok +colors +16 colors, each with 64 KiB of the 1 MiB L2, which has 16 ways; .* 2"
    assert re.search(words, run["doctor"].output)


def test_gdb_finds_registers_backtraces_and_variables_in_a_dump(run, tmp_path):
    core = unpack(run["dump"].output, tmp_path / "core")
    said = gdb(built(INMATES[0]), core, "p motor", "p/x $x28", "bt", "thread 2", "bt")
    assert "SIGSEGV" in said
    assert re.search(r'\$1 = \{steps = 41, phase = \S+ "braking"\}\n\$2 = 0x1234\n', said)
    assert re.search(r"write_duty \(duty=\S*42\).*\n.* step_motor .*\n.* control ", said)
    assert re.search(r"LWP 1\)\]\n(.*\n)*.*wait_for_ever .*\n.* main ", said)


def test_dump_follows_its_callers_link_and_no_other_users(run):
    link, pipe, chain, content = run["planted"].output.splitlines()
    assert "symbolic link of user 1000" in link
    assert "named pipe of user 1000" in pipe
    assert "ours: link is a symbolic link of user 1000" in chain
    assert content == "precious"


def test_dump_has_the_fault_and_the_console_for_explain(run, tmp_path):
    core = unpack(run["dump"].output, tmp_path / "core")
    with core.open("rb") as file:
        notes = {n["n_type"]: n["n_descdata"] for n in ELFFile(file).get_segment(0).iter_notes()}
    assert notes[0x42480002].startswith(b"pair: CPU 1 wrote 4 bytes at 0x30000000")
    assert notes[0x42480003] == b"last words\r\n"
    command = [built("venv") / "bin/bulkhead-config", "explain", core, built(INMATES[0])]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.search(r"write_duty at \S*postmortem.c:\d+", said)


def blamed_marks(record):
    """The comments on the lines of blame.c that `explain` names, innermost first."""
    lines = (SOURCE / "inmates/tests/debug/blame.c").read_text().splitlines()
    said = config.support.run("explain", record, built(INMATES[2])).output
    named = [lines[int(number) - 1] for number in re.findall(r"blame\.c:(\d+)", said)]
    return [line.partition("/* ")[2].removesuffix(" */") for line in named]


@pytest.mark.parametrize("case", CRASHES)
def test_list_and_dump_lead_to_the_line_that_crashed_and_not_to_the_library(run, case, tmp_path):
    words, marks = CRASHES[case]
    listing, core = run[f"crash {case}"].output.split("\n", 1)
    assert json.loads(listing)["cells"][0]["fault"].startswith(f"pair: {words}")
    (tmp_path / "list").write_text(listing)
    unpack(core, tmp_path / "core")
    assert blamed_marks(tmp_path / "list") == marks
    assert blamed_marks(tmp_path / "core") == [*marks, "call crash"]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("never run", "has never run"),
        ("running", "only a stopped one"),
        ("full disk", "No space left"),
        ("foreign CPU", "CPU 3 is not Linux's to lend"),
        ("no CPU", "Linux has only one online"),
        ("budget too small", "1 events in each period is beyond the limit of 16"),
        ("no budget", "has no budget to change"),
    ],
)
def test_refusal_changes_nothing(run, step, cause):
    check_refused(run[step], cause)


def test_watch_shows_each_intervals_exits_as_rates(run):
    readings = [json.loads(line) for line in run["watch"].output.splitlines()]
    assert len(readings) == 2
    for reading in readings:
        (cell,) = reading["cells"]
        assert reading["seconds"] >= 0.5
        for reason, count in cell["exits"].items():
            assert cell["rates"][reason] == pytest.approx(count / reading["seconds"], abs=0.1)
    # The guest set up its GIC before the last interval.
    assert readings[1]["cells"][0]["exits"]["irq"] > 0 == readings[1]["cells"][0]["exits"]["psci"]
    assert re.search(r"pair +exits/s +CPU 2 +CPU 3\n", run["watch table"].output)
    assert "abort" not in run["watch table"].output


def check_latency(latency):
    bins = latency["histogram"]
    assert latency["samples"] == sum(each["samples"] for each in bins) > 0
    assert bins[0]["from"] <= latency["min"] <= bins[0]["to"]
    assert bins[-1]["from"] <= latency["max"] <= bins[-1]["to"]
    assert latency["min"] <= latency["mean"] <= latency["max"]


def test_selftest_passes_in_both_modes_beside_a_cell_and_leaves_all_as_it_was(run):
    line, status = run["selftest"].output.splitlines()
    result = json.loads(line)
    assert (status, result["ok"], result["cpu"]) == ("status 0", True, 1), result
    kinds = "memory devices hypercalls firmware CPUs interrupts registers power stopping"
    for mode in ("virtual", "direct"):
        texts = [check["text"] for check in result["checks"] if check["name"] == f"{mode} memory"]
        for target in ("Linux's", "hypervisor's", "of pair", "stage-2 tables", "read-only"):
            assert any(target in text for text in texts), target
        assert {f"{mode} {kind}" for kind in kinds.split()} <= {c["name"] for c in result["checks"]}
        for posture in ("busy", "idle"):
            check_latency(result["latency"][mode][posture])


@pytest.mark.slow
def test_interrupted_selftest_reports_so_far_and_leaves_nothing():
    run = boot({"load": "insmod bulkhead.ko", **ENDINGS}, prelude=PRELUDE + HELPERS)
    line, status = run["signal 15"].output.splitlines()
    result = json.loads(line)
    assert (status, result["ok"], result["latency"]["direct"]["busy"]) == (
        "status 143",
        False,
        None,
    )
    check_latency(result["latency"]["virtual"]["busy"])
    assert run["signal 9"].output == "status 137\n"


@pytest.mark.parametrize(
    ("step", "passed"),
    [("no watchdog", "a_missing_watchdog_is_reported"), ("watchdog", "it_can_be_set_and_stopped")],
)
def test_library_drives_the_watchdog_and_asks_after_the_root(run, step, passed):
    assert f"ok {passed}" in run[step].output
    assert "ok the_root_is_alive_and_unsealed" in run[step].output
    assert "FAIL" not in run[step].output


def test_list_counts_failures_and_the_console_outlives_restarts(run):
    count, *table, line = run["restarts"].output.splitlines()
    (cell,) = json.loads(line)["cells"]
    assert (count, cell["failures"], cell["restarts_left"]) == ("3", 3, 0)
    assert "watchdog" in cell["fault"] and cell["fault_record"]["kind"] == 10
    assert "watched: it has failed 3 times; restarts left: 0" in table


def test_budget_changes_by_rate_period_or_events(run):
    *lines, table = run["budget"].output.split("\n", 4)
    *budgets, stats = map(json.loads, lines)
    settings = [(budget["budget"], budget["period_us"]) for budget in budgets]
    assert settings == [(2097, 1000), (4194, 2000), (5000, 2000)]
    assert stats["cells"][0]["bandwidth"] == budgets[-1]
    assert re.search(r"5000 events in each 2000 us.*\nwatched: throttled in \d+ of [1-9]", table)
