# SPDX-License-Identifier: BSD-2-Clause
"""Inmates use virtio devices, through the daemon and through a back end that watches the driver."""

import re

import pytest

from harness import boot, built, qemu_run
from qemu import guests, virtio_guest
from qemu.commands import ENABLE

SECRET = 0x63794D2B55713A67
SECRET_BYTES = (SECRET | 0x8080808080808080).to_bytes(8, "little")
PUBLIC_BYTES = bytes(range(101))[90:] + bytes(range(10))
DEVICES = """
memory = "16MiB"
virtio = [
    {{ type = "block", path = "/tmp/{name}.img", serial = "first" }},
    {{ type = "block", path = "/tmp/second.img", read_only = true }},
    {{ type = "rng" }},
    {{ type = "vsock", cid = {cid} }},
]
"""
SYSTEM = f"""
[cache]
size = "1MiB"
ways = 16

[cells.colored]
cpus = [3]
colors = "1,2,5"
{DEVICES.format(name="colored", cid=3)}

[cells.direct]
cpus = [2]
interrupts = "direct"
{DEVICES.format(name="direct", cid=4)}

[cells.probed]
cpus = [1]
memory = "2MiB"
virtio = ["rng"]
"""
HELPERS = f"""
start_served() {{ bulkhead cell run $1.cell served.elf -c 'secret={SECRET:#x}'; }}
finish() {{ bulkhead cell wait $1 --timeout 200 || true; bulkhead cell console $1 | tr -d '\\r'; }}
runs_are() {{ cell_said colored "this is run $1" && cell_said colored echoing; }}
"""
ROTATIONS = " ".join((SECRET_BYTES * 2)[n : n + 6].hex() for n in range(8))
STEPS = {
    "enable": f"""
        {ENABLE}
        truncate -s 4M /tmp/colored.img /tmp/direct.img
        head -c 4096 /dev/zero | tr '\\0' R >/tmp/second.img
        modprobe vhost_vsock; ./vsock-peer echo 7000
    """,
    "port": f"./virtio-port probed 'bulkhead cell load probed probed.elf -c secret={SECRET:#x}'",
    "colored": "start_served colored; finish colored",
    "search": f"./find-in-process $(daemon_pid colored) {PUBLIC_BYTES.hex()} {ROTATIONS}",
    "sysfs": "cd $SYS/cells/colored/virtio; stat -c '%n %a' *; cat 1",
    "example": """
        dd if=/dev/zero of=/tmp/colored.img count=1 conv=notrunc 2>/dev/null
        bulkhead cell load colored virtio.elf; bulkhead cell start colored
        wait_for runs_are 1
        ./vsock-peer ask 3 5000 one,; ./vsock-peer ask 3 5000 two,
        bulkhead cell restart colored; wait_for runs_are 2
    """,
    "direct": "start_served direct; finish direct",
    "sealed": """
        bulkhead cell load direct virtio.elf; bulkhead cell start direct
        bulkhead seal >/dev/null
        for cell in colored direct; do kill_daemon $cell; done
        wait_for ./vsock-peer ask 3 5000 three,; wait_for ./vsock-peer ask 4 5000 four
    """,
}
PROGRAMS = [f"tests/programs/{name}" for name in ("virtio-port", "vsock-peer", "find-in-process")]


def run_steps(locked_down=False, **options):
    lock = "cd /sys/kernel; mount -t securityfs none security; echo integrity >security/lockdown"
    return boot(
        STEPS | {"enable": STEPS["enable"] + lock * locked_down},
        system=SYSTEM,
        prelude=virtio_guest.PRELUDE + HELPERS,
        add=[*PROGRAMS, "inmates/tests/served.elf", "inmates/tests/probed.elf"],
        module=["vhost_vsock"],
        **options,
    )


@pytest.fixture(scope="module")
def run(gic):
    return run_steps(gic=gic)


@pytest.mark.either_gic
class TestInCells:
    @pytest.mark.parametrize("cell", ["colored", "direct"])
    @guests.cases("served")
    def test_library_drives_the_daemons_devices(self, run, cell, guest, case):
        guests.check(run[cell].output, case)

    def test_back_end_is_handed_the_readable_buffers_and_no_other_byte(self, run):
        assert int(re.search(r"no secret in (\d+) bytes", run["port"].output)[1]) > 100_000

    def test_daemon_holds_what_was_written_and_none_of_the_secret(self, run):
        public, *secret = map(int, run["search"].output.split())
        assert public > 0 and secret == [0] * 8

    @pytest.mark.parametrize(
        "promise",
        [
            "one holder",
            "no privilege",
            "successor resumes",
            "no late completion",
            "ends with its cell",
        ],
    )
    def test_back_ends_file(self, run, promise):
        assert promise in run["port"].output.splitlines()

    def test_guest_cannot_interrupt_the_root_again_until_its_back_end_answers(self, run):
        counts = re.search(r"storm: (\d+) notified, (\d+) changed, (\d+) int", run["port"].output)
        notified, changed, interrupts = map(int, counts.groups())
        # The guest's powering off is an event too.
        assert notified <= 1 and changed == 1 and interrupts <= 4

    def test_anyone_can_read_why_a_device_needed_a_reset(self, run):
        shown = dict(line.split() for line in run["sysfs"].output.splitlines())
        assert [shown.get(str(n)) for n in range(5)] == [*["444"] * 4, None]
        assert (shown["type"], shown["state"], shown["attached"]) == ("block", "reset", "1")
        assert (shown["faults"], shown["fault_kind"], shown["fault_value"]) == ("1", "10", "512")
        assert (shown["requests"], shown["depth"], shown["max_depth"]) == ("3", "0", "1")
        assert int(shown["bytes_in"]) >= 2 * 512 and int(shown["bytes_out"]) >= 512

    def test_example_counts_its_runs_and_echoes(self, run):
        assert run["example"].output == "one,two,"

    def test_new_daemons_serve_after_the_seal(self, run):
        assert run["sealed"].output == "three,four"


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"check_maintenance": True},
        {"kernel": "6.1", "locked_down": True, "omit": "mem"},
        {"kernel": "6.12-rt"},
        {"kernel": "6.12-16k", "cpu": "cortex-a76"},
        {"kernel": "newest"},
    ],
    ids=lambda options: options.get("kernel", "check-maintenance"),
)
def test_all_of_that_holds_with(options):
    run = run_steps(**options)
    for cell in "colored", "direct":
        guests.check_all(run[cell].output)
    assert run["sealed"].output == "three,four"


@pytest.fixture(scope="module")
def on_qemu_alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disks")
    (folder / "first").write_bytes(bytes(4 << 20))
    (folder / "second").write_bytes(b"R" * 4096)
    options = f"""
        -global virtio-mmio.force-legacy=false
        -drive if=none,id=a,format=raw,file={folder}/first
        -drive if=none,id=b,format=raw,file={folder}/second,readonly=on
        -device virtio-blk-device,bus=virtio-mmio-bus.0,drive=a,serial=first
        -device virtio-blk-device,bus=virtio-mmio-bus.1,drive=b
        -device virtio-rng-device,bus=virtio-mmio-bus.2
    """
    return guests.bare("served", qemu=options.split())


def test_library_drives_qemus_own_devices_too(on_qemu_alone):
    assert len(re.findall(r"^ok ", on_qemu_alone, re.MULTILINE)) == 6, on_qemu_alone
    assert "FAIL" not in on_qemu_alone


# Under -icount the CPUs take turns in order, so the cell has the first.
RECORDER = """
[root]
watchdog = "1s"

[cells.recorder]
cpus = [0]
memory = "1MiB"
interrupts = "{mode}"
devices = ["pl011@9040000"]
virtio = [{{ type = "block", path = "/tmp/records.img" }}, "rng"]
"""
KILLS = 10
KILL_AND_PANIC = f"""
{virtio_guest.DAEMON_PRELUDE}
wait_for() {{ until "$@"; do sleep 0.01; done; }}
requests() {{ sed -n 's/^requests //p' /sys/kernel/bulkhead/cells/recorder/virtio/0; }}
has_done() {{ [ $(requests) -ge $1 ]; }}
{ENABLE}
modprobe sbsa_gwdt timeout=1
truncate -s 64K /tmp/records.img
bulkhead cell run recorder.cell recorder.elf
bulkhead seal >/dev/null
for round in $(seq {KILLS}); do
    kill_daemon recorder
    wait_for has_done $(($(requests) + 2))
done
exec 3>/dev/watchdog0
echo >&3
echo c >/proc/sysrq-trigger
"""


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "gic"), [("virtual", 2), ("direct", 3)])
def test_loop_misses_no_period_while_its_daemon_is_killed_and_linux_panics(mode, gic, tmp_path):
    (tmp_path / "system.toml").write_text(RECORDER.format(mode=mode))
    process = qemu_run(
        KILL_AND_PANIC,
        system=tmp_path / "system.toml",
        add=[built("inmates/tests/recorder.elf")],
        module=["sbsa_gwdt"],
        gic=gic,
        icount=True,
        short_turns=True,
        append="panic=-1",  # the reset is denied, and the loop after it is cheap to emulate
        uart=True,
        expect_panic=r"last \w+\s",
    )
    said = process.stdout
    assert process.returncode == 0, said[-6000:] + process.stderr
    report = re.search(r"(\d+) periods, 0 missed, (\d+) records, 0 wrong, last pending", said)
    assert report and int(report[1]) > 1300 and int(report[2]) >= KILLS, said[-6000:]
