# SPDX-License-Identifier: BSD-2-Clause
"""CPUs that Linux will not give up."""

import pytest

from harness import boot
from qemu.commands import ENABLE, PRELUDE, check_refused

pytestmark = pytest.mark.slow

SYSTEM = "".join(f'[cells.on{cpu}]\ncpus = [{cpu}]\nmemory = "2MiB"\n' for cpu in range(3))
# Three tasks that each need 60% of a CPU fit on two CPUs, but not on one.
DEADLINE = """
    for task in 1 2 3; do ./deadline-task 60 & tasks="$tasks $!"; done
    for task in $tasks; do wait_for grep -qs '^policy .* 6$' /proc/$task/sched; done
    attempt cell create on1.cell
    kill $tasks
"""


@pytest.fixture(scope="module", params=["6.12", "6.1"])
def run(request):
    steps = {
        "time": f"{ENABLE}; attempt cell create on0.cell",
        "another": "bulkhead cell create on2.cell",
    }
    options = {"kernel": request.param, "append": "nohz_full=2-3"}
    return boot(steps, system=SYSTEM, prelude=PRELUDE, **options)


def test_cpu_that_keeps_time_for_nohz_full_is_refused_with_that_cause(run):
    check_refused(run["time"], "CPU 0, which keeps time .* nohz_full=", "driver", "CPU_KEEPS_TIME")
    assert run["another"].status == 0, run["another"]


@pytest.fixture(scope="module")
def isolated():
    steps = {
        "deadline": ENABLE + DEADLINE,
        "last": """
            wait_for bulkhead cell create on1.cell 2>/dev/null
            attempt cell create on0.cell
        """,
    }
    options = {"append": "isolcpus=2-3", "add": ["tests/programs/deadline-task"]}
    return boot(steps, system=SYSTEM, prelude=PRELUDE, **options)


def test_cpu_that_deadline_tasks_need_is_refused_with_that_cause(isolated):
    check_refused(isolated["deadline"], "CPU 1 .*SCHED_DEADLINE", "driver", "CPU_NEEDED_NOW")


def test_last_cpu_outside_isolcpus_is_refused_with_that_cause(isolated):
    check_refused(isolated["last"], "CPU 0, .*isolcpus=", "driver", "CPU_LAST_SCHEDULED")
