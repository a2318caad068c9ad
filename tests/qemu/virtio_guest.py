# SPDX-License-Identifier: BSD-2-Clause
"""What the tests of virtio share: Debian's kernel on an ext4 disk, and ways to find a daemon."""

import shutil

from bulkhead_ci import software
from bulkhead_ci.initramfs import Initramfs
from bulkhead_ci.workspace import capture
from qemu import commands, linux_guest

ROOT_MODULES = ["tun", "vhost_net", "vhost_vsock"]
BOOT_MODULES = ["virtio_mmio", "virtio_blk", "crc32c_generic", "ext4"]
GUEST_MODULES = ["gpio_keys", "evdev", "virtio_net", "virtio_rng", "vmw_vsock_virtio_transport"]
VIRTIOFSD = "/usr/lib/qemu/virtiofsd"  # of the program qemu-system-common

DAEMON_PRELUDE = r"""
# The ID of the process that serves a cell's devices. It fails while there is none.
daemon_pid() {
    bulkhead cell list "$1" --json | sed -n 's/.*"pid":\([0-9][0-9]*\).*/\1/p' | grep .
}
parent_of() { awk '/^PPid/ { print $2 }' "/proc/$1/status"; }
daemon_is_not() { pid=$(daemon_pid "$1") && [ "$pid" != "$2" ]; }

# kill_daemon CELL: and waits for the next.
kill_daemon() {
    victim=$(daemon_pid "$1")
    kill -KILL "$victim"
    wait_for daemon_is_not "$1" "$victim"
}
"""
PRELUDE = f"""{commands.PRELUDE}{linux_guest.PRELUDE}{DAEMON_PRELUDE}
# boot_from_disk CELL: its first disk is a guest_disk(). Then `ask CELL COMMANDS` works.
boot_from_disk() {{ start_linux "$1"; await_shell "$1"; }}

# The root's own disk, which `as_roots_disk` gives it, is /dev/vda afterwards.
find_disk() {{ modprobe virtio_blk; wait_for test -b /dev/vda; }}
"""

INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s
mount -t devtmpfs devtmpfs /dev
modprobe -a {" ".join(BOOT_MODULES)}
until [ -b "${{disk:=/dev/vda}}" ]; do sleep 0.1; done
mount -t ext4 "$disk" /mnt
exec switch_root /mnt /init
"""


def boot_files(folder, kernel=software.DEFAULT_KERNEL):
    """Returns `Image` and `initrd`, for the `add` of a boot. The initrd only mounts `disk=`."""
    files = Initramfs()
    files.add_modules(software.kernel(kernel), BOOT_MODULES)
    files.write("init", INIT.encode(), executable=True)
    files.save(folder / "initrd")
    shutil.copy(software.kernel(kernel).image, folder / "Image")
    return [folder / "Image", folder / "initrd"]


def guest_disk(
    folder, size="64M", programs=(), files=None, at_top=None, kernel=software.DEFAULT_KERNEL
):
    """Returns an ext4 image: BusyBox, GUEST_MODULES, Debian's `programs`, and more.

    `files` are {name: text} for /work, and `at_top` are {path: bytes}.
    """
    content = Initramfs().with_init("cell-init")
    content.add_modules(software.kernel(kernel), GUEST_MODULES)
    for program in programs:
        content.copy(software.arm64_program(program), "")
    for name, text in (files or {}).items():
        content.write(f"work/{name}", text.encode())
    for path, data in (at_top or {}).items():
        content.write(path, data)
    content.unpack(folder / "root")
    make_ext4(folder / "disk.img", folder / "root", size)
    shutil.rmtree(folder / "root")
    return folder / "disk.img"


def make_ext4(image, content, size):
    capture("/sbin/mke2fs", "-q", "-t", "ext4", "-b", "4096", "-d", content, image, size)


def as_roots_disk(image):
    """QEMU's options. What reaches this disk can be read after the machine has ended."""
    return f"-drive if=none,id=disk,format=raw,file={image} -device virtio-blk-pci,drive=disk"


def read_from_disk(image, path):
    """Replays the journal as a mount would, and fails if the file system is damaged."""
    capture("/sbin/e2fsck", "-p", "-E", "journal_only", image)
    capture("/sbin/e2fsck", "-fn", image)
    return capture("/sbin/debugfs", "-R", f"cat {path}", image)
