# SPDX-License-Identifier: BSD-2-Clause
"""An update, as the cell that it leaves alone sees it."""

import pytest

from harness import built
from qemu.updating import Workshop, cell, link

pytestmark = pytest.mark.slow

PERIOD_US = 1000
# Under -icount the CPUs take turns in order, so the cell has the first.
STEADY = f"""
[cells.steady]
cpus = [0]
memory = "1MiB"
image = "metronome"
bootargs = "period={PERIOD_US}"
interrupts = "MODE"
{link("beat", "root", "steady")}
"""
OLD = cell("first", 1) + cell("second", 2) + STEADY
NEW = cell("second", 2, edition=1) + STEADY + cell("fourth", 1) + link("news", "root", "fourth")
STEPS = {
    "up": """
        cp bulkhead.ko bulkhead-link.ko old; bulkhead up old; reached old
        sleep 1000 | bulkhead link cat beat >/tmp/beats 2>/dev/null &
        wait_for test -s /tmp/beats
    """,
    "update": "wc -l </tmp/beats; bulkhead up new >&2; wc -l </tmp/beats; reached new",
    "beats": "sleep 0.05; cat /tmp/beats",
    "starts": "starts steady",
}


def test_untouched_cell_misses_no_period_and_its_link_loses_nothing(mode, tmp_path):
    workshop = Workshop(tmp_path)
    (tmp_path / "metronome").write_bytes(built("inmates/tests/metronome.bin").read_bytes())
    old = workshop.build("old", OLD.replace("MODE", mode))
    workshop.build("new", NEW.replace("MODE", mode), keep=old)
    run = workshop.boot(STEPS, icount=True, short_turns=True)

    beats = [tuple(map(int, line.split())) for line in run["beats"].output.split("\n")[:-1]]
    before, after = map(int, run["update"].output.split())
    numbers = [number for number, _ in beats]
    assert 0 < before < after - 20 and after < len(beats)
    assert numbers == list(range(numbers[0], numbers[0] + len(beats)))
    assert max(late for _, late in beats) < PERIOD_US
    assert run["starts"].output == "1\n"
    print(f"{after - before} periods, the latest {max(late for _, late in beats)} us late")
