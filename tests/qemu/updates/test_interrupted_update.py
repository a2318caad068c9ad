# SPDX-License-Identifier: BSD-2-Clause
"""An `up` that is killed, interrupted or failed at any point, and what the next one makes of it."""

import random
import re
from collections import Counter

import pytest

from qemu.updating import BOOTARGS, HEAD, Workshop, cell, link
from tool.folders import random_family

pytestmark = pytest.mark.slow

STEADY = cell("steady", 3, more="critical = true") + link("beat", "root", "steady")
# The new cell takes over the first one's CPU and its disk.
DISK = 'virtio = [{ type = "block", path = "/tmp/disk" }]'
FOURTH = cell("fourth", 1, more=DISK) + link("news", "root", "fourth")
OLD = cell("first", 1, more=DISK) + cell("second", 2) + STEADY
NEW = cell("second", 2, edition=1) + STEADY + FOURTH
# Two for the goal, two stops, a destroy, the links, a load and a start, and three for the new cell.
REQUESTS = 11
LOAD = "insmod bulkhead.ko; insmod bulkhead-link.ko"
PAIRS = 200


def at_each(points, commands):
    return f"for point in $(seq {points}); do\n{commands}\ndone"


EVERY_POINT = f"0 {2 * REQUESTS - 1}"
HELPERS = "runs() { reached $1; bulkhead status >/tmp/status || { cat /tmp/status >&2; false; }; }"
STEPS = {
    "up": f"{LOAD}; head -c 65536 /dev/zero >/tmp/disk; bulkhead up old; runs old",
    "killed, then old": at_each(
        EVERY_POINT, "./sabotage kill $point bulkhead up new; bulkhead up old >&2; runs old"
    ),
    "killed, then new": at_each(
        EVERY_POINT,
        """
        ./sabotage kill $point bulkhead up new; bulkhead up new >&2; runs new
        bulkhead up old >&2
        """,
    ),
    # Once the last request has begun, the update stands.
    "terminated": at_each(
        f"0 {2 * REQUESTS - 4}", "./sabotage term $point bulkhead up new; runs old"
    ),
    "failed": at_each(
        f"0 2 {2 * REQUESTS - 4}", "./sabotage fail $point bulkhead up new; runs old"
    ),
    "beyond": f"./sabotage kill {2 * REQUESTS} bulkhead up new; runs new; starts steady",
    # One for the goal, one to enable, three for each cell, and the goal again.
    "killed at first": at_each(
        "0 2 22",
        """
        bulkhead down; ./sabotage kill $point bulkhead up old
        bulkhead up new >&2; runs new
        """,
    ),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    workshop = Workshop(tmp_path_factory.mktemp("interrupted"))
    workshop.build("new", NEW, keep=workshop.build("old", OLD))
    return workshop.boot(STEPS, HELPERS, timeout=1800)


@pytest.mark.parametrize("then", ["old", "new"])
def test_next_up_reaches_its_own_system_wherever_the_last_was_killed(run, then):
    assert run[f"killed, then {then}"].output.splitlines() == ["signal 9"] * (2 * REQUESTS)


def test_signal_at_any_point_brings_the_earlier_system_back(run):
    assert run["terminated"].output.splitlines() == ["signal 15"] * (2 * REQUESTS - 3)


def test_failure_of_any_request_brings_the_earlier_system_back(run):
    assert run["failed"].output.splitlines() == ["status 1"] * (REQUESTS - 1)


def test_every_request_was_struck_and_the_unchanged_cell_never_stopped(run):
    assert run["beyond"].output == "missed, status 0\n1\n"


def test_first_up_that_is_killed_is_finished_with_another_folder(run):
    assert run["killed at first"].output.splitlines() == ["signal 9"] * 12


def requests_at_least(old, new):
    """A lower bound on what an update sends, from the cells that differ."""
    count = 2 + (old.system != new.system)
    for name in {*old.cells, *new.cells}:
        if old.cells.get(name) != new.cells.get(name):
            count += 2 * (name in old.cells) + (name in new.cells) + 2 * (name in new.images)
        elif old.images.get(name) != new.images.get(name):
            count += 3
    return count


@pytest.mark.minutes(4)
def test_random_updates_that_are_killed_are_finished_or_reversed(tmp_path):
    workshop = Workshop(tmp_path)
    workshop.folders = random_family(tmp_path, 30, 2, workshop.board, HEAD, {"bootargs": BOOTARGS})
    generator, old, pairs, lines = random.Random(3), workshop.folders[0], set(), []
    while len(pairs) < PAIRS:
        new = generator.choice(workshop.folders)
        if (old.path, new.path) in pairs or requests_at_least(old, new) == 2:
            continue
        pairs.add((old.path, new.path))
        point = generator.randrange(2, 2 * requests_at_least(old, new) - 1)
        old = generator.choice([old, new])
        lines.append(f"pair {point} {new.path.name} {old.path.name}")

    prelude = """
    pair() {
        echo "pair $*" >&2
        ./sabotage kill $1 bulkhead up $2; bulkhead up $3; reached $3
    }
    """
    # CPUs that are offline already change hands several times as fast.
    first = f"{LOAD}; for n in 1 2; do echo 0 >$CPUS/cpu$n/online; done; bulkhead up 0"
    run = workshop.boot({"first": first, "pairs": "\n".join(lines)}, prelude, timeout=3000)
    said = run["pairs"].output
    assert said.count("signal 9\n") == PAIRS
    outcome = r"^(link|)[ a-z]+: (added|removed|replaced|restarted|started)"
    outcomes = Counter(re.findall(outcome, said, re.MULTILINE))
    assert len(outcomes) == 8, outcomes
