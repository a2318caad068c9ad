# SPDX-License-Identifier: BSD-2-Clause
"""`status` exits with 0 while all is well, and otherwise names what is wrong."""

import hashlib
import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import boot, built
from qemu.commands import PRELUDE
from qemu.faulty_firmware import Fault, firmware

SYSTEM = """
[cells.motor]
cpus = [3]
memory = "2MiB"
image = "timer.elf"
bootargs = "period=1000000 ticks=1 reports=0"
watchdog = { timeout = "50ms", startup = "off" }
critical = true
on_failure = "restart"
restart_limit = "unlimited"
virtio = [{ type = "rng" }]

[cells.job]
cpus = [2]
memory = "2MiB"
image = "hello.elf"

[links.talk]
peers = ["root", "motor"]
size = "64KiB"
"""
HELPERS = """
report() { bulkhead status "$@" && echo "status 0" || echo "status $?"; }
judge() { report --json; }
well() { bulkhead status --until ok --timeout 60 >&2; }
as_nobody() {
    echo 'nobody:x:65534:65534::/:/bin/sh' >>/etc/passwd
    su nobody -c "$*" && echo "status 0" || echo "status $?"
}
swap() {
    bulkhead cell shutdown --force $1 2>/dev/null || true
    bulkhead cell load "$@"; bulkhead cell start $1
}
mend() { bulkhead cell destroy --force $1; bulkhead up set >&2; well; }

# A daemon's processes restart one another, so none may run while the others die.
kill_all() {
    pids=$(grep -ls "$1" /proc/[0-9]*/maps | cut -d/ -f3)
    kill -STOP $pids; kill -KILL $pids
    for pid in $pids; do wait_for test ! -e /proc/$pid/fd/0; done
}
"""
STEPS = {
    "no module": "judge",
    "no module's metrics": "report --prometheus",
    "not enabled": "insmod bulkhead.ko; insmod bulkhead-link.ko; judge",
    "by hand": """
        bulkhead enable system.cell; bulkhead cell create job.cell; judge; bulkhead down
    """,
    "up": """
        mkdir set; cp *.cell *.image manifest.txt set; chmod -R a+rX /work
        bulkhead up set >&2; bulkhead cell wait job; well; as_nobody bulkhead status --json
    """,
    "screen": "report",
    "stays well": "report --json --until problem --timeout 0.3",
    "forbidden": "chmod o-r set/job.*; as_nobody bulkhead status --json; chmod o+r set/job.*",
    "folder gone": "mv set away; judge; mv away set",
    "failed": """
        report --json --until problem --timeout 60 >/tmp/watched &
        swap job stray.elf; wait_for state_is job failed; wait; judge
    """,
    "watched": "cat /tmp/watched",
    "metrics": "report --prometheus",
    "missing": "bulkhead cell destroy job; judge",
    "missing on screen": "report; bulkhead up set >&2; well",
    "stopped": "bulkhead cell shutdown --force motor; judge; bulkhead cell start motor; well",
    "image": """
        cp stray.elf set/job.image; sed -i /sha256:job.image/d set/manifest.txt; judge
        cp manifest.txt set
    """,
    "damaged": "judge; cp job.image set",
    "surplus": "sed -i /job/d set/manifest.txt; judge; cp manifest.txt set",
    "crash loop": """
        swap motor watchdog_calls.elf -c hang
        wait_for grep -qsvx '[01]' $SYS/cells/motor/failures; judge; mend motor
    """,
    "back end": "kill_all /daemons/virtio; judge; mend motor",
    "log": "kill_all /daemons/log; judge; bulkhead up set >&2; well",
    "updating": """
        bulkhead down --force; rm set/job.image; mkfifo set/job.image
        bulkhead up set --seal >&2 & up=$!
        wait_for state_is motor running; judge
        kill -KILL $up; wait $up || true; wait_for grep -qsx unfinished $SYS/goal_state
    """,
    "killed": "judge; rm set/job.image; cp job.image set; bulkhead up set >&2; well",
    "lost CPU": """
        echo 0 >$CPUS/cpu1/online; fails sh -c 'echo 1 >'$CPUS/cpu1/online
        wait_for grep -qs 1 $SYS/lost_cpus; judge
    """,
}
# For each step, the kind and the cell of every problem, and the words of the first.
PROBLEMS = {
    "no module": (["down"], "the module is not loaded"),
    "not enabled": (["down"], "the hypervisor is not enabled"),
    "failed": (["image job", "failed job"], "differs from the folder's"),
    "missing": (["missing job"], "it is missing"),
    "stopped": (["stopped motor"], "is shut down"),
    "image": (["image job"], r"its image \(\w{12}\) differs from the folder's \(\w{12}\)"),
    "damaged": (["folder", "image job"], "job.image: it is damaged"),
    "surplus": (["surplus job"], "no longer in the folder"),
    "crash loop": (["image motor", "image motor", "crash-loop motor"], "its image"),
    "back end": (["back-end motor"], "back end is dead"),
    "log": (["log"], "daemon"),
    "updating": (["updating"], "`up` is still at work on /work/set"),
    "killed": (["unfinished", "folder", "missing job", "seal", "log"], "`up` was killed"),
    "lost CPU": (["lost-cpu"], "lost CPUs: 1;"),
}


@pytest.fixture(scope="module")
def run():
    add = ["inmates/tests/watchdog_calls.elf"]
    with firmware(Fault.LOSES_CPUS, 3) as options:
        return boot(STEPS, system=SYSTEM, add=add, prelude=PRELUDE + HELPERS, **options)


def verdict(step):
    line, status = step.output.splitlines()
    result = json.loads(line)
    assert status == f"status {int(not result['ok'])}"
    assert result["ok"] == (not result["problems"])
    return result


def kinds(concerns):
    return [" ".join(filter(None, (each["kind"], each["cell"]))) for each in concerns]


def cells(result):
    return {cell["name"]: cell for cell in result["cells"]}


def test_any_user_sees_a_healthy_system_with_a_cell_that_has_finished(run):
    result = verdict(run["up"])
    assert (result["ok"], result["folder"], result["sealed"]) == (True, "/work/set", False)
    motor, job = cells(result)["motor"], cells(result)["job"]
    assert (motor["state"], motor["restarts"], motor["fault"]) == ("running", 0, None)
    assert motor["uptime"] > 0 and job["uptime"] is None and job["state"] == "powered-off"
    assert (
        motor["image_hash"] == hashlib.sha256(built("inmates/timer.elf").read_bytes()).hexdigest()
    )
    assert motor["watchdog"] == {"state": "off", "timeout_us": 50_000}
    assert motor["links"] == cells(result)["root"]["links"] == ["talk"]
    assert kinds(result["warnings"]) == ["dma root", "watchdog motor"]


def test_screen_has_a_row_for_each_cell_that_should_run(run):
    assert re.search(r"\nmotor +running +\d+s +0 +off +[0-9a-f]{12} +talk\n", run["screen"].output)
    assert run["screen"].output.endswith("All is well.\nstatus 0\n")
    assert re.search(r"\njob +missing (.*\n)*Problem: job: it is", run["missing on screen"].output)


@pytest.mark.parametrize("step", PROBLEMS)
def test_problem_is_named(run, step):
    expected, words = PROBLEMS[step]
    problems = verdict(run[step])["problems"]
    assert kinds(problems) == expected
    assert re.search(words, problems[0]["text"])


def test_failed_cell_is_named_with_its_fault(run):
    result = verdict(run["failed"])
    assert re.search(r"it has failed: CPU 0 .* pc 0x", result["problems"][1]["text"])
    assert cells(result)["job"]["evidence_kept"] == 1


def test_without_an_up_no_cell_has_to_run(run):
    assert verdict(run["by hand"])["ok"]


@pytest.mark.parametrize("step", ["forbidden", "folder gone"])
def test_folder_that_cannot_be_read_is_only_a_warning(run, step):
    result = verdict(run[step])
    assert result["ok"] and "folder" in kinds(result["warnings"])


def test_until_waits_for_a_problem_or_for_its_time_limit(run):
    assert verdict(run["stays well"])["ok"]
    assert not verdict(run["watched"])["ok"]


def samples(step):
    text = step.output.removesuffix("status 1\n")
    found = [sample for each in text_string_to_metric_families(text) for sample in each.samples]
    by_series = {(s.name.removeprefix("bulkhead_"), *s.labels.values()): s.value for s in found}
    assert len(by_series) == len(found)
    return by_series


def test_prometheus_reads_the_metrics(run):
    found = samples(run["metrics"])
    assert (found["ok",], found["enabled",], found["problem", "job", "failed"]) == (0, 1, 1)
    assert (found["cell_state", "job", "failed"], found["cell_state", "job", "running"]) == (1, 0)
    assert found["cell_failures_total", "job"] == found["cell_link_info", "motor", "talk"] == 1
    assert samples(run["no module's metrics"])["problem", "", "down"] == 1
