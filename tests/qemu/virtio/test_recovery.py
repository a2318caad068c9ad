# SPDX-License-Identifier: BSD-2-Clause
"""A Linux cell's disks lose nothing when their daemon is killed, or when the root panics."""

import re

import pytest

from harness import boot, never_ends
from qemu import virtio_guest
from qemu.commands import ENABLE
from qemu.linux_guest import facts

pytestmark = [pytest.mark.slow, pytest.mark.minutes(3)]

KILLS = 50
SYSTEM = """
[cells.rt]
cpus = [1]
memory = "256MiB"
virtio = [
    { type = "block", path = "/dev/vda" },
    { type = "block", path = "/tmp/scratch.img" },
    { type = "rng" },
]
"""
IN_CELL = {
    # Each block holds its offset and the round, so neither a lost write nor a stray one passes.
    "verify": """
        round=0
        until [ -e /tmp/enough ]; do
            round=$((round + 1))
            fio --name=verify --filename=/dev/vdb --direct=1 --ioengine=libaio --iodepth=32 \\
                --rw=randwrite --bssplit=4k/80:16k/15:256k/5 --fdatasync=64 --randseed=$round \\
                --verify=pattern --verify_pattern="%o\\"round $round\\"" --verify_fatal=1 \\
                --verify_backlog=256 --thread --minimal >/tmp/fio
        done
        echo "rounds: $round"
    """,
    "finish": """
        touch /tmp/enough
        until [ -e /tmp/status ]; do sleep 0.5; done
        cat /tmp/verified /tmp/status
        echo "random: $(head -c 4096 /dev/hwrng | wc -c)"
        echo "in flight: $(echo $(cat /sys/block/vdb/inflight))"
        echo "complaints: $(dmesg | grep -ciE 'I/O error|is not a head|out of range')"
    """,
}
STEPS = {
    "boot": f"""
        {ENABLE}; find_disk; truncate -s 32M /tmp/scratch.img
        boot_from_disk rt
        ask rt 'modprobe virtio_rng'
        ask rt '{{ sh -e verify >/tmp/verified 2>&1; echo "status: $?" >/tmp/status; }} & true'
    """,
    # Stopping the daemon first shows how many requests it dies with.
    "kills": f"""
        count() {{ sed -n "s/^$1 //p" $SYS/cells/rt/virtio/1; }}
        has_served() {{ [ "$(count requests)" -gt "$1" ]; }}
        for _ in $(seq {KILLS}); do
            wait_for has_served $(($(count requests) + 20))
            kill -STOP "$(daemon_pid rt)"
            echo "depth $(count depth)"
            kill_daemon rt
        done
    """,
    "finish": "ask rt 'sh finish'",
    "flush": "ask rt 'seq 100000 >/flushed; sync'",
    "panic": never_ends("echo c >/proc/sysrq-trigger"),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recovery")
    disk = virtio_guest.guest_disk(folder, "160M", programs=["fio"], files=IN_CELL)
    result = boot(
        STEPS,
        smp=2,
        system=SYSTEM,
        add=virtio_guest.boot_files(folder),
        qemu=virtio_guest.as_roots_disk(disk),
        prelude=virtio_guest.PRELUDE,
        expect_panic="end Kernel panic",
        timeout=1200,
    )
    return result, disk


def test_fio_verifies_while_the_daemon_is_killed(run):
    result, _ = run
    depths = [int(depth) for depth in re.findall(r"depth (\d+)", result["kills"].stdout)]
    assert len(depths) == KILLS and any(depths), depths
    said = facts(result["finish"].stdout)
    assert (said["status"], said["complaints"]) == ("0", "0"), result["finish"].stdout
    assert (said["in flight"], said["random"]) == ("0 0", "4096")


def test_what_was_flushed_is_in_the_image_after_a_panic(run):
    _, disk = run
    expected = [str(number) for number in range(1, 100_001)]
    assert virtio_guest.read_from_disk(disk, "/flushed").split() == expected
