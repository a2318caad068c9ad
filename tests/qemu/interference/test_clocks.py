# SPDX-License-Identifier: BSD-2-Clause
"""Linux's own cpufreq, devfreq and thermal code beside a cell, whose clocks must not change."""

import json
import re

import pytest

from harness import never_ends
from qemu import chip
from qemu.commands import PRELUDE, check_refused, descriptors
from qemu.trees import boot_with_tree, tree_with

SYSTEM = f"""{chip.RESERVATION}
[seal]
allow = ["power-off"]
withdraw = ["clock-controller@9102000"]

[cells.one]
cpus = [2]
memory = "2MiB"

[cells.two]
cpus = [3]
memory = "2MiB"
"""
ZONES = '["/thermal-zones/cluster-thermal", "/thermal-zones/chip-thermal"]'
OTHERS = {
    "both": "cpus = [2, 3]",
    "rail": """
        cpus = [3]
        unconfined_dma = true
        devices = [{ name = "regulator@9103000", not_used_by = ["/cpus/cpu@1"] }]
    """,
    "sensor": f"""
        cpus = [3]
        devices = [{{ name = "thermal-sensor@9100000", not_used_by = {ZONES} }}]
    """,
}
HELPERS = """
POLICY=$CPUS/cpufreq/policy2
DEVFREQ=/sys/class/devfreq
mhz() { cut -d, -f$(($1 + 1)) $CHIP/mhz; }
changes() { cut -d, -f$(($1 + 1)) $CHIP/changes; }
at() { [ $(mhz $1) = $2 ]; }
shown_at() { at 2 $1 && grep -q "^2-3 1200000 ${1}000 " $SYS/cpu_clocks; }
is_cool() { ! grep -qvx 0 /sys/class/thermal/cooling_device*/cur_state; }
heat() { echo $1,${2:-0} >$CHIP/temperatures; }
govern() { for each in $CPUS/cpufreq/policy*; do echo $1 >$each/scaling_governor; done; }
idle() { govern powersave; for clock in 0 1 2; do wait_for at $clock 400; done; }
load_cpufreq() { modprobe cpufreq-dt; wait_for test -e $CPUS/cpufreq/policy0; }
ask() { try_write ${2}000000 $DEVFREQ/$1/userspace/set_freq >&2; }
is_waiting() { grep -q msleep /proc/$1/stack; }
patience() { echo $1 >/sys/module/bulkhead/parameters/provider_timeout; }
mend() { sh -ec "$(bulkhead "$@" 2>&1 | cut -d'`' -f2)"; }

# A step at a time, to the lowest rate and back.
trip() {
    heat 90000; wait_for shown_at 400; "$@"
    heat 50000; wait_for shown_at 1200
}
"""
STEPS = {
    "start": """
        modprobe governor_userspace; modprobe cpufreq_powersave; modprobe cpufreq_userspace
        modprobe fixed; insmod chip.ko; insmod bulkhead.ko; modprobe imx-bus
        for device in dram bus gpu; do ask $device 400; done
        cut -d, -f4- $CHIP/mhz
    """,
    "memory": """
        bulkhead enable system.cell
        for device in dram bus gpu; do ask $device 400; done
        cut -d, -f4- $CHIP/mhz
        driver_of dram; try_write dram /sys/bus/platform/drivers/chip/bind
        try_write 400000000 $DEVFREQ/bus/max_freq
        cat $DEVICES/busfreq/enable; try_write 1 $DEVICES/busfreq/enable
        try_write 2 $DEVICES/lpm/mode
    """,
    "memory shown": "sort $SYS/memory_clocks",
    "late bus": """
        rmmod imx-bus; modprobe imx-bus
        ask bus 400; mhz 4; try_write 400000000 $DEVFREQ/bus/max_freq
    """,
    "memory again": """
        bulkhead disable
        for device in dram bus; do ask $device 400; done
        cut -d, -f4,5 $CHIP/mhz
        try_write 1200000000 $DEVFREQ/bus/max_freq; cat $DEVICES/busfreq/enable
        try_write 2 $DEVICES/lpm/mode
        bulkhead enable system.cell
    """,
    "late driver": """
        bulkhead cell create one.cell; load_cpufreq
        govern performance; wait_for at 0 1200; govern powersave; wait_for at 0 400
        mhz 2; changes 2; destroy_all; rmmod cpufreq-dt
    """,
    "awaited driver": """
        patience 200; bulkhead cell create both.cell &
        wait_for is_waiting $!; load_cpufreq; wait $!
        mhz 2; trip; destroy_all; idle
    """,
    "shared": """
        bulkhead cell create two.cell
        cut -d, -f-3 $CHIP/mhz; before=$(changes 2)
        for governor in schedutil userspace; do govern $governor; done
        echo 400000 >$POLICY/scaling_setspeed; echo 400000 >$POLICY/scaling_min_freq
        try_write 400000 $POLICY/scaling_max_freq; try_write 1 $CPUS/cpufreq/boost
        govern performance; wait_for at 0 1200; govern powersave; wait_for at 0 400
        echo $(($(changes 2) - before))
    """,
    "shared trip": "trip cat $SYS/cpu_clocks",
    "shown": "bulkhead cell list --json; bulkhead cell list",
    "last cpu leaves": """
        bulkhead cell create one.cell; trip; bulkhead cell destroy --force one; trip
    """,
    "released": """
        destroy_all; for clock in 1 2; do wait_for at $clock 400; done
        cat $SYS/cpu_clocks; try_write 1200000 $POLICY/scaling_max_freq
        try_write 0 $CPUS/cpufreq/boost
        cat /sys/class/thermal/cooling_device*/type | sort
    """,
    "owned": "bulkhead cell create both.cell; mhz 2; trip mhz 2; mhz 2; destroy_all; idle",
    "hot from the start": """
        heat 90000; wait_for grep -qsx 400000 $POLICY/scaling_max_freq
        bulkhead cell create two.cell; mhz 2
        heat 50000; wait_for at 2 1200; destroy_all; idle
    """,
    "chosen": """
        echo 800000 >$POLICY/scaling_max_freq
        bulkhead cell create both.cell; mhz 2; destroy_all
        echo 1200000 >$POLICY/scaling_max_freq; idle
    """,
    "open file": """
        exec 3>$POLICY/scaling_max_freq; bulkhead cell create two.cell; echo 400000 >&3
        wait_for grep -qsx 1200000 $POLICY/scaling_max_freq; wait_for at 2 1200; destroy_all
        wait_for grep -qsx 400000 $POLICY/scaling_max_freq
        echo 1200000 >&3; bulkhead cell create two.cell; echo 400000 >&3
        wait_for grep -qsx 1200000 $POLICY/scaling_max_freq; echo 1200000 >&3; destroy_all
        bulkhead cell create two.cell; [ $(mhz 2) = 1200 ]; destroy_all; idle
    """,
    "retried": """
        bulkhead cell create both.cell; heat 90000; wait_for shown_at 400
        dmesg -c >/dev/null; echo 1 >$CHIP/stuck; heat 50000
        wait_for sh -c 'dmesg | grep -q "Failed to change"'; wait_for is_cool; echo 0 >$CHIP/stuck
        wait_for shown_at 1200; destroy_all; idle
    """,
    "rail": "attempt cell create rail.cell",
    "offline before": """
        bulkhead disable; for cpu in 2 3; do echo 0 >$CPUS/cpu$cpu/online; done
        bulkhead enable system.cell; bulkhead cell create both.cell
        mhz 2; trip; destroy_all; cat $CPUS/online
        for cpu in 2 3; do echo 1 >$CPUS/cpu$cpu/online; done; idle
    """,
    "stuck": """
        echo 1 >$CHIP/stuck; attempt cell create two.cell; echo 0 >$CHIP/stuck
        cat $SYS/cpu_clocks
    """,
    "driver goes": """
        bulkhead cell create both.cell; rmmod cpufreq-dt; cat $SYS/cpu_clocks; destroy_all
    """,
    "forgetful": "echo 1 >$CHIP/forgetful; attempt cell create both.cell",
    "forgetful mended": """
        mend cell create both.cell
        bulkhead cell create both.cell; mhz 2; destroy_all
        echo 0 >$CHIP/forgetful; load_cpufreq
    """,
    "sensor": "attempt cell create sensor.cell",
    "sensor mended": """
        echo 9100000.thermal-sensor >/sys/bus/platform/drivers/chip/unbind
        bulkhead cell create sensor.cell; destroy_all
        echo 9100000.thermal-sensor >/sys/bus/platform/drivers/chip/bind
    """,
    "cut off": "bulkhead disable; bulkhead enable cut-off.cell; attempt seal",
    "cut off mended": """
        mend seal --check; bulkhead seal --check
        echo 1200000 >$POLICY/scaling_max_freq; bulkhead disable; bulkhead enable system.cell
    """,
    "sealed": """
        bulkhead cell run both.cell timer.elf -c 'period=1000000 ticks=1 reports=0' >&2
        echo powersave >$CPUS/cpufreq/policy0/scaling_governor; wait_for at 0 400
        bulkhead seal >&2; mhz 0; grep '^0 ' $SYS/cpu_clocks; trip
    """,
    "critical": never_ends("""
        rm -f /sbin/poweroff; mkdir -p /sbin
        printf '#!/bin/sh\\nexec busybox poweroff -f\\n' >/sbin/poweroff; chmod +x /sbin/poweroff
        # Setting its mode waits until the terminal has sent the last step's result.
        stty -opost </dev/console
        heat 50000 110000; sleep 1000
    """),
}


@pytest.fixture(scope="module", params=chip.KERNELS)
def run(request):
    tree = tree_with(chip.TREE)
    cells = {
        f"{name}.cell": descriptors(
            f'{chip.RESERVATION}[cells.{name}]\nmemory = "2MiB"\n{keys}', tree
        )[name].encode()
        for name, keys in OTHERS.items()
    }
    cut_off = SYSTEM.replace("@9102000", "@9101000")
    cells["cut-off.cell"] = descriptors(cut_off, tree)["system"].encode()
    governors = ["governor_userspace", "cpufreq_powersave", "cpufreq_userspace"]
    return boot_with_tree(
        STEPS,
        tree,
        kernel=request.param,
        system=SYSTEM,
        add=[chip.module_for(request.param)],
        module=["cpufreq-dt", "fixed", "imx-bus", *governors],
        files=cells,
        prelude=PRELUDE + chip.HELPERS + HELPERS,
    )


def test_dram_and_buses_stay_at_their_top_rate_while_enabled(run):
    assert run["start"].output == "400,400,400\n"
    rates, *controls = run["memory"].output.split()
    assert rates == "1200,1200,400"
    assert controls == ["none", "denied", "denied", "disabled", "denied", "denied"]
    assert run["memory shown"].output.split() == ["/bus", "/busfreq", "/dram", "/lpm"]


def test_bus_whose_driver_binds_later_is_held_too(run):
    assert run["late bus"].output.split() == ["1200", "denied"]


def test_dram_and_buses_scale_again_after_disable(run):
    assert run["memory again"].output.split() == ["400,400", "written", "enabled", "written"]


def test_cpufreq_driver_that_loads_under_a_cell_leaves_its_clock_alone(run):
    assert run["late driver"].output.split() == ["800", "0"]


def test_whole_cluster_waits_for_the_driver_that_can_cool_it(run):
    assert run["awaited driver"].output == "1200\n"


def test_no_governor_or_limit_moves_a_clock_that_a_cell_or_its_cache_runs_on(run):
    assert run["shared"].output.split() == ["400,1200,1200", "denied", "denied", "0"]


def test_trip_slows_a_shared_cluster_until_it_has_cooled(run):
    assert sorted(run["shared trip"].output.splitlines()) == [
        "1 1200000 1200000 0",
        "2-3 1200000 400000 1",
    ]


def test_list_shows_the_held_clocks_and_their_trips(run):
    first, table = run["shown"].output.split("\n", 1)
    clock = {"cpus": [2, 3], "held_khz": 1200000, "khz": 1200000, "throttles": 1}
    assert clock in json.loads(first)["cpu_clocks"]
    assert "CPUs 2-3: held at 1200 MHz; heat has slowed them 1 time\n" in table


def test_trip_slows_a_cluster_where_linux_has_no_cpu(run):
    assert run["owned"].output.split() == ["1200", "400", "1200"]
    assert run["last cpu leaves"].status == 0, run["last cpu leaves"]
    assert run["sealed"].status == 0, run["sealed"]


def test_destroy_gives_the_clocks_back_as_they_were(run):
    coolers = [f"cpufreq-cpu{cpu}" for cpu in range(3)]
    assert re.sub("cpu3", "cpu2", run["released"].output).split() == ["written"] * 2 + coolers


def test_thermal_limit_of_the_moment_does_not_outlast_the_heat(run):
    assert run["hot from the start"].output == "400\n"


def test_maximum_that_was_set_before_create_is_the_cells_rate(run):
    assert run["chosen"].output == "800\n"


def test_cluster_that_was_offline_before_enable_is_held_and_cooled(run):
    assert run["offline before"].output.split() == ["1200", "0-1"]


def test_clock_that_cannot_be_set_is_refused_and_not_left_held(run):
    check_refused(run["stuck"], r"cannot set the clock of CPU \d", "driver", "CLOCK_NOT_HELD")


def test_maximum_that_is_written_through_an_open_file_is_put_back(run):
    assert run["open file"].status == 0, run["open file"]


def test_change_that_failed_is_tried_again_where_linux_has_no_cpu(run):
    assert run["retried"].status == 0, run["retried"]


def test_regulator_that_cpufreq_uses_is_not_unbound(run):
    check_refused(run["rail"], "needed by Linux's device cpu1", "driver", "DEVICE_NEEDED")


def test_cpufreq_driver_can_go_under_a_cell(run):
    assert run["driver goes"].output == ""


def test_cluster_that_no_trip_could_slow_is_refused_and_the_printed_line_mends_it(run):
    check_refused(run["forgetful"], "could slow CPU 2", "driver", "CLOCK_UNCOOLED")
    assert run["forgetful mended"].output == "400\n"


def test_seal_that_would_end_throttling_is_refused_and_the_printed_line_mends_it(run):
    check_refused(run["cut off"], "could slow CPU 2", "driver", "SEAL_ENDS_COOLING")
    assert run["cut off mended"].status == 0, run["cut off mended"]


def test_cpu_whose_controls_the_seal_takes_is_left_at_its_top_rate(run):
    assert run["sealed"].output == "1200\n0 1200000 1200000 0\n"


def test_sensor_of_a_zone_is_lent_only_once_the_user_has_unbound_it(run):
    check_refused(run["sensor"], r"thermal zone \w+-thermal", "driver", "SENSOR_IN_USE")
    assert run["sensor mended"].status == 0, run["sensor mended"]


def test_critical_trip_ends_the_machine_with_the_cells_at_their_lowest_rate(run):
    assert "critical" not in run.steps
    assert "the cluster is left at 400 MHz" in run.console


def test_seal_that_takes_a_cpus_regulator_names_that_cpu_to_the_driver():
    system = SYSTEM.replace("clock-controller@9102000", "regulator@9103000")
    assert b"/cpus/cpu@1" in descriptors(system, tree_with(chip.TREE))["system"].encode()
