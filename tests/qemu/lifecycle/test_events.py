# SPDX-License-Identifier: BSD-2-Clause
"""The root learns of what happens by an interrupt, and asks nothing while nothing does."""

import pytest

from harness import boot
from qemu.commands import ENABLE, PRELUDE

SYSTEM = """
[cells.quiet]
cpus = [3]
memory = "2MiB"

[cells.late]
cpus = [2]
memory = "2MiB"
watchdog = { timeout = "1s", startup = "1s" }
"""
# It prints as it starts, and then nothing for a long time. It never feeds a watchdog.
SILENT = "timer.elf -c 'period=100000 ticks=100000 reports=0'"
HELPERS = """
# Always on one CPU, so that each reading counts the same share of its own hypercalls.
hypercalls() { taskset 1 awk '/^hypercall/ { print $2 }' $SYS/cells/root/exits; }
# Prints the cost of a reading, and then that of a reading and a pause.
measure() {
    a=$(hypercalls); b=$(hypercalls); sleep 1.5; c=$(hypercalls)
    echo $((b - a)) $((c - b))
}
interrupts() { awk '/bulkhead-events/ { print $2 + $3 }' /proc/interrupts; }
failures_logged() { [ "$(dmesg | grep -c 'bulkhead: late: .*watchdog')" = $1 ]; }
"""
STEPS = {
    "enable": f"""
        {ENABLE}
        bulkhead cell run quiet.cell {SILENT}
        bulkhead cell console quiet -f >/tmp/followed </dev/null &
        wait_for grep -qs ' | ' /var/log/bulkhead/quiet.log
        sleep 0.5
    """,
    "idle": "measure",
    # Nothing reads the cell's files meanwhile.
    "failure": f"""
        before=$(interrupts)
        bulkhead cell run late.cell {SILENT}
        wait_for failures_logged 1
        echo $(($(interrupts) - before))
    """,
    # Whichever CPU was to get the interrupt has been offline.
    "hotplug": """
        bulkhead cell start late
        for cpu in 0 1; do echo 0 >$CPUS/cpu$cpu/online; echo 1 >$CPUS/cpu$cpu/online; done
        wait_for failures_logged 2
    """,
    "followers": """
        bulkhead cell console quiet -f >/dev/null </dev/null & follower=$!
        bulkhead console -f >/tmp/log & log=$!
        sleep 0.2
        bulkhead cell destroy late; bulkhead cell run late.cell stray.elf
        wait_for grep -qs 'late failed' /tmp/log
        destroy_all; wait $follower
        bulkhead disable; wait $log
        fails grep bulkhead-events /proc/interrupts
    """,
    "sealed": f"""
        bulkhead enable system.cell
        bulkhead cell run late.cell {SILENT}
        bulkhead seal >/dev/null
        wait_for failures_logged 3
    """,
}


@pytest.fixture(scope="module")
def run(gic):
    return boot(STEPS, gic=gic, system=SYSTEM, prelude=PRELUDE + HELPERS)


def test_idle_system_makes_no_hypercalls_although_a_console_is_followed(run):
    reading, with_pause = run["idle"].output.split()
    assert int(with_pause) == int(reading) > 0


def test_failure_reaches_the_log_by_an_interrupt(run):
    assert int(run["failure"].output) > 0


def test_failure_is_noticed_after_each_cpu_has_been_offline(run):
    assert run["hotplug"].status == 0


def test_followers_get_new_text_and_end_with_what_they_follow(run):
    assert run["followers"].status == 0


def test_failure_is_noticed_after_the_seal(run):
    assert run["sealed"].status == 0
