# SPDX-License-Identifier: BSD-2-Clause
"""Graceful shutdown, locks, and cells with Jailhouse's ABI."""

import json

import pytest

from harness import boot, exits_with
from qemu.commands import ENABLE, FOR_EVER, PRELUDE, check_refused

pytestmark = pytest.mark.either_gic

SYSTEM = """
[cells.patient]
cpus = [3]
memory = "4MiB"
shutdown_timeout = "300s"

[cells.hasty]
cpus = [2]
memory = "4MiB"
shutdown_timeout = "100ms"

[cells.ported]
cpus = [1]
memory = "1MiB"
abi = "jailhouse"
shutdown_timeout = "300s"
"""
HELPERS = """
mailbox_says() { [ "$(cat $SYS/cells/$1/mailbox)" = "$2" ]; }

# listen CELL [COMMAND LINE]
listen() {
    destroy_all
    bulkhead cell run $1.cell graceful.elf -c "${2-}"
    wait_for cell_said $1 listening
}

# port DIGIT: the guest ends up with that mailbox state.
port() {
    destroy_all
    bulkhead cell run ported.cell jailhouse.bin -c "$1 is the state"
    wait_for cell_said ported state
}
"""
STEPS = {
    "enable": ENABLE,
    "agrees": "listen patient; bulkhead cell shutdown patient; bulkhead cell console patient",
    **{
        f"refuses {verb}": f"listen patient refuse=1; attempt cell {verb} patient"
        for verb in ("restart", "destroy", "shutdown")
    },
    "relents": "bulkhead cell shutdown patient; bulkhead cell console patient",
    "forced": """
        listen patient refuse=9
        bulkhead cell shutdown --force patient
        bulkhead cell console patient
    """,
    "silent": "listen hasty silent; bulkhead cell destroy hasty; ls $SYS/cells",
    "deaf": f"bulkhead cell run patient.cell {FOR_EVER}; timeout 100 bulkhead cell destroy patient",
    "readers": """
        listen patient silent
        bulkhead cell destroy patient &
        wait_for grep -qs stop_ask /proc/$!/stack
        timeout 100 bulkhead cell list --json patient
        timeout 100 bulkhead cell stats >/dev/null
        timeout 100 bulkhead cell console patient >/dev/null
        fails bulkhead cell wait patient --timeout 0
        kill $!
        wait $! || true
        state_is patient running
    """,
    "lock": """
        listen hasty
        bulkhead cell run patient.cell graceful.elf -c lock
        wait_for mailbox_says patient locked
        bulkhead cell list
    """,
    "locked create": "attempt cell create ported.cell",
    "locked destroy": "attempt cell destroy hasty",
    "unlock": """
        bulkhead cell create --force ported.cell
        bulkhead cell destroy patient
        bulkhead cell destroy ported
    """,
    "ported": """
        port 0
        bulkhead cell create hasty.cell
        bulkhead cell shutdown ported
        bulkhead cell console ported
    """,
    "ported finishes": "port 2; bulkhead cell wait ported --timeout 100",
    "ported fails": exits_with(1, "port 3; bulkhead cell wait ported --timeout 100"),
}


@pytest.fixture(scope="module")
def run(gic):
    add = ["inmates/tests/graceful.elf", "tests/tool/jailhouse.bin"]
    return boot(STEPS, gic=gic, system=SYSTEM, add=add, prelude=PRELUDE + HELPERS)


def test_listening_cell_is_asked_before_it_is_stopped(run):
    assert run["agrees"].output.split() == ["listening", "agreeing"]
    assert run["agrees"].stderr == ""


@pytest.mark.parametrize("verb", ["shutdown", "restart", "destroy"])
def test_cell_may_refuse(run, verb):
    check_refused(run[f"refuses {verb}"], "refuses to be stopped.* --force", "driver", "DENIED")


def test_refusal_does_not_answer_the_next_request(run):
    assert run["relents"].output.split() == ["listening", "refusing", "agreeing"]


def test_force_does_not_ask(run):
    assert run["forced"].output.split() == ["listening"]


def test_cell_that_never_answers_is_stopped_after_its_time_limit(run):
    assert run["silent"].output == "root\n"
    assert "did not answer the shutdown request in time" in run["silent"].stderr


def test_cell_that_does_not_listen_is_not_waited_for(run):
    assert (run["deaf"].output, run["deaf"].stderr) == ("", "")


def test_waiting_command_blocks_no_reader_and_can_be_interrupted(run):
    (cell,) = json.loads(run["readers"].output)["cells"]
    assert (cell["state"], cell["mailbox"]) == ("running", "listening")


@pytest.mark.parametrize("verb", ["create", "destroy"])
def test_lock_keeps_other_cells_from_coming_and_going(run, verb):
    assert "patient: its mailbox says: locked" in run["lock"].output
    check_refused(run[f"locked {verb}"], "patient has locked .* --force", "driver", "LOCKED")


def test_lock_yields_to_force_and_ends_with_its_cell(run):
    assert run["unlock"].status == 0, run["unlock"]


def test_jailhouse_guest_finds_its_region_command_line_console_and_request(run):
    assert run["ported"].output.splitlines() == ["JHCOMM", "0 is the state", "agreeing"]


def test_wait_ends_when_a_jailhouse_guest_says_that_it_has(run):
    assert run["ported finishes"].status == 0, run["ported finishes"]
    assert run["ported fails"].status == 1
    assert "its mailbox says: failed" in run["ported fails"].stderr
