# SPDX-License-Identifier: BSD-2-Clause
"""A cell that the hypervisor restarts leaves a core that gdb and `explain` open."""

import re
import struct

import pytest
from elftools.elf.elffile import ELFFile

import config.support
from harness import SOURCE, boot, built, exits_with
from qemu.assembly import assemble
from qemu.commands import ENABLE, FOR_EVER, PRELUDE, check_refused
from qemu.cores import PACKED, gdb, unpack

HANGS = """
memory = "2MiB"
watchdog = { timeout = "2s", startup = "2s" }
on_failure = "restart"
restart_limit = "unlimited"
"""
SYSTEM = f"""
[cells.pair]
cpus = [2, 3]
memory = "2MiB"
on_failure = "restart"
restart_limit = 3

[cells.private]
cpus = [1]
{HANGS}
"""
# The log's daemon would save the evidence, and so change which is kept.
HELPERS = """
export BULKHEAD_LOG=off
failed() { [ "$(cat $SYS/cells/$1/failures)" -ge "$2" ]; }
crash() {
    bulkhead cell run pair.cell "$@" >&2
    wait_for failed pair 4; wait_for state_is pair failed
}
core() { bulkhead cell dump "$1" --failure "$2" -o - | packed; }
"""
POSTMORTEM, BLAME = "inmates/tests/postmortem.elf", "inmates/tests/blame.elf"
CRASHES = {"store": ["store", "call store"], "overflow": ["overflow", "call overflow"]}
STEPS = {
    "enable": f"{ENABLE}; bulkhead cell create pair.cell",
    "none": "attempt cell dump pair --failure last; bulkhead cell destroy pair",
    "first": "crash postmortem.elf; core pair first",
    "count": "cat $SYS/cells/pair/evidence; bulkhead cell destroy pair",
    **{
        case: f"crash blame.elf -c {case}; core pair first; bulkhead cell destroy pair"
        for case in CRASHES
    },
    "running": f"""
        bulkhead cell run private.cell {FOR_EVER} >&2; wait_for failed private 1
        fails bulkhead cell dump private
    """,
    "watchdog": "core private first",
    "sealed": "wait_for bulkhead seal >&2; core private first",
}


@pytest.fixture(scope="module")
def run():
    add = [POSTMORTEM, BLAME]
    return boot(STEPS, system=SYSTEM, add=add, prelude=PRELUDE + PACKED + HELPERS)


def segments(core):
    """The memory of a core, by virtual address."""
    with core.open("rb") as file:
        return {each["p_vaddr"]: each.data() for each in ELFFile(file).iter_segments("PT_LOAD")}


def stack_pointer(core):
    with core.open("rb") as file:
        status = next(ELFFile(file).get_segment(0).iter_notes())["n_descdata"]
    return struct.unpack_from("<Q", status, 112 + 31 * 8)[0]


def guest_address(core, virtual):
    with core.open("rb") as file:
        for each in ELFFile(file).iter_segments("PT_LOAD"):
            if 0 <= virtual - each["p_vaddr"] < each["p_memsz"]:
                return each["p_paddr"] + virtual - each["p_vaddr"]
    raise AssertionError(f"{core} lacks {virtual:#x}")


def test_cell_that_has_not_failed_has_no_evidence(run):
    check_refused(run["none"], "it has not failed")


def test_gdb_finds_registers_and_every_cpus_backtrace_of_a_run_long_gone(run, tmp_path):
    core = unpack(run["first"].output, tmp_path / "core")
    said = gdb(built(POSTMORTEM), core, "p/x $x28", "bt", "thread 2", "bt")
    assert "SIGSEGV" in said and "$1 = 0x1234\n" in said
    assert re.search(r"write_duty \(duty=\S*42\).*\n.* step_motor .*\n.* control ", said)
    assert re.search(r"LWP 1\)\]\n(.*\n)*.*wait_for_ever .*\n.* main ", said)


def test_failures_between_the_first_and_the_last_are_counted(run):
    assert run["count"].output == "kept 2\nlost 2\n"
    assert "the evidence of 2 other failures is lost" in run["first"].stderr


@pytest.mark.parametrize("case", CRASHES)
def test_evidence_leads_from_the_emergency_stack_to_the_line_that_crashed(run, case, tmp_path):
    core = unpack(run[case].output, tmp_path / "core")
    lines = (SOURCE / "inmates/tests/debug/blame.c").read_text().splitlines()
    explained = config.support.run("explain", core, built(BLAME)).output
    for said in explained, gdb(built(BLAME), core, "bt"):
        named = [lines[int(number) - 1] for number in re.findall(r"blame\.c:(\d+)", said)]
        marks = [line.partition("/* ")[2].removesuffix(" */") for line in named]
        assert marks[:3] == [*CRASHES[case], "call crash"], said


def test_dump_of_a_cell_that_runs_again_points_to_its_evidence(run):
    assert "--failure last" in run["running"].stderr


def test_hang_has_a_backtrace_until_the_seal_and_then_only_its_place(run, tmp_path):
    program = built("inmates/timer.elf")
    before, after = (unpack(run[step].output, tmp_path / step) for step in ("watchdog", "sealed"))
    assert re.search(r"SIGALRM(.*\n)*.* main ", gdb(program, before, "bt"))
    assert (segments(after), stack_pointer(after)) == ({}, 0)
    assert "evidence_when_sealed = true" in run["sealed"].stderr
    whole, place = (config.support.run("explain", core, program).output for core in (before, after))
    assert place.splitlines()[:2] == whole.splitlines()[:2]


UNCACHED = """
    ldr x0, =0x40100000
    mov sp, x0
    ldr x1, =0x1122334455667788
    str x1, [sp]
    mov x2, #0x30000000
    str x1, [x2]
"""


@pytest.mark.slow
def test_stack_of_a_guest_without_caches_is_whole_and_a_key_keeps_it_after_the_seal(tmp_path):
    system = f"{SYSTEM}evidence_when_sealed = true\n"
    steps = {
        "uncached": f"{ENABLE}; crash uncached.elf; core pair last; bulkhead cell destroy pair",
        "sealed": f"""
            bulkhead cell run private.cell {FOR_EVER} >&2; wait_for bulkhead seal >&2
            wait_for failed private $(($(cat $SYS/cells/private/failures) + 2)); core private last
        """,
        "status": exits_with(1, "bulkhead status"),
    }
    options = {"files": {"uncached.elf": assemble(UNCACHED)}, "check_maintenance": True}
    run = boot(steps, system=system, prelude=PRELUDE + PACKED + HELPERS, gic=2, **options)
    stack = segments(unpack(run["uncached"].output, tmp_path / "uncached"))[0x40100000]
    assert stack[:8] == struct.pack("<Q", 0x1122334455667788)
    core = unpack(run["sealed"].output, tmp_path / "sealed")
    assert " main " in gdb(built("inmates/timer.elf"), core, "bt")
    assert re.search(r", sealed\n(.*\n)*Problem: private: it keeps failing", run["status"].stdout)


@pytest.mark.slow
def test_evidence_of_linux_has_its_stack_where_a_whole_dump_has_it(tmp_path):
    system = """
        [cache]
        colors = 16
        [cells.guest]
        cpus = [2]
        memory = "96MiB"
        colors = "0-7"
        watchdog = { timeout = "1s", startup = "5s" }
    """
    steps = {
        "evidence": f"""
            {ENABLE}; bulkhead cell linux guest.cell Image -c console=ttyAMA0 >&2
            wait_for state_is guest failed; core guest last
        """,
        "head": "bulkhead cell dump guest -o - | head -c 200000 | packed",
    }
    run = boot(steps, system=system, linux=True, prelude=PRELUDE + PACKED + HELPERS)
    evidence, head = (unpack(run[step].output, tmp_path / step) for step in steps)
    sp = stack_pointer(evidence)
    assert sp >> 63 and sp == stack_pointer(head)
    assert guest_address(evidence, sp) == guest_address(head, sp)
    words = struct.unpack("<512Q", segments(evidence)[sp & ~0xFFF])
    assert any(0 < word - sp < 0x4000 for word in words), "no frame record points up the stack"
