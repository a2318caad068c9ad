# SPDX-License-Identifier: BSD-2-Clause
"""`up` beside a system that runs: what it changes, what it refuses, and what it undoes."""

import json
import re

import pytest

from harness import SOURCE, built
from qemu.commands import check_refused
from qemu.updating import HEAD, Workshop, cell, link

RTC = 'devices = ["pl031@9010000"]'
STEADY = cell("steady", 3, more="critical = true") + link("beat", "root", "steady")
FIRST, SECOND = cell("first", 1, more=RTC), cell("second", 2)
FOURTH = cell("fourth", 1, more=RTC) + link("news", "root", "fourth")
SYSTEMS = {
    "new": cell("second", 2, edition=1) + STEADY + FOURTH,
    "smaller": SECOND + STEADY,
    "stubborn": cell("first", 1, arguments="refuse=1") + SECOND + STEADY,
    "timed": cell("second", 2, more=RTC) + STEADY,
    "no-disk": cell("first", 1, more='virtio = [{ type = "block", path = "/no/disk" }]') + STEADY,
    "watched": '[root]\nwatchdog = "10s"\n' + FIRST + SECOND + STEADY,
    "sickly": FIRST + SECOND.replace("edition-0", "stray") + STEADY,
}
HELPERS = """
copy() { rm -rf $2; cp -r $1 $2; }
hash_of() { cat $SYS/cells/$1/image_hash; }
# Its number changes when Linux takes it back from a cell.
open_clock() { exec 3<$(ls /dev/rtc[0-9]*); }
"""
STEPS = {
    "up": """
        copy old live; cp bulkhead.ko bulkhead-link.ko live
        bulkhead up live; reached old
    """,
    "check": "unchanged bulkhead up --check new",
    "check json": "bulkhead up --check new --json",
    "check down": "bulkhead up --check watched --json",
    "needs down": "attempt up watched",
    "damaged": "copy new bad; echo >>bad/fourth.image; attempt up bad",
    "damaged but unchanged": "copy new bad; echo >>bad/steady.image; attempt up bad",
    "no back end": "attempt up no-disk",
    # The tenth request starts the last cell.
    "overwritten": """
        rm live/*; cp new/* live
        ./sabotage fail 18 bulkhead up live; reached old
    """,
    "emptied meanwhile": """
        up=$(./sabotage stop 2 bulkhead up live); cat $SYS/goal_state
        for file in live/*; do : >$file; done
        kill -CONT $up; wait_for grep -qs applied $SYS/goal_state; reached new
    """,
    "back": "bulkhead up old; reached old",
    "killed": """
        ./sabotage kill 6 bulkhead up new; cat $SYS/goal_state $SYS/cells/second/updating
        bulkhead up old; reached old
    """,
    "stopped on purpose": "bulkhead cell shutdown second; unchanged bulkhead up old",
    "stays stopped": """
        ./sabotage fail 18 bulkhead up new
        cat $SYS/cells/second/state $SYS/cells/second/updating; hash_of second
    """,
    "hashes": """
        for size in 55 56 64 119 65537; do
            head -c $size /dev/urandom >/tmp/code; bulkhead cell load second --raw /tmp/code
            echo "$(hash_of second)  /tmp/code" | sha256sum -c
        done
    """,
    "loaded by hand": """
        bulkhead cell load second old/second.image -c refuse=0; bulkhead cell start second
        cat $SYS/cells/second/customized; bulkhead up old; reached old
    """,
    "refusal": """
        bulkhead up stubborn >&2; reached stubborn
        fails bulkhead up new; reached stubborn; starts first
    """,
    "made by hand": """
        bulkhead up smaller >&2; bulkhead cell run old/first.cell
        bulkhead up smaller >&2; attempt up new 2>/tmp/said; bulkhead cell destroy first
        cat /tmp/said
    """,
    "check device": "open_clock; unchanged bulkhead up --check timed",
    "device in use": "open_clock; attempt up timed",
    "a/b": """
        mkdir -p /etc; copy old /etc/bulkhead.a; ln -s bulkhead.a /etc/bulkhead
        bulkhead up /etc/bulkhead
    """,
    "a/b sickly": """
        copy sickly /etc/bulkhead.b; fails sh update-cells /etc/bulkhead.b 2
        reached old; bulkhead status >&2; readlink /etc/bulkhead
    """,
    "a/b healthy": """
        copy new /etc/bulkhead.b; sh update-cells /etc/bulkhead.b 2
        reached new; bulkhead status >&2; readlink /etc/bulkhead
    """,
    "sealed": "bulkhead up new --seal >/dev/null; attempt up old",
    "sealed again": "unchanged bulkhead up new; reached new; starts steady",
}


def documented_script():
    page = (SOURCE / "docs/updates.md").read_text()
    return re.search(r"```sh\n(#!/bin/sh\n.*?)```", page, re.DOTALL)[1]


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    workshop = Workshop(tmp_path_factory.mktemp("update"))
    (workshop.place / "stray").write_bytes(built("inmates/stray.bin").read_bytes())
    head = HEAD + '[seal]\nallow = ["power_off"]\n'
    old = workshop.build("old", FIRST + SECOND + STEADY, head=head)
    for name, text in SYSTEMS.items():
        workshop.build(name, text, keep=old, head=head)
    return workshop


@pytest.fixture(scope="module")
def run(workshop):
    return workshop.boot(STEPS, HELPERS, {"update-cells": documented_script()})


def test_up_loads_the_driver_of_the_roots_links(run):
    assert run["up"].output == run["up"].stderr == ""


def test_check_prints_the_plan_and_the_cells_that_would_stop(run):
    assert run["check"].output.endswith(
        "The plan:\n"
        "  keep     cell  steady  it is unchanged\n"
        "  reload   cell  second  its images differ\n"
        "  add      cell  fourth  it is new\n"
        "  remove   cell  first   the folder lacks it\n"
        "  keep     link  beat\n"
        "  add      link  news\n"
        "It would stop: second, first.\n"
        "It needs no reboot.\n"
        "status 0\n"
    )


def test_check_has_the_plan_in_its_json(run):
    result = json.loads(run["check json"].output)
    actions = {each["name"]: each["action"] for part in result["plan"].values() for each in part}
    assert actions == {
        **{"steady": "keep", "second": "reload", "fourth": "add", "first": "remove"},
        **{"beat": "keep", "news": "add"},
    }
    assert (result["stops"], result["down"]) == (["second", "first"], False)


def test_check_says_that_down_would_stop_every_cell(run):
    result = json.loads(run["check down"].output)
    assert (result["ok"], result["down"], result["plan"]) == (True, True, None)
    assert sorted(result["stops"]) == ["first", "second", "steady"]


def test_check_finds_a_device_that_linux_is_using(run):
    assert re.search(r"fail +plan .*pl031@9010000.*\nstatus 1\n$", run["check device"].output)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("needs down", "run `bulkhead down` first"),
        ("damaged", "bad/fourth.image: it is damaged"),
        ("damaged but unchanged", "bad/steady.image: it is damaged"),
        ("device in use", "pl031@9010000.*has open"),
        ("no back end", "/no/disk"),
        ("sealed", "the system is sealed; reboot"),
    ],
)
def test_what_can_be_known_to_fail_is_refused_before_any_cell_stops(run, step, cause):
    check_refused(run[step], cause)


def test_earlier_system_runs_again_though_its_folder_was_overwritten(run):
    assert run["overwritten"].output == "status 1\n"
    assert "the earlier system runs again" in run["overwritten"].stderr


def test_folder_may_be_overwritten_once_the_update_has_begun(run):
    assert run["emptied meanwhile"].output == "applying\n"


def test_up_says_what_it_did(run):
    assert run["back"].output.splitlines() == [
        "steady: it exists already, and is left as it is: running",
        "first: added",
        "second: restarted with the folder's images",
        "fourth: removed",
        "link news: removed",
    ]


def test_cells_that_a_killed_up_had_stopped_are_started_by_the_next(run):
    said = run["killed"].output
    assert said.startswith("signal 9\nunfinished\n1\n")
    assert "first: started\nsecond: started\n" in said


def test_cell_that_was_stopped_on_purpose_stays_so(run, workshop):
    assert "is left as it is: shut-down" in run["stopped on purpose"].output
    old_image = workshop.folders[0].images["second"]
    assert run["stays stopped"].output.split() == ["status", "1", "shut-down", "0", old_image]


def test_hash_of_a_load_is_that_of_its_file(run):
    assert run["hashes"].output == "/tmp/code: OK\n" * 5


def test_load_by_hand_gives_way_to_the_folders(run):
    assert run["loaded by hand"].output.startswith("1\n")
    assert "second: restarted with the folder's images" in run["loaded by hand"].output


def test_cells_refusal_fails_the_update_and_leaves_it_running(run):
    assert run["refusal"].output == "1\n"
    assert "first: the cell refuses" in run["refusal"].stderr


def test_cell_made_by_hand_is_left_alone_and_a_clash_with_it_is_refused(run):
    assert re.match("status 1\nbulkhead: first: it was made by hand", run["made by hand"].output)


def test_documented_update_falls_back_if_the_new_cell_fails(run):
    assert run["a/b sickly"].output.endswith("\nbulkhead.a\n")


def test_documented_update_switches_over_if_the_new_cells_stay_healthy(run):
    assert run["a/b healthy"].output.endswith("\n/etc/bulkhead.b\n")


def test_sealed_system_takes_its_own_folder_and_the_unchanged_cell_never_stopped(run):
    assert run["sealed again"].output.endswith("status 0\n1\n")
