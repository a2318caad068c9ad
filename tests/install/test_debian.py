# SPDX-License-Identifier: BSD-2-Clause
"""On a Debian system the packages install, DKMS builds, and systemd runs and logs the cells."""

import json
import re
from datetime import datetime

import pytest

from bulkhead_ci import software
from bulkhead_ci.initramfs import Initramfs
from bulkhead_ci.machine import Machine
from harness import BUILD, SOURCE, built
from install import debian_root
from install.shell import attempt, run

pytestmark = [pytest.mark.slow, pytest.mark.minutes(8)]

KERNEL = "6.1"
BOOT_SECONDS = 900
BOOT_ARGUMENTS = [
    "console=ttyAMA0 panic=-1 quiet cryptomgr.notests",
    "nokaslr",  # and so no KPTI, with which QEMU flushes its TLB at each entry to the kernel
    "systemd.wants=check.service systemd.mask=serial-getty@ttyAMA0.service",
]

INIT = """#!/bin/busybox sh
/bin/busybox --install -s
set -e
mount -t devtmpfs devtmpfs /dev
modprobe -a virtio_pci virtio_blk crc32c_generic ext4
until [ -e /dev/vda ]; do sleep 1; done
mount -t ext4 /dev/vda /mnt
cp -R /added/. /mnt/
[ ! -e /changes.tar ] || tar -xf /changes.tar -C /mnt
exec switch_root /mnt /sbin/init
"""
CHECK_SERVICE = """
[Unit]
After=multi-user.target
SuccessAction=reboot
FailureAction=poweroff

[Service]
Type=oneshot
IgnoreSIGPIPE=no
WorkingDirectory=/root
ExecStart=/bin/sh -e /root/check
StandardOutput=tty
TTYPath=/dev/console
"""
SYSTEM = """
[cells.motor]
cpus = [2]
memory = "16MiB"
image = "/usr/lib/bulkhead/inmates/control.elf"

[cells.disk]
cpus = [1]
memory = "16MiB"
image = "/usr/lib/bulkhead/inmates/timer.elf"
bootargs = "period=1000000 ticks=100000 reports=0"
virtio = [{ type = "block", path = "/root/disk.img" }]

[cells.crasher]
cpus = [3]
memory = "16MiB"
on_failure = "restart"
restart_limit = 2

[links.control]
peers = ["root", "motor"]
size = "64KiB"
"""
FIRST_BOOT = """
dpkg --install *.deb
echo "@dkms $(dkms status)"
truncate -s 1M disk.img
bulkhead config build system.toml --board /sys/firmware/fdt -o /etc/bulkhead
echo "@arguments $(cat /etc/bulkhead/boot-arguments.txt)"
"""
SECOND_BOOT = r"""
await() { for try in $(seq 90); do "$@" && return; sleep 1; done; false; }
# note NAME COMMAND...: prints the command's status.
note() { name=$1; shift; "$@" && echo "@$name 0" || echo "@$name $?"; }

systemctl status bulkhead --no-pager
echo "@cells $(bulkhead cell list --json)"
udevadm settle
echo "@link $(stat -c '%G %a' /dev/bulkhead-control)"
panel=/usr/lib/bulkhead/examples/control-panel
script='from bulkhead_config.link import Link; print(len(Link("control").receive()))'
echo "@python $(python3 -c "$script")"
echo "@telemetry $(setpriv --reuid=nobody --regid=bulkhead --clear-groups $panel 1500 1)"
dpkg --install bulkhead_*.deb
echo "@reinstalled $(bulkhead cell list --json)"

echo "@ready $(systemctl show -P Type bulkhead) $(systemctl is-active bulkhead)"
note verified systemd-analyze verify --man=no bulkhead.service bulkhead-health.service \
    bulkhead-recovery.service
note healthy await systemctl -q is-active bulkhead-health
cp /etc/bulkhead/motor.image good; echo x >>/etc/bulkhead/motor.image
note unhealthy await systemctl -q is-failed bulkhead-health
note bad_reload systemctl reload bulkhead
cp good /etc/bulkhead/motor.image
note reload systemctl reload bulkhead
note recovered await systemctl -q is-active bulkhead-health
systemctl kill --signal=KILL bulkhead-health
note revived await systemctl -q is-active bulkhead-health
systemctl kill --signal=KILL bulkhead || true
sleep 1
echo "@survivors $(bulkhead cell list --json)"

bulkhead cell load crasher /usr/lib/bulkhead/inmates/stray.elf -c delay_ms=500
bulkhead cell start crasher
note crashed bulkhead cell wait crasher
bulkhead cell load crasher chatter.elf -c 'lines=9000 burst=100 pause_us=50000'
bulkhead cell start crasher
bulkhead cell wait crasher

systemctl stop bulkhead
echo "@stopped $(cat /sys/kernel/bulkhead/enabled) $(cat /sys/devices/system/cpu/online)"
note unloaded rmmod bulkhead-link bulkhead
systemctl start bulkhead
"""
THIRD_BOOT = r"""
earlier() { journalctl --boot=-1 --no-pager "$@"; }
lines() { tr '\n' '~'; }
echo "@journal $(earlier -t bulkhead-crasher -o cat | grep -v ' [|<] [0-9]*$' | lines)"
printf '@fields %s\n' "$(earlier -o json BULKHEAD_KIND=fault BULKHEAD_RUN=3)"
echo "@flood $({ earlier -t bulkhead-crasher -o cat; bulkhead logs crasher 2>/dev/null; } |
    sed -n 's/.* [|<] \([0-9]*\)$/\1/p' | sort -n | cksum) = $(seq 9000 | cksum)"
echo "@in_journal $(earlier -o cat BULKHEAD_CELL=crasher BULKHEAD_RUN=4 | wc -l)"
echo "@hypervisor $(earlier -t bulkhead-root -o cat | grep -c 'crasher failed')"
echo "@last_words $(earlier -t bulkhead-motor -o cat | grep ' [*] ' | cut -d' ' -f3- | lines)"
core=$(earlier -o cat BULKHEAD_KIND=core BULKHEAD_RUN=3 | sed 's/.* is //')
echo "@explained $(bulkhead config explain "$core" /usr/lib/bulkhead/inmates/stray.elf | lines)"

systemctl stop bulkhead
dpkg --purge bulkhead bulkhead-dkms bulkhead-config bulkhead-dev libbulkhead1 libbulkhead-dev
echo "@left $(find /lib/modules /usr/src /var/lib/dkms -name 'bulkhead*' | wc -l)"
"""


def boot_debian(name, disk, script, arguments="", packages=(), changes=None):
    """Returns what the script printed as "@NAME VALUE" lines. `changes` is unpacked first."""
    kernel = software.kernel(KERNEL)
    files = Initramfs()
    files.add_modules(kernel, ["virtio_pci", "virtio_blk", "crc32c_generic", "ext4"])
    files.write("init", INIT.encode(), executable=True)
    files.write("added/etc/systemd/system/check.service", CHECK_SERVICE.encode())
    files.write("added/root/check", f"{script}\necho @ended yes\n".encode())
    files.write("added/root/system.toml", SYSTEM.encode())
    files.copy(built("inmates/tests/chatter.elf"), "added/root/chatter.elf")
    for package in packages:
        files.copy(package, f"added/root/{package.name}")
    if changes:
        files.copy(changes, "changes.tar")
    files.save(disk.with_name("initramfs"))

    log = disk.with_name(f"{name}.log")
    command = Machine(smp=4).command(
        *("-serial", f"file:{log}"),
        *("-kernel", kernel.image, "-initrd", disk.with_name("initramfs")),
        *("-append", f"{' '.join(BOOT_ARGUMENTS)} {arguments}"),
        *("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
    )
    emulator = attempt(*command, timeout=BOOT_SECONDS)
    console = log.read_text(errors="replace") + emulator.stdout
    found = dict(re.findall(r"@(\w+) (.*)", console))
    assert "ended" in found, console[-8000:]
    return found


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """One boot installs the packages, a second runs the cells, and a third reads their logs."""
    folder, kernel = tmp_path_factory.mktemp("debian"), software.kernel(KERNEL)
    run("make", "deb")
    disk = folder / "disk.img"
    run("cp", "--sparse=always", debian_root.disk(kernel), disk)

    (modules,) = BUILD.glob("deb/bulkhead-dkms_*.deb")
    others = [package for package in BUILD.glob("deb/*.deb") if package != modules]
    changes = debian_root.install_in_chroot(kernel, modules, folder)

    first = boot_debian("first", disk, FIRST_BOOT, "maxcpus=1", others, changes)
    second = boot_debian("second", disk, SECOND_BOOT, first["arguments"])
    third = boot_debian("third", disk, THIRD_BOOT, first["arguments"])
    disk.unlink()
    return first | second | third


def cells(text):
    return {cell["name"]: cell for cell in json.loads(text)["cells"]}


def test_packages_install_and_cells_run_after_a_reboot(found):
    assert found["dkms"].endswith(f"{software.kernel(KERNEL).release}, aarch64: installed")
    for moment in "cells", "reinstalled":
        motor = cells(found[moment])["motor"]
        assert (motor["state"], motor["starts"]) == ("running", 1)
    assert found["link"] == "bulkhead 660"
    assert "set point" in found["telemetry"]
    assert found["python"] == "20"


def test_stopping_gives_everything_back_and_purging_leaves_no_module(found):
    assert (found["stopped"], found["unloaded"], found["left"]) == ("0 0-3", "0", "0")


def test_service_says_when_it_is_ready(found):
    assert (found["ready"], found["verified"]) == ("notify active", "0")


def test_health_unit_fails_while_an_image_is_damaged_and_reload_refuses_it(found):
    moments = "healthy", "unhealthy", "bad_reload", "reload", "recovered", "revived"
    assert [found[moment] for moment in moments] == ["0", "0", "1", "0", "0", "0"]


def test_no_units_failure_stops_a_cell_or_its_daemon(found):
    survivors = cells(found["survivors"])
    for name in "motor", "disk":
        assert (survivors[name]["state"], survivors[name]["starts"]) == ("running", 1)
    daemon = survivors["disk"]["virtio_daemon"]
    assert (daemon["state"], daemon["restarts"]) == ("running", 0)


def test_journal_has_each_crashed_run_in_order_after_down_and_a_reboot(found):
    lines = [line.split(" ", 1) for line in found["journal"].split("~") if "core of" not in line]
    for number in 1, 2, 3:
        (started, start), (printed, output), (failed, fault), *lines = lines
        assert (start, output) == (f"* run {number} started", "| stray: writing to 0x41000000")
        assert fault.startswith(
            f"* run {number} failed: crasher: CPU 0 wrote 4 bytes at 0x41000000"
        )
        started, printed, failed = map(datetime.fromisoformat, (started, printed, failed))
        assert (printed - started).total_seconds() >= 0.5 and printed < failed
    assert (found["crashed"], found["hypervisor"]) == ("1", "3")

    fields = json.loads(found["fields"])
    assert (fields["BULKHEAD_CELL"], fields["PRIORITY"]) == ("crasher", "3")
    assert int(fields["BULKHEAD_REALTIME_USEC"]) == round(failed.timestamp() * 1e6)


def test_explain_gives_the_line_from_the_saved_core(found):
    source = (SOURCE / "inmates/examples/stray.c").read_text().splitlines()
    (line,) = (number for number, text in enumerate(source, 1) if "0xdeadbeef" in text)
    assert f"stray.c:{line}" in found["explained"]


def test_flood_goes_on_in_the_files_and_the_journal_drops_none_of_it(found):
    logged, printed = found["flood"].split(" = ")
    assert logged == printed
    assert 100 < int(found["in_journal"]) < 3000


def test_end_of_a_run_is_logged_when_linux_reboots(found):
    marks = found["last_words"].removesuffix("~").split("~")
    assert [mark.split(":")[0] for mark in marks] == 2 * ["run 1 started", "run 1 ended"]
