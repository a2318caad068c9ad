# SPDX-License-Identifier: BSD-2-Clause
"""What the units of systemd must say, so that no unit's failure stops a cell."""

import os
import re
import shlex
import subprocess

import pytest

from harness import SOURCE

UNITS = {file.stem: file.read_text() for file in (SOURCE / "packaging").glob("bulkhead[.-]*.in")}
PASSES_ON_A_STOP = "Requires", "RequiresMountsFor", "Requisite", "BindsTo", "PartOf"


def values(unit, key):
    return re.findall(rf"^{key}=(.*)", UNITS[unit], re.MULTILINE)


def test_service_stops_with_no_other_unit_and_has_no_time_limit():
    assert [key for key in PASSES_ON_A_STOP if values("bulkhead.service", key)] == []
    assert values("bulkhead.service", "DefaultDependencies") == ["no"]
    assert values("bulkhead.service", "TimeoutStartSec") == ["infinity"]


def test_service_waits_for_the_mount_of_its_folder():
    assert values("bulkhead-files.target", "RequiresMountsFor") == ["@SYSCONFDIR@/bulkhead"]
    for key in "Wants", "After":
        assert "bulkhead-files.target" in " ".join(values("bulkhead.service", key)).split()


def test_reload_does_what_a_start_does():
    assert values("bulkhead.service", "ExecReload") == values("bulkhead.service", "ExecStart")


@pytest.mark.parametrize(
    ("result", "ran"), [("success", "down\n"), ("signal", ""), ("timeout", "")]
)
def test_cells_are_stopped_only_on_order(tmp_path, result, ran):
    (tmp_path / "bulkhead").symlink_to("/bin/echo")
    (line,) = values("bulkhead.service", "ExecStop")
    command = shlex.split(line.replace("$$", "$").replace("@BINDIR@", str(tmp_path)))
    environment = os.environ | {"SERVICE_RESULT": result}
    assert subprocess.check_output(command, env=environment, text=True) == ran
