# SPDX-License-Identifier: BSD-2-Clause
"""`up`, `up --check`, `down` and `seal`."""

import json
import re

import pytest

from harness import boot
from qemu.commands import PRELUDE, board_tree, check_refused, descriptors

SYSTEM = """
[seal]
allow = ["power_off"]
withdraw = ["/pl061@9030000"]

[cells.other]
cpus = [1]
memory = "2MiB"
image = "graceful.elf"

[cells.spare]
cpus = [2]
memory = "2MiB"

[cells.motor]
cpus = [3]
memory = "2MiB"
image = "graceful.elf"
bootargs = "lock refuse=1"
critical = true
"""
# The same CPU as a cell that runs, in a reservation that Linux is using.
LARGER = 'reservation.method = "mem"\n[cells.vision]\ncpus = [3]\nmemory = "512MiB"\n'
HELPERS = """
copy_set() { rm -rf "$1"; mkdir "$1"; cp *.cell *.image manifest.txt bulkhead.ko "$1"; }
"""
STEPS = {
    "down with nothing up": "bulkhead down",
    "too new": """
        copy_set bare; rm bare/bulkhead.ko
        echo 99.1.0-arm64 >/tmp/release; mount --bind /tmp/release /proc/sys/kernel/osrelease
        attempt up bare
        umount /proc/sys/kernel/osrelease
    """,
    "bad image": """
        copy_set bad; echo '#!/bin/sh' >bad/other.image
        attempt up bad
    """,
    # The neighbour's image never comes.
    "interrupted": """
        copy_set slow; rm slow/other.image; mkfifo slow/other.image
        before=$(snapshot)
        bulkhead up slow &
        wait_for cell_said motor listening 2>/dev/null
        ls $SYS/cells
        wait_for grep -qs 'wait_for_partner\\|pipe_\\|fifo' /proc/$!/wchan
        kill $!
        wait $! || echo "status $?"
        [ "$before" = "$(snapshot)" ]
    """,
    "up": "bulkhead up . >&2; wait_for cell_said other listening; bulkhead cell list --json",
    "again": "unchanged bulkhead up .",
    "another system": "attempt up larger",
    "check": "unchanged bulkhead up --check . --json",
    "check larger": "unchanged bulkhead up --check larger",
    "check bad": "unchanged bulkhead up --check bad --json",
    "check another board": "unchanged bulkhead up --check foreign --json",
    "down refused": "attempt down",
    "down": "bulkhead down; cat $SYS/enabled $CPUS/online",
    "missing cell": """
        bulkhead enable system.cell; bulkhead cell run other.cell
        bulkhead up . >&2; cat $SYS/cells/motor/starts $SYS/cells/other/starts
    """,
    "locked out": """
        wait_for grep -qsx locked $SYS/cells/motor/mailbox
        bulkhead cell destroy --force spare
        attempt up .
    """,
    "forced": "bulkhead up . --force >&2; cat $SYS/cells/spare/state",
    "seal check": "unchanged bulkhead seal --check --json; cat $SYS/sealed",
    "seal": "bulkhead up . --seal; bulkhead cell list",
    "sealed down": "attempt down --force",
    "sealed dump": "attempt cell dump spare",
    "sealed selftest": "attempt selftest",
    "sealed destroy": "attempt cell destroy --force other",
    "sealed check": "bulkhead up --check . --json",
}


@pytest.fixture(scope="module")
def run():
    larger = descriptors(LARGER, board_tree())
    files = {f"larger/{name}.cell": each.encode() for name, each in larger.items()}
    larger["system"].records[3].mpidr = 0x103
    files["foreign/system.cell"] = larger["system"].encode()
    add = ["inmates/tests/graceful.elf"]
    return boot(STEPS, system=SYSTEM, add=add, files=files, prelude=PRELUDE + HELPERS)


def report(step):
    line, status = step.output.splitlines()[:2]
    return json.loads(line), status


def failures(result):
    return {c["name"]: c["text"] for c in result["checks"] if c["result"] == "fail"}


def test_down_succeeds_when_nothing_is_up(run):
    assert run["down with nothing up"].output == ""


def test_kernel_that_is_too_new_for_a_module_is_named_as_the_cause(run):
    assert run["too new"].output == "status 1\n"
    assert re.search(r"no module for Linux 99\.1, which is too new: .* \d", run["too new"].stderr)


def test_failure_undoes_the_cells_the_hypervisor_and_the_module(run):
    check_refused(run["bad image"], "bad/other.image: a cell cannot run this")


def test_critical_cell_runs_before_a_neighbours_image_is_read_and_a_signal_undoes_it(run):
    assert run["interrupted"].output.split() == ["motor", "root", "status", "143"]
    assert "bulkhead: interrupted" in run["interrupted"].stderr


def test_up_loads_the_module_and_starts_the_critical_cell_first(run):
    cells = json.loads(run["up"].output)["cells"]
    states = [(cell["name"], cell["state"]) for cell in cells[1:]]
    assert states == [("motor", "running"), ("other", "running"), ("spare", "shut-down")]
    assert "spare: it has no image" in run["up"].stderr


def test_up_adds_only_the_cells_that_are_missing(run):
    assert run["again"].output.count("exists already") == 3
    assert "spare: it exists already, and is left as it is: shut-down" in run["again"].output
    assert run["again"].output.endswith("status 0\n")
    assert run["missing cell"].output.split() == ["1", "1"]


def test_up_heeds_an_earlier_cells_lock_unless_it_is_forced(run):
    check_refused(run["locked out"], "motor has locked the set of cells")
    assert run["forced"].output == "shut-down\n"


def test_up_leaves_another_system_alone(run):
    check_refused(run["another system"], "differs? from the enabled system's.*bulkhead down")


def test_check_passes_the_set_that_is_running(run):
    result, status = report(run["check"])
    assert (status, result["ok"], result["reboot"]) == ("status 0", True, False)


def test_check_says_which_boot_arguments_a_larger_set_needs(run):
    assert re.search(
        r"reboot, with other boot arguments: .*mem=\d+M\nstatus 0\n$", run["check larger"].output
    )


def test_check_finds_a_bad_image_and_another_board(run):
    result, status = report(run["check bad"])
    assert (status, list(failures(result))) == ("status 1", ["other"])
    assert "differ in the CPUs" in failures(report(run["check another board"])[0])["driver"]


def test_down_asks_the_cell_with_the_lock_before_anything_changes(run):
    check_refused(run["down refused"], "motor: the cell refuses")
    assert run["down"].output.split() == ["0", "0-3"]


def test_seal_check_lists_what_is_not_withdrawn_and_does_not_seal(run):
    result, _ = report(run["seal check"])
    assert {"kind": "dma", "what": "/pcie@10000000"} in result["harms"]
    assert "pl061" not in run["seal check"].output
    assert not result["sealed"] and run["seal check"].output.endswith("status 0\n0\n")


def test_seal_says_what_remains(run):
    assert "/virtio_mmio@a000000 and 31 more like it" in run["seal"].output
    assert run["seal"].output.endswith("The system is sealed.\n")


@pytest.mark.parametrize("command", ["down", "dump", "selftest", "destroy"])
def test_sealed_system_refuses(run, command):
    check_refused(run[f"sealed {command}"], "the system is sealed")


def test_update_of_a_sealed_system_needs_a_reboot_with_the_same_arguments(run):
    result = json.loads(run["sealed check"].output)
    assert (result["ok"], result["reboot"], result["new_boot_arguments"]) == (True, True, False)
