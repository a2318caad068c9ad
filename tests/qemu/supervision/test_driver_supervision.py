# SPDX-License-Identifier: BSD-2-Clause
"""The driver's part in supervision: uevents, the root's watchdog, and Linux after the seal."""

import re

import pytest

from bulkhead_ci.options import KERNEL_TROUBLE
from harness import boot, built, never_ends
from qemu.commands import ENABLE, FOR_EVER, PRELUDE, check_refused
from qemu.root_cell import DISK

pytestmark = pytest.mark.slow

RESTARTS = 5
SYSTEM = f"""
[root]
watchdog = "1s"

[seal]
allow = ["power_off"]
withdraw = ["pl031@9010000", "virtio_mmio@a003e00"]

[cells.hello]
cpus = [3]
memory = "2MiB"

[cells.stray]
cpus = [2]
memory = "2MiB"
on_failure = "restart"
restart_limit = {RESTARTS}

[cells.sleepy]
cpus = [1]
memory = "2MiB"
watchdog = {{ timeout = "1s", startup = "1s" }}
on_failure = "restart"
restart_limit = "unlimited"
"""
HELPERS = """
driver_of() { basename "$(readlink /sys/bus/*/devices/$1/driver || echo none)"; }
runs_again() { grep -q . $SYS/cells/$1/fault && state_is $1 running; }
logged() { grep -q -- "$1" /tmp/events; }
"""
RECORD = """#!/bin/sh
case $DEVPATH in
/kernel/bulkhead/cells/*) echo "${DEVPATH##*/}|$ACTION|$STATE$SEALED|$STARTS|$FAILURES|$FAULT" ;;
esac >>/tmp/events
"""
STEPS = {
    "enable": f"""
        modprobe virtio_mmio; modprobe virtio_blk; modprobe sbsa_gwdt
        chmod +x record; touch /tmp/events
        uevent ./record >/dev/null 2>&1 &
        wait_for grep -qs " 15 *$! " /proc/net/netlink
        {ENABLE}
    """,
    # Nothing reads the cell's files meanwhile, so the driver finds all of this out by itself.
    "failures": f"""
        bulkhead cell run stray.cell stray.elf
        wait_for logged 'failed|{RESTARTS + 1}|'
        cd $SYS/cells/stray; cat state starts failures restarts_left
    """,
    "console": "bulkhead cell console stray",
    "restarted": f"""
        bulkhead cell run sleepy.cell {FOR_EVER}
        wait_for runs_again sleepy
        cat $SYS/cells/sleepy/fault $SYS/cells/sleepy/fault_record
        bulkhead cell destroy sleepy --force
    """,
    "watchdog": """
        cat /sys/class/watchdog/watchdog0/identity
        echo >/dev/watchdog0
        wait_for logged '^root|change|running'
        echo V >/dev/watchdog0
        cat $SYS/cells/root/failures
    """,
    "watchdog goes": """
        destroy_all; bulkhead disable
        ls /sys/class/watchdog
        bulkhead enable system.cell
        ls /sys/class/watchdog
    """,
    "seal in use": f"""
        bulkhead cell run hello.cell {FOR_EVER}
        exec 3</dev/vda
        attempt seal >/tmp/status; tail -n 1 /tmp/status
    """,
    "seal": """
        driver_of 9010000.pl031; cat $SYS/sealed
        bulkhead seal >/dev/null; bulkhead seal >/dev/null
        driver_of 9010000.pl031; cat $SYS/sealed
        wait_for logged '^root|change|1|'
        fails sh -c 'echo 9010000.pl031 >/sys/bus/amba/drivers/rtc-pl031/bind'
    """,
    "create": "attempt cell create stray.cell",
    "destroy": "attempt cell destroy hello --force",
    "disable": "attempt disable",
    "guards": """
        fails rmmod bulkhead
        fails sh -c 'echo freeze >/sys/power/state'
        fails sh -c "echo 1 >$CPUS/cpu3/online"
        echo 0 >$CPUS/cpu2/online; echo 1 >$CPUS/cpu2/online
        cat $CPUS/online $SYS/cells/hello/state
        cat $SYS/cells/*/* $SYS/cpus/*/* >/dev/null
    """,
    "events": "cat /tmp/events",
}


@pytest.fixture(scope="module")
def run():
    return boot(
        STEPS,
        system=SYSTEM,
        qemu=DISK.replace("-pci", "-device"),
        module=["sbsa_gwdt"],
        files={"record": RECORD},
        prelude=PRELUDE + HELPERS,
    )


def events(run, cell):
    rows = [line.split("|") for line in run["events"].output.splitlines()]
    return [row[1:] for row in rows if row[0] == cell]


def test_sysfs_counts_failures_and_restarts(run):
    assert run["failures"].output.split() == ["failed", *[str(RESTARTS + 1)] * 2, "0"]


def test_each_failure_has_one_uevent_although_the_cell_was_restarted_at_once(run):
    seen = events(run, "stray")
    changes = [
        (state, int(starts), int(failures))
        for _, state, starts, failures, _ in seen
        if state in ("running", "failed")
    ]
    assert changes == [
        each for n in range(1, RESTARTS + 2) for each in [("running", n, n - 1), ("failed", n, n)]
    ]
    assert (seen[0][0], seen[-1][0]) == ("add", "remove")
    last_fault = [fault for _, state, _, _, fault in seen if state == "failed"][-1]
    assert re.fullmatch(r"CPU 0 wrote 4 bytes at 0x40200000, .*; pc 0x\w+", last_fault)


def test_console_keeps_what_each_failed_run_said(run):
    assert run["console"].output.count("stray: writing to") == RESTARTS + 1


def test_fault_outlives_the_restart(run):
    words, *record = run["restarted"].output.splitlines()
    assert re.fullmatch(r"sleepy: its watchdog expired; CPU 0 was at pc 0x4\w+", words)
    assert int(dict(line.split() for line in record)["pc"], 16) >> 24 == 0x40


def test_stock_driver_runs_the_roots_watchdog_and_its_expiry_is_reported(run):
    assert run["watchdog"].output.splitlines() == ["SBSA Generic Watchdog", "1"]


def test_roots_watchdog_lasts_from_enable_to_disable(run):
    assert run["watchdog goes"].output == "watchdog0\n"


def test_seal_is_refused_while_a_device_to_be_withdrawn_is_in_use(run):
    check_refused(run["seal in use"], "/virtio_mmio@a003e00 .* vda", "driver", "DEVICE_MOUNTED")


def test_seal_unbinds_the_withdrawn_devices_for_good(run):
    assert run["seal"].output.split() == ["rtc-pl031", "0", "none", "1"]


@pytest.mark.parametrize("step", ["create", "destroy", "disable"])
def test_management_is_refused_once_sealed_before_linux_gives_anything_up(run, step):
    check_refused(run[step], "sealed")


def test_sealed_root_keeps_its_module_stays_awake_and_plugs_only_its_own_cpus(run):
    assert run["guards"].output.split() == ["0-2", "running"]


def test_kexec_of_a_sealed_root_goes_on_under_the_hypervisor():
    script = f"{ENABLE}; bulkhead cell run hello.cell {FOR_EVER}; bulkhead seal; ./kexec next.bin"
    system = '[seal]\nallow = ["power_off"]\n[cells.hello]\ncpus = [1]\nmemory = "2MiB"\n'
    code = built("tests/tool/where.bin").read_bytes()
    run = boot(
        {"kexec": never_ends(script)},
        system=system,
        files={"next.bin": code[:0x7F8] + b"s" + code[0x7F9:]},
        add=["tests/tool/kexec"],
        smp=2,
        status=KERNEL_TROUBLE,  # the next kernel powers off, unannounced
    )
    assert "where 60000000" in run.console.partition("kexec: sealed, so the cells go on")[2], (
        run.console
    )
