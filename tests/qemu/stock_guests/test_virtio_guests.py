# SPDX-License-Identifier: BSD-2-Clause
"""Debian's kernel and U-Boot, as they come, on virtio devices that the root serves."""

import json
import re
import struct

import pytest

from bulkhead_ci import software
from harness import boot, never_ends
from qemu import virtio_guest
from qemu.commands import ENABLE, check_refused
from qemu.linux_guest import facts

SYSTEM = """
[cells.rt]
cpus = [1]
memory = "192MiB"
interrupts = "{mode}"
virtio = [
    {{ type = "block", path = "/dev/vda" }},
    {{ type = "net", tap = "rt0" }},
    {{ type = "rng" }},
    {{ type = "vsock", cid = 3 }},
    {{ type = "vhost-user", device = "fs", socket = "/tmp/share.sock", tag = "share" }},
]
"""
IN_CELL = {
    "use-all": """
        echo "root: $(awk '$2 == "/" { print $1, $3 }' /proc/mounts)"
        modprobe -a virtio_net virtio_rng vmw_vsock_virtio_transport
        ip address add 10.0.9.2/24 dev eth0; ip link set eth0 up
        echo "ping: $(ping -c 3 -i 0.1 -w 60 10.0.9.1 | grep -o '[0-9]* packets received')"
        echo "random: $(head -c 4096 /dev/hwrng | wc -c)"
        mount -t virtiofs share /mnt
        echo "shared: $(cat /mnt/from-root)"
        echo from the cell >/mnt/from-cell
        echo "vsock: $(echo hello | socat -t 60 - VSOCK-CONNECT:2:5000)"
        echo "errors: $(dmesg -r | grep -c '^<[0-3]>')"
    """,
    # The kernel is told to leave the write in its page cache.
    "write": """
        echo 0 >/proc/sys/vm/dirty_writeback_centisecs
        mount -o remount,commit=3600 /
        echo "$1" >"/$1"
    """,
}
HELPERS = f"""
share() {{
    mkdir -p /tmp/share; echo from the root >/tmp/share/from-root
    {virtio_guest.VIRTIOFSD} --socket-path=/tmp/share.sock -o source=/tmp/share \\
        -o sandbox=chroot >/tmp/virtiofsd.log 2>&1 &
    wait_for grep -qs share.sock /proc/net/unix
}}
# It takes QEMU's locks on the disk.
qemu_with_disk() {{
    exec qemu-storage-daemon --pidfile /tmp/qemu.pid \\
        --blockdev driver=host_device,node-name=file,filename=/dev/vda \\
        --nbd-server addr.type=unix,addr.path=/tmp/nbd.sock \\
        --export type=nbd,id=disk,node-name=file,writable=on
}}
"""
STEPS = {
    "enable": f"{ENABLE}; find_disk; mkdir -p /var/run",
    "held by QEMU": """
        qemu_with_disk >/dev/null 2>&1 &
        wait_for test -e /tmp/qemu.pid
        attempt cell create rt.cell
        kill $!; wait $!
    """,
    "boot": """
        share; boot_from_disk rt
        ip address add 10.0.9.1/24 dev rt0
        socat VSOCK-LISTEN:5000 EXEC:'tr a-z A-Z' >/dev/null 2>&1 &
        ask rt 'sh -e use-all'
        echo "written: $(cat /tmp/share/from-cell)"
    """,
    "held by the cell": "fails sh -c '. steps/prelude; qemu_with_disk'",
    "stats": "bulkhead cell stats rt --json",
    "down": "ask rt 'sh -e write down'; bulkhead down",
    "reboot": never_ends("""
        bulkhead enable system.cell; share; boot_from_disk rt
        ask rt 'sh -e write reboot'; reboot -f
    """),
}


@pytest.fixture(scope="module")
def linux(gic, mode, tmp_path_factory):
    folder = tmp_path_factory.mktemp("linux")
    disk = virtio_guest.guest_disk(folder, programs=["socat"], files=IN_CELL)
    run = boot(
        STEPS,
        gic=gic,
        smp=2,
        system=SYSTEM.format(mode=mode),
        add=virtio_guest.boot_files(folder),
        qemu=virtio_guest.as_roots_disk(disk),
        module=virtio_guest.ROOT_MODULES,
        program=["socat", "qemu-system-common"],
        prelude=virtio_guest.PRELUDE + HELPERS,
        timeout=1200,
    )
    return run, disk


@pytest.mark.slow
def test_linux_runs_from_its_disk_and_uses_every_device(linux):
    run, _ = linux
    assert facts(run["boot"].output) == {
        "root": "/dev/vda ext4",
        "ping": "3 packets received",
        "random": "4096",
        "shared": "from the root",
        "vsock": "HELLO",
        "errors": "0",
        "written": "from the cell",
    }


@pytest.mark.slow
def test_every_device_has_counted_its_requests(linux):
    run, _ = linux
    devices = json.loads(run["stats"].output)["cells"][0]["virtio"]
    assert [min(d["requests"], d["bytes_in"], d["max_depth"]) > 0 for d in devices] == [True] * 5


@pytest.mark.slow
def test_qemu_and_a_cell_keep_each_other_from_a_disk(linux):
    run, _ = linux
    check_refused(run["held by QEMU"], "/dev/vda is locked by another cell, a QEMU")
    assert re.search(r'Failed to get .*"write" lock', run["held by the cell"].stderr)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["down", "reboot"])
def test_unsynced_write_outlives_the_cell(linux, way):
    run, disk = linux
    assert run["down"].stderr == ""
    assert virtio_guest.read_from_disk(disk, f"/{way}") == f"{way}\n"


SMALL_SYSTEM = """
[cells.rt]
cpus = [1]
memory = "192MiB"
virtio = [{ type = "block", path = "/dev/vda" }, { type = "net", tap = "rt0", vhost = false }]
"""


def test_linux_needs_no_other_program_in_the_root_for_its_disk_and_network(tmp_path):
    disk = virtio_guest.guest_disk(tmp_path, size="16M", files=IN_CELL)
    in_cell = "modprobe virtio_net; ifconfig eth0 10.0.9.2; ping -c 1 -w 60 10.0.9.1"
    steps = {
        "boot": f"{ENABLE}; find_disk; boot_from_disk rt; ifconfig rt0 10.0.9.1",
        "use": f"ask rt '{in_cell}; sh -e write down'; bulkhead down",
    }
    run = boot(
        steps,
        smp=2,
        system=SMALL_SYSTEM,
        add=virtio_guest.boot_files(tmp_path),
        qemu=virtio_guest.as_roots_disk(disk),
        module="tun",
        prelude=virtio_guest.PRELUDE,
    )
    assert "1 packets received" in run["use"].output
    assert virtio_guest.read_from_disk(disk, "/down") == "down\n"


LOADER = """
[cells.loader]
cpus = [1]
memory = "256MiB"
interrupts = "{mode}"
regions = [{{ guest = 0x04000000, size = "256KiB" }}]
virtio = [{{ type = "block", path = "/dev/vda" }}]
"""
BOOT_MENU = """
label debian
    linux /Image
    initrd /initrd
    append console=ttyAMA0 quiet cryptomgr.notests nokaslr disk=/dev/vda1
"""
SECTOR = 512
FIRST_SECTOR = 2048


def put_into_partition(disk):
    """U-Boot looks for a menu only in partitions. This one is bootable, and of Linux's type."""
    content = disk.read_bytes()
    entry = struct.pack("<B3xB3xII", 0x80, 0x83, FIRST_SECTOR, len(content) // SECTOR)
    table = (bytes(446) + entry).ljust(SECTOR - 2, b"\0") + b"\x55\xaa"
    disk.write_bytes(table.ljust(FIRST_SECTOR * SECTOR, b"\0") + content)


@pytest.mark.slow
def test_u_boot_loads_the_kernel_from_its_disk(mode, tmp_path):
    """Nothing is typed: U-Boot finds the disk and its menu by itself."""
    boot_files = {path.name: path.read_bytes() for path in virtio_guest.boot_files(tmp_path)}
    boot_files["extlinux/extlinux.conf"] = BOOT_MENU.encode()
    disk = virtio_guest.guest_disk(tmp_path, size="128M", at_top=boot_files)
    put_into_partition(disk)
    steps = {
        "boot": f"""
            {ENABLE}; find_disk
            bulkhead cell run loader.cell u-boot.bin -a 0x40200000
            ask loader 'grep " / " /proc/mounts'; bulkhead cell console loader
        """
    }
    run = boot(
        steps,
        gic=3 if mode == "virtual" else 2,
        smp=2,
        system=LOADER.format(mode=mode),
        add=[software.arm64_package("u-boot-qemu") / "usr/lib/u-boot/qemu_arm64/u-boot.bin"],
        qemu=virtio_guest.as_roots_disk(disk),
        prelude=virtio_guest.PRELUDE,
    )
    assert run["boot"].output.startswith("/dev/vda1 / ext4")
    assert "Retrieving file: /Image" in run["boot"].output
