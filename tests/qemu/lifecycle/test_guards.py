# SPDX-License-Identifier: BSD-2-Clause
"""The driver keeps Linux from harming cells, and commands from harming each other."""

import pytest

from bulkhead_ci.options import KERNEL_TROUBLE
from harness import boot, built, never_ends
from qemu.commands import ENABLE, FOR_EVER, PRELUDE, check_refused

pytestmark = pytest.mark.either_gic

SYSTEM = """
[cells.pair]
cpus = [2, 3]
memory = "64MiB"

[cells.single]
cpus = [1]
memory = "4MiB"
"""
# Lets the kernel's own fault injection fail a CPU's next step out of this state.
FAIL_OFFLINE = """
state=$(grep 'workqueue:online' $CPUS/hotplug/states | cut -d: -f1)
echo $state >$CPUS/cpu3/hotplug/fail
"""
STEPS = {
    "enable": f"{ENABLE}; snapshot >pristine",
    "rmmod": "unchanged rmmod bulkhead",
    "suspend": "unchanged sh -c 'echo freeze >/sys/power/state'; dmesg | tail",
    "hibernate": "unchanged sh -c 'echo disk >/sys/power/state'; dmesg | tail",
    "online": f"""
        bulkhead cell run pair.cell {FOR_EVER}
        unchanged sh -c "echo 1 >$CPUS/cpu3/online"
        destroy_all
    """,
    "was offline": """
        echo 0 >$CPUS/cpu2/online
        bulkhead cell run pair.cell smp.elf
        bulkhead cell wait pair --timeout 100
        destroy_all
        cat $CPUS/online
        echo 1 >$CPUS/cpu2/online
    """,
    "last online CPU": """
        echo 0 >$CPUS/cpu0/online
        echo 0 >$CPUS/cpu1/online
        attempt cell create pair.cell
        echo 1 >$CPUS/cpu0/online
        echo 1 >$CPUS/cpu1/online
    """,
    "rollback": f"{FAIL_OFFLINE} attempt cell create pair.cell",
    "provisional": """
        ./requests provisional pair.cell >created &
        wait_for grep -qs done created
        attempt cell load pair hello.elf
        kill -9 $!
        wait $! 2>/dev/null || true
    """,
    "after the kill": "snapshot | diff pristine -",
    "killed": """
        for delay in 0 20000 50000 100000 200000 300000 500000; do
            bulkhead cell run pair.cell timer.elf -c 'period=100000 reports=0' &
            usleep $delay
            kill -9 $! 2>/dev/null || true
            wait $! 2>/dev/null || true
            if state_is pair running; then
                bulkhead cell destroy pair &
                usleep $delay
                kill -9 $! 2>/dev/null || true
                wait $! 2>/dev/null || true
                if state_is pair running; then bulkhead cell destroy pair; fi
            fi
            snapshot | diff pristine -
        done
    """,
    "same command": """
        for command in "create single.cell" "destroy single"; do
            for copy in 1 2 3; do
                { bulkhead cell $command 2>/dev/null && echo won || echo lost; } &
            done | sort | xargs
        done
        snapshot | diff pristine -
    """,
    "different commands": """
        cycle() {
            for round in 1 2 3; do
                bulkhead cell run $1.cell hello.elf
                bulkhead cell wait $1 --timeout 100
                cell_said $1 Hello
                bulkhead cell destroy $1
            done
        }
        cycle pair & first=$!
        cycle single & second=$!
        while [ ! -e done ]; do bulkhead cell list; bulkhead cell stats; done >/dev/null &
        wait $first
        wait $second
        touch done
        wait $!
        snapshot | diff pristine -
    """,
    "readers": """
        read_all() { cat $SYS/memory_free $SYS/cpus/*/exits $SYS/cells/*/state; bulkhead console; }
        while [ ! -e finished ]; do read_all || true; done >/dev/null 2>&1 &
        for round in 1 2 3 4 5; do
            bulkhead disable
            bulkhead enable system.cell
        done
        touch finished
        wait $!
        bulkhead disable
        rmmod bulkhead
    """,
}


@pytest.fixture(
    scope="module",
    params=["6.12", *(pytest.param(other, marks=pytest.mark.slow) for other in ("6.1", "6.12-rt"))],
)
def run(gic, request):
    options = {"gic": gic, "kernel": request.param, "add": ["tests/tool/requests"]}
    return boot(STEPS, system=SYSTEM, prelude=PRELUDE, **options)


def test_module_stays_while_enabled(run):
    assert run["rmmod"].output == "status 1\n"


@pytest.mark.parametrize("sleep", ["suspend", "hibernate"])
def test_sleep_is_refused_while_enabled(run, sleep):
    assert run[sleep].output.startswith("status 1\n")
    assert "busy" in run[sleep].stderr
    assert "run `bulkhead disable` first" in run[sleep].output


def test_lent_cpu_cannot_come_online(run):
    assert run["online"].output == "status 1\n"
    assert "busy" in run["online"].stderr


def test_cpu_that_was_offline_stays_so_after_destroy(run):
    assert run["was offline"].output == "0-1,3\n"


def test_linux_keeps_its_last_online_cpu(run):
    check_refused(run["last online CPU"], "last online CPU", "driver", "LAST_CPU")


def test_cpus_come_back_when_a_later_one_cannot_go_offline(run):
    check_refused(run["rollback"], "would not let go of CPU 3", "driver", "CPU_STAYS_ONLINE")


def test_half_made_cell_is_its_makers_alone_and_dies_with_it(run):
    check_refused(run["provisional"], "still setting this cell up", "driver", "PROVISIONAL")
    assert run["after the kill"].output == ""


def test_killed_command_is_done_wholly_or_not_at_all(run):
    assert run["killed"].output == ""


def test_one_of_several_equal_commands_wins(run):
    assert run["same command"].output == "lost lost won\n" * 2


def test_commands_on_different_cells_may_overlap(run):
    assert run["different commands"].output == ""


def test_readers_survive_disable_and_enable(run):
    assert run["readers"].status == 0, run["readers"]


@pytest.mark.parametrize(("gic_version", "kernel"), [(3, "6.12"), (2, "6.1")])
def test_kexec_gets_the_whole_machine(gic_version, kernel):
    code = built("tests/tool/where.bin").read_bytes()
    script = f"{ENABLE}; bulkhead cell run hello.cell {FOR_EVER}; ./kexec next.bin"
    # That driver's removal waits for the chain of reboot notifiers.
    run = boot(
        {"kexec": never_ends(f"modprobe sbsa_gwdt; {script}")},
        system='root.watchdog = "60s"\n[cells.hello]\ncpus = [1]\nmemory = "16MiB"\n',
        module="sbsa_gwdt",
        files={"next.bin": code[:0x7F8] + b"s" + code[0x7F9:]},
        add=["tests/tool/kexec"],
        append="loglevel=7",
        gic=gic_version,
        kernel=kernel,
        smp=2,
        status=KERNEL_TROUBLE,  # the next kernel powers off, unannounced
    )
    before, _, after = run.console.partition("bulkhead: disabled")
    assert "destroying all cells" in before, run.console
    assert "where 60000000" in after, run.console
    assert "WARNING" not in run.console
