# SPDX-License-Identifier: BSD-2-Clause
"""`up` and `down` beside a probing driver and each other, on CPUs that Linux numbers otherwise."""

import json

import pytest

from harness import boot
from qemu.commands import PRELUDE, board_tree, check_refused, descriptors
from qemu.root_cell import DISK, interrupt_counts, programs

# The file's CPUs 2 and 3 are Linux's 1 and 2.
SYSTEM = """
boot_cpu = 3

[cells.first]
cpus = [2]
memory = "2MiB"
image = "hello.elf"
critical = true

[cells.second]
cpus = [3]
memory = "2MiB"
image = "hello.elf"
"""
HELPERS = """
STALL=/sys/module/stall/parameters
begin_probe() {
    echo 0000:00:05.0 >/sys/bus/pci/drivers/stall/unbind
    echo 1 >$STALL/hold
    echo 0000:00:05.0 >/sys/bus/pci/drivers/stall/bind &
    wait_for grep -qs Y $STALL/probing
}
end_probe() { echo 0 >$STALL/hold; }
is_pausing() { grep -q msleep /proc/$1/wchan; }
all_online() { [ $(cat $CPUS/online) = 0-3 ]; }
show() { echo $(cat $SYS/enabled $CPUS/online) $(ls $SYS/cells); }

# An `up` that has started the first cell, and waits for the image of the second.
begin_slow_up() {
    rm -rf slow; mkdir slow; cp *.cell first.image manifest.txt bulkhead.ko slow
    mkfifo slow/second.image
    bulkhead up slow &
    slow=$!
    wait_for grep -qs 'wait_for_partner\\|pipe_\\|fifo' /proc/$slow/wchan
}
# behind ARGUMENTS...: starts a command, and waits until that waits for its turn.
behind() {
    : >/tmp/behind
    bulkhead "$@" 2>/tmp/behind &
    waiter=$!
    wait_for grep -qs 'waiting for another' /tmp/behind
}
"""
STEPS = {
    "two from nothing": """
        bulkhead up . >&2 & one=$!
        bulkhead up . >&2 & other=$!
        wait $one; wait $other
        show; cat $SYS/cells/first/starts $SYS/cells/second/starts
    """,
    "taken": "attempt cell create twin.cell; cat $SYS/cells/first/cpus >/tmp/cpus",
    "numbers": "cat /tmp/cpus; bulkhead doctor system.cell --json",
    "up behind a failure": """
        bulkhead down
        begin_slow_up; behind up .
        kill $slow; fails wait $slow; wait $waiter
        show
    """,
    "down behind up": """
        bulkhead down
        begin_slow_up; behind down
        cat second.image >slow/second.image; wait $slow; wait $waiter
        show
    """,
    "overtaken": """
        for command in 'down --force' 'cell destroy first'; do
            begin_slow_up; bulkhead $command
            cat second.image >slow/second.image; fails wait $slow
            show
        done
    """,
    "up in a probe": """
        insmod stall.ko; begin_probe
        bulkhead up . & command=$!
        wait_for is_pausing $command; sleep 2; end_probe
        wait $command; show
    """,
    "down in a probe": """
        begin_probe
        bulkhead down & command=$!
        wait_for is_pausing $command; sleep 2; end_probe
        wait $command; show
    """,
    "killed in a probe": """
        bulkhead up .; begin_probe
        bulkhead cell destroy second & command=$!
        wait_for is_pausing $command; kill $command; fails wait $command
        cat $CPUS/online
        end_probe; bulkhead down; wait_for all_online
        dmesg | grep 'CPU 2 is'
    """,
    "msis": """
        modprobe virtio_blk; wait_for test -b /dev/vda
        transfer() {
            dd if=/dev/vda of=/dev/null bs=4k count=8 iflag=direct 2>/dev/null
            grep req.0 /proc/interrupts
        }
        transfer; bulkhead enable system.cell; transfer; bulkhead disable; transfer
    """,
}


@pytest.fixture(scope="module")
def run():
    twin = descriptors(
        SYSTEM.replace("first", "twin").replace('image = "hello.elf"', ""), board_tree()
    )["twin"]
    return boot(
        STEPS,
        system=SYSTEM,
        add=programs("stall/stall.ko"),
        files={"twin.cell": twin.encode()},
        qemu=f"{DISK},num-queues=1 -device pci-testdev,addr=5",
        prelude=PRELUDE + HELPERS,
    )


UP = "1 0,3 first root second"
DOWN = "0 0-3"


def test_two_ups_at_once_both_succeed_and_start_each_cell_once(run):
    assert run["two from nothing"].output.splitlines() == [UP, "1", "1"]


def test_up_that_fails_does_not_undo_the_work_of_another(run):
    assert run["up behind a failure"].output.strip() == UP


def test_down_waits_for_an_up_and_then_undoes_all_of_it(run):
    assert run["down behind up"].output.strip() == DOWN


def test_up_fails_if_a_command_that_does_not_wait_has_undone_part_of_it(run):
    assert run["overtaken"].output.splitlines() == [DOWN, DOWN]
    assert "disabled meanwhile" in run["overtaken"].stderr
    assert "first: another command has destroyed it" in run["overtaken"].stderr


def test_up_waits_while_a_pci_driver_probes(run):
    assert run["up in a probe"].output.strip() == UP


def test_down_gives_every_cpu_back_although_a_pci_driver_probes(run):
    assert run["down in a probe"].output.strip() == DOWN


def test_cpu_comes_back_after_the_probe_although_its_command_was_killed(run):
    online, said = run["killed in a probe"].output.splitlines()
    assert online == "0,3" and "only once Linux allows CPU hotplug" in said


def test_msis_stay_on_their_cpu_although_the_descriptor_numbers_it_otherwise(run):
    counts = [interrupt_counts(line, "req.0") for line in run["msis"].output.splitlines()]
    assert [[count > 0 for count in each] for each in counts] == [[True, False, False, False]] * 3
    assert counts[0] < counts[1] < counts[2]


def test_refusal_gives_a_cpu_the_number_that_sysfs_has(run):
    assert run["numbers"].output.splitlines()[0] == "1"
    check_refused(run["taken"], "CPU 1 belongs to first", "hypervisor", "CPU_TAKEN")


def test_doctor_says_which_boot_cpu_makes_the_numbers_agree(run):
    checks = json.loads(run["numbers"].output.splitlines()[1])["checks"]
    assert any(check["text"].endswith("set boot_cpu = 0") for check in checks)


@pytest.fixture(scope="module")
def stuck():
    steps = {
        "enable": "insmod bulkhead.ko; insmod stall.ko; begin_probe; attempt enable system.cell",
        "create": """
            bulkhead enable system.cell & command=$!
            wait_for is_pausing $command; end_probe; wait $command
            bulkhead cell create first.cell
            begin_probe; attempt cell create second.cell
        """,
        "down": "bulkhead down || echo status $?; show",
        "later": "fails rmmod bulkhead; end_probe; wait_for all_online; wait_for rmmod bulkhead",
    }
    qemu = "-machine iommu=smmuv3 -device pci-testdev,addr=5"
    add = programs("stall/stall.ko")
    return boot(steps, system=SYSTEM, add=add, qemu=qemu, prelude=PRELUDE + HELPERS)


@pytest.mark.slow
def test_probe_that_does_not_end_is_named_as_the_cause(stuck):
    check_refused(stuck["enable"], "kept 0000:00:05.0 busy", "driver", "STILL_PROBING")
    check_refused(stuck["create"], "CPU 2 .*probe", "driver", "CPU_NEEDED_NOW")


@pytest.mark.slow
def test_down_that_leaves_a_cpu_offline_says_so_and_the_cpu_comes_later(stuck):
    assert stuck["down"].output.splitlines() == ["status 1", "0 0,2-3"]
    assert "Linux has not taken CPU 1 back" in stuck["down"].stderr
    assert stuck["later"].status == 0, stuck["later"]
