# SPDX-License-Identifier: BSD-2-Clause
"""Links come and go by the ioctl UPDATE, while data flows through another."""

import tempfile
from pathlib import Path

import pytest

from bulkhead_ci import system as system_file
from harness import boot
from qemu.commands import CODES, PRELUDE, board_tree

BASE = 'reservation.size = "96MiB"\n'
CELL = '[cells.{}]\ncpus = {}\nmemory = "4MiB"\ninterrupts = "{}"\n'
LINK = '[links.{}]\npeers = ["{}", "{}"]\nsize = "260KiB"\n'
STEADY = CELL.format("steady", 3, "direct") + LINK.format("talk", "root", "steady")
FIRST = (
    CELL.format("first", 2, "virtual")
    + LINK.format("early", "root", "first")
    + LINK.format("private", "first", "")
    + LINK.format("wire", "root", "")
    + 'protocol = "ethernet"\n'
)
FOURTH = CELL.format("fourth", 2, "direct") + LINK.format("late", "fourth", "root")
SHARED = 'regions = [{ name = "x", size = "4KiB", shared = true }]\n'
# Each is built over the one before.
SYSTEMS = {
    "none": BASE,
    "one": BASE + STEADY,
    "two": BASE + FIRST + STEADY,
    "three": BASE + STEADY + FOURTH,
    "watched": BASE + 'root.watchdog = "60s"\n' + STEADY,
    "sharing": BASE + STEADY + CELL.format("fifth", 2, "virtual") + SHARED,
    "larger": BASE.replace("96", "128") + STEADY,
}

HELPERS = """
links() { cat /sys/bus/pci/devices/*/bulkhead/name 2>/dev/null | sort | xargs; }
is_running() { cmp $1/system.cell $SYS/cells/root/descriptor; }
update() { folder=$1; shift; ./update $folder/system.cell "$@"; is_running $folder; }
# refused RUNNING FOLDER ARGUMENTS...
refused() {
    running=$1 folder=$2 before=$(links); shift 2
    fails ./update $folder/system.cell "$@"
    is_running $running
    [ "$(links)" = "$before" ]
}
partner() { bulkhead cell run $1/$2.cell partner.elf -c link=$3; }
more_flows() { size=$(wc -c </tmp/out); wait_for sh -c "[ \\$(wc -c </tmp/out) -gt $size ]"; }
"""
STEPS = {
    "first link": """
        insmod bulkhead.ko; insmod bulkhead-link.ko; bulkhead enable none/system.cell
        cat $SYS/memory_free >/tmp/free
        update one
        partner one steady talk
        touch /tmp/out
        (
            until [ -e /tmp/stop ]; do head -c 3000 /dev/urandom; sleep 0.02; done | tee /tmp/in |
                bulkhead link cat talk >/tmp/out
            touch /tmp/done
        ) >/dev/null 2>&1 &
        more_flows
        links
    """,
    "more links": """
        update two
        partner two first early
        ./link-user echo early 50 >/dev/null
        more_flows
        links
    """,
    "peer": "refused two three; refused two three check",
    "preview": "./update three/system.cell check $(cat $SYS/cells/first/id); is_running two",
    "open": "bulkhead cell destroy first; exec 3</dev/bulkhead-early; refused two three check",
    "up": "ip link set bh-wire up; refused two three",
    "replace": """
        exec 3</dev/bulkhead-early
        update three force
        fails dd bs=8 count=1 <&3
        partner three fourth late
        ./link-user echo late 50 >/dev/null
        more_flows
        links; ls /dev /sys/class/net | grep -E '^(bulkhead|bh)-' | xargs
    """,
    "fixed": "bulkhead cell destroy fourth; refused three watched; refused three larger",
    "sharing": "./update sharing/system.cell check || true",
    "flowed": """
        touch /tmp/stop; wait_for test -e /tmp/done
        cmp /tmp/in /tmp/out
        cat $SYS/cells/steady/starts
    """,
    "last link": """
        bulkhead cell destroy steady
        update none
        cmp /tmp/free $SYS/memory_free
        links
    """,
    "disable": "update two; bulkhead disable; links; bulkhead enable two/system.cell; links",
    "sealed": "bulkhead seal >/dev/null 2>&1; refused two one; refused two one check",
}
slow = pytest.mark.slow
MACHINES = [
    pytest.param({"gic": 3}, id="gicv3"),
    pytest.param({"gic": 2, "omit": "mem"}, id="taken-gicv2", marks=slow),
    pytest.param({"gic": 3, "check_maintenance": True}, id="maintenance", marks=slow),
]


def folders(tree):
    files = {}
    with tempfile.TemporaryDirectory() as scratch:
        source, board, out = (Path(scratch, name) for name in ("system.toml", "board.dtb", "out"))
        board.write_bytes(tree)
        for name, text in SYSTEMS.items():
            source.write_text(text)
            system_file.build(source, board, out)
            files |= {f"{name}/{file.name}": file.read_bytes() for file in out.glob("*.cell")}
    return files


@pytest.fixture(scope="module", params=MACHINES)
def machine(request):
    return request.param


@pytest.fixture(scope="module")
def run(machine):
    return boot(
        STEPS,
        system=BASE,
        files=folders(board_tree(gic=machine["gic"])),
        add=["inmates/tests/partner.elf", "tests/link/link-user", "tests/programs/update"],
        prelude=PRELUDE + HELPERS,
        **machine,
    )


def refusals(step):
    names = {str(code): name for name, code in CODES.items()}
    return [[names[code], *rest] for code, *rest in map(str.split, step.output.splitlines())]


def test_the_root_gains_and_loses_its_devices(run):
    assert run["first link"].output == "talk\n"
    assert run["more links"].output == "early talk wire\n"
    assert run["replace"].output == "late talk\nbulkhead-late bulkhead-talk\n"
    assert "No such device" in run["replace"].stderr
    assert run["last link"].output == "\n"
    assert run["disable"].output == "\nearly talk wire\n"


def test_data_flows_through_the_link_that_stays(run):
    assert run["flowed"].output == "1\n"


def test_a_link_in_use_does_not_go(run):
    assert refusals(run["peer"]) == [["LINK_HAS_PEER", "early", "first"]] * 2
    assert run["preview"].output == ""
    assert refusals(run["open"]) == [["LINK_OPEN", "early"]]
    assert refusals(run["up"]) == [["LINK_UP", "wire", "bh-wire"]]


def test_nothing_but_links_changes_and_nothing_after_the_seal(run):
    assert refusals(run["fixed"]) == [["SYSTEM_DIFFERS"], ["RESERVATION_DIFFERS"]]
    assert refusals(run["sealed"]) == [["SEALED"]] * 2


def test_memory_that_linux_has_had_serves_no_shared_region(run, machine):
    assert refusals(run["sharing"]) == ([["RESERVATION_TAKEN"]] if "omit" in machine else [])
