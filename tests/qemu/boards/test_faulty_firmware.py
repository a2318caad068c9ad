# SPDX-License-Identifier: BSD-2-Clause
"""Lending CPUs and stopping cells under firmware that misbehaves as real boards' does."""

import pytest

from harness import Boot, boot
from qemu import guests
from qemu.commands import ENABLE, PRELUDE, check_refused
from qemu.faulty_firmware import Fault, firmware

SYSTEM = """
[cells.one]
cpus = [1]
memory = "2MiB"

[cells.two]
cpus = "2-3"
memory = "2MiB"
interrupts = "direct"
"""
HELPERS = """
cpus() { echo "online $(cat $CPUS/online) parked $(cat $SYS/parked_cpus 2>/dev/null)"; }
all_work() { for cpu in 0 1 2 3; do taskset -c $cpu true; done; }
greet() { bulkhead cell run $1.cell hello.elf >/dev/null; wait_for cell_said $1 Hello; }
lend() { greet $1; bulkhead cell destroy $1; }
"""
ALL_BACK = "online 0-3 parked \n"


def boot_with(steps: dict[str, str], faults: Fault, gic: int, chip: str = "", **more) -> Boot:
    with firmware(faults, gic, chip) as options:
        return boot(steps, system=SYSTEM, prelude=PRELUDE + HELPERS, **options, **more)


@pytest.fixture(scope="module", params=[3, pytest.param(2, marks=pytest.mark.slow)])
def unknown(request: pytest.FixtureRequest) -> Boot:
    """Nothing tells the driver of these faults. CPU 3 has never been started."""
    steps = {
        "enable": f"{ENABLE}; cat $SYS/features",
        "never online": "lend two; cpus; lend two; echo 1 >$CPUS/cpu3/online; all_work",
        "any order": """
            greet one; greet two; bulkhead cell destroy one; greet one
            bulkhead cell destroy two; bulkhead cell destroy one
            all_work; cpus
        """,
        "asleep": """
            bulkhead cell run two.cell ending.elf -c only=deaf_and_asleep >/dev/null
            wait_for cell_said two deaf
            bulkhead cell destroy two; all_work; cpus
        """,
        "again": "bulkhead disable; bulkhead enable system.cell; lend one; all_work; cpus",
    }
    options = {"append": "maxcpus=3", "add": ["inmates/tests/ending.elf"]}
    return boot_with(steps, Fault.LOSES_CPUS | Fault.MUTE_SDEI, request.param, **options)


def test_cpus_come_back_where_firmware_would_never_start_them_again(unknown: Boot) -> None:
    assert unknown["any order"].output == ALL_BACK
    assert unknown["again"].output == ALL_BACK


def test_cpu_that_was_offline_stays_parked_and_can_be_lent_again(unknown: Boot) -> None:
    assert unknown["never online"].output == "online 0-2 parked 3\n"


def test_sdei_that_never_delivers_is_not_relied_on(unknown: Boot) -> None:
    assert "sdei" not in unknown["enable"].output.split()
    assert unknown["asleep"].output == ALL_BACK


@pytest.mark.slow
@pytest.mark.minutes(1)
def test_linux_gets_its_cpu_back_a_hundred_times(gic: int) -> None:
    steps = {
        "lend": f"""
            {ENABLE}
            for round in $(seq 100); do lend one; taskset -c 1 echo back; done
        """,
        "firmware loses it": "echo 0 >$CPUS/cpu1/online; fails sh -c 'echo 1 >'$CPUS/cpu1/online",
        "disable": "wait_for grep -qs 1 $SYS/lost_cpus; attempt disable",
    }
    run = boot_with(steps, Fault.LOSES_CPUS, gic, timeout=1800)
    assert run["lend"].output == "back\n" * 100
    assert run["firmware loses it"].status == 0, run["firmware loses it"]
    check_refused(run["disable"], "CPU 1 never came back", "driver", "CPU_LOST")


@pytest.mark.slow
def test_every_deaf_direct_cell_stops_although_sdei_never_delivers(gic: int) -> None:
    ways = ["spinning", "asleep", "suspended", "waiting_for_an_event", "faulting"]
    steps = {
        how: f"""
            start guest ending only=deaf_and_{how}; await guest deaf
            bulkhead cell destroy guest; root_cpus_work
            echo "lost: $(cat /sys/kernel/bulkhead/lost_cpus)"
        """
        for how in ways
    }
    with firmware(Fault.MUTE_SDEI, gic) as options:
        run = guests.boot(steps, "direct", **options)
    for how in ways:
        assert run[how].output.endswith("lost: \n"), run[how]


@pytest.mark.slow
def test_raspberry_pi_5_never_has_a_cpu_powered_off() -> None:
    steps = {
        "offline": f"{ENABLE}; echo 0 >$CPUS/cpu2/online; cpus; lend two; cpus",
        "refused": "greet one; attempt disable",
        "disable": "bulkhead cell destroy one; bulkhead disable; all_work; dmesg | grep bringing",
    }
    run = boot_with(steps, Fault.LOSES_CPUS, 2, "brcm,bcm2712")
    assert run["offline"].output == "online 0-1,3 parked 2\n" * 2
    assert run["refused"].output.endswith("status 1\n")
    assert "bringing CPU 2 online" in run["disable"].output


@pytest.fixture(scope="module")
def imx8mp() -> Boot:
    steps = {
        "enable": f"{ENABLE}; cat $SYS/features",
        "offline": "echo 0 >$CPUS/cpu1/online; cpus; lend one; lend one; lend two; cpus",
    }
    return boot_with(steps, Fault.HANGS_IN_SDEI | Fault.FAILS_ONCE, 3, "fsl,imx8mp")


@pytest.mark.slow
def test_sdei_is_never_tried_where_that_would_hang_a_cpu(imx8mp: Boot) -> None:
    assert "sdei" not in imx8mp["enable"].output.split()


@pytest.mark.slow
def test_cpu_that_its_user_powered_off_is_lent_and_powered_off_again(imx8mp: Boot) -> None:
    assert imx8mp["offline"].output == "online 0,2-3 parked \n" * 2


@pytest.mark.slow
def test_disable_powers_off_a_parked_cpu_that_linux_can_start_later() -> None:
    commands = f"""
        {ENABLE}; lend two; cpus; bulkhead disable; cat $CPUS/online
        echo 1 >$CPUS/cpu3/online; all_work
    """
    run = boot_with({"disable": commands}, Fault(0), 3, append="maxcpus=3")
    assert run["disable"].output == "online 0-2 parked 3\n0-2\n"


@pytest.mark.slow
def test_create_is_refused_if_firmware_does_not_start_a_cpu() -> None:
    steps = {
        "create": f"{ENABLE}; echo 0 >$CPUS/cpu3/online; attempt cell create two.cell",
        "afterwards": "lend one; cpus; bulkhead disable",
    }
    run = boot_with(steps, Fault.ALWAYS_FAILS, 3)
    check_refused(run["create"], r"start CPU 3 \(PSCI error -6\)", "driver", "CPU_NOT_STARTED")
    assert run["afterwards"].output == "online 0-2 parked \n"
