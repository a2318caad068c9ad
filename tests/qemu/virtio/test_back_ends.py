# SPDX-License-Identifier: BSD-2-Clause
"""Every kind of back end serves Debian's kernel, and recovers from a crash as it is promised to."""

import pytest

from harness import boot
from qemu import virtio_guest
from qemu.commands import ENABLE
from qemu.linux_guest import facts

pytestmark = [pytest.mark.slow, pytest.mark.minutes(3)]

SYSTEM = """
[cells.rt]
cpus = [1]
memory = "192MiB"
virtio = [
    { type = "block", path = "/dev/vda" },
    { type = "vhost-user", device = "block", socket = "/tmp/disk.sock" },
    { type = "net", tap = "rt1" },
    { type = "net", tap = "rt2", vhost = false },
    { type = "vsock", cid = 3 },
    { type = "vhost-user", device = "fs", socket = "/tmp/share.sock", tag = "share" },
]
"""
PATHS = {"vhost net": "TCP:10.0.1.1:7", "tap": "TCP:10.0.2.1:7", "vsock": "VSOCK-CONNECT:2:7"}
IN_CELL = {
    "set-up": """
        modprobe -a virtio_net vmw_vsock_virtio_transport
        for n in 1 2; do
            ip address add 10.0.$n.2/24 dev eth$((n - 1)); ip link set eth$((n - 1)) up
        done
        mount -t virtiofs share /mnt
        mount -t tmpfs tmpfs /tmp
    """,
    "use": """
        head -c 1048576 /dev/urandom >/tmp/data
        check() { if cmp - /tmp/data; then echo "$1: works"; else echo "$1: fails"; fi; }
        through() { socat -b 65536 -t 60 - "$2" </tmp/data | check "$1"; }
        into() {
            dd if=/tmp/data of="$2" bs=1M conv=fsync 2>/dev/null
            dd if="$2" bs=1M count=1 iflag=direct 2>/dev/null | check "$1"
        }
        into "storage daemon" /dev/vdb
        into virtiofsd /mnt/data
    """
    + "".join(f"through '{name}' {address}\n" for name, address in PATHS.items()),
    # Each connection sends a line, and another once /tmp/go is there. The third word is how long
    # socat goes on after one side has ended.
    "connect": """
        hold() {
            { echo before; until [ -e /tmp/go ]; do sleep 0.5; done; echo after; } |
                socat -t "$3" - "$2" >"/tmp/held $1" 2>/dev/null
            touch "/tmp/ended $1"
        }
        open() { hold "$@" & until grep -qs before "/tmp/held $1"; do sleep 0.2; done; }
    """
    + "".join(f"open '{name}' {PATHS[name]} {0.1 if name == 'vsock' else 60}\n" for name in PATHS),
    "go-on": """
        await() { until [ -e "/tmp/ended $1" ]; do sleep 0.2; done; }
        while ps | grep -q '[V]SOCK-CONNECT'; do sleep 0.2; done
        touch /tmp/go
        for name in 'vhost net' tap vsock; do
            await "$name"; echo "$name:" $(cat "/tmp/held $name")
        done
    """,
    "rebind": """
        umount /mnt
        cd /sys/bus/virtio/drivers/virtiofs
        device=$(echo virtio*)
        echo "$device" >unbind; echo "$device" >bind
        mount -t virtiofs share /mnt
    """,
    "disk": """
        echo "block size: $(cat /sys/block/vda/queue/logical_block_size)"
        echo "serial: $(cat /sys/block/vda/serial)"
        fstrim / && echo "trimmed: yes"
    """,
}
HELPERS = f"""
share() {{
    {virtio_guest.VIRTIOFSD} --socket-path=/tmp/share.sock -o source=/tmp/share \\
        -o sandbox=chroot >>/tmp/virtiofsd.log 2>&1 &
    echo $! >/tmp/share.pid
}}
store() {{
    qemu-storage-daemon --blockdev file,node-name=disk,filename=/tmp/disk.img --export \\
        vhost-user-blk,id=disk,node-name=disk,writable=on,addr.type=unix,addr.path=/tmp/disk.sock \\
        >>/tmp/storage.log 2>&1 &
    echo $! >/tmp/store.pid
}}
is_gone() {{ ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }}
end() {{ read -r pid <"/tmp/$1.pid"; kill -KILL $pid 2>/dev/null || true; wait_for is_gone $pid; }}
listed() {{ bulkhead cell list rt | grep -q "$1"; }}
unlisted() {{ ! listed "$1"; }}
"""
STEPS = {
    "boot": f"""
        {ENABLE}; find_disk; mkdir -p /var/run /tmp/share; truncate -s 8M /tmp/disk.img
        share; store
        wait_for grep -qs share.sock /proc/net/unix; wait_for grep -q disk.sock /proc/net/unix
        boot_from_disk rt
        for n in 1 2; do ip address add 10.0.$n.1/24 dev rt$n; done
        for listener in TCP-LISTEN:7 VSOCK-LISTEN:7; do
            socat -b 65536 -t 60 $listener,fork EXEC:cat >/dev/null 2>&1 &
        done
        ask rt 'sh -e set-up'
    """,
    "first use": "ask rt 'sh use'",
    "disk": "ask rt 'sh disk'",
    "threads": 'cat /proc/"$(daemon_pid rt)"/task/*/comm',
    "daemon killed": """
        ask rt 'sh connect' >/dev/null
        kill_daemon rt
        ask rt 'sh go-on'
    """,
    "use after that": "ask rt 'sh use'",
    "lost share": "wait_for listed 'needs a reset'; bulkhead cell list rt",
    "back ends replaced": """
        end share; share; end store
        wait_for listed 'device 1 '
        ask rt '{ echo waited | dd of=/dev/vdb conv=fsync 2>/dev/null; touch /tmp/done; } & true'
        store
        ask rt 'until [ -e /tmp/done ]; do sleep 0.2; done; sh -e rebind'
        echo "written: $(head -n 1 /tmp/disk.img)"
        wait_for unlisted 'device 1 \\|needs a reset'
    """,
    "use after those": "ask rt 'sh use'",
    # The root's end of a connection learns of the restart without sending anything. The guest's
    # shell is left busy, so that its old prompt is not taken for that of the next boot.
    "guest restarted": """
        socat -u VSOCK-LISTEN:8 /tmp/heard >/dev/null 2>&1 & listener=$!
        type_until rt '^synced' \\
            'sync; echo synced; { echo hello; sleep 999; } | socat -u - VSOCK-CONNECT:2:8,retry=99'
        wait_for grep -qs hello /tmp/heard
        bulkhead cell restart --force rt
        wait_for is_gone $listener
        ask rt 'sh -e set-up'
    """,
    "use after the restart": "ask rt 'sh use'",
}
ALL_WORK = dict.fromkeys(["storage daemon", "virtiofsd", *PATHS], "works")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("back_ends")
    disk = virtio_guest.guest_disk(folder, programs=["socat"], files=IN_CELL)
    sizes = "logical_block_size=4096,physical_block_size=4096"
    return boot(
        STEPS,
        smp=2,
        system=SYSTEM,
        add=virtio_guest.boot_files(folder),
        qemu=f"{virtio_guest.as_roots_disk(disk)},{sizes}",
        module=virtio_guest.ROOT_MODULES,
        program=["socat", "qemu-system-common"],
        prelude=virtio_guest.PRELUDE + HELPERS,
        timeout=1200,
    )


def verdicts(step):
    return {name: facts(step.stdout).get(name) for name in ALL_WORK}


def test_every_back_end_carries_data_both_ways(run):
    assert verdicts(run["first use"]) == ALL_WORK


def test_linux_serves_one_card_and_vsock_itself(run):
    assert run["threads"].stdout.count("vhost-") == 2


def test_block_device_keeps_its_block_size_and_takes_discards(run):
    assert facts(run["disk"].stdout) == {"block size": "4096", "serial": "rt-0", "trimmed": "yes"}


def test_tcp_connections_outlast_the_daemon_and_vsocks_are_reset(run):
    expected = {"vhost net": "before after", "tap": "before after", "vsock": "before"}
    assert facts(run["daemon killed"].stdout) == expected


def test_only_the_shared_folder_is_lost_with_the_daemon(run):
    assert verdicts(run["use after that"]) == ALL_WORK | {"virtiofsd": "fails"}
    assert "the guest's open files went" in run["lost share"].stdout


def test_new_back_ends_take_over(run):
    assert facts(run["back ends replaced"].stdout)["written"] == "waited"
    assert verdicts(run["use after those"]) == ALL_WORK


def test_back_ends_serve_a_restarted_guest(run):
    assert verdicts(run["use after the restart"]) == ALL_WORK
