# SPDX-License-Identifier: BSD-2-Clause
"""fio and iperf3 in a Linux cell on virtio devices, and in the same guest under KVM and QEMU."""

import json
import re
import shutil
import tempfile
from pathlib import Path

from bulkhead_ci import software
from bulkhead_ci.initramfs import WORK, Initramfs

from .machines import run_in_root
from .results import KIB, KVM, MIB, MODES, MeasurementError, Result

MEMORY_MIB = 320
IMAGE_STORE_MIB = 160
DISK_MIB = 16
STREAM_MIB = 16
TICKS_PER_MILLISECOND = 1_000_000
# A tmpfs would hold only half of the guest's free memory, which is too little for fio's libraries.
ARGUMENTS = (
    "console=ttyAMA0 quiet cryptomgr.notests nokaslr norandmaps rootfstype=ramfs script=measure"
)

# fio's pattern, the size and number of the requests, and how many are in flight.
JOBS = {
    "read_4k": ("randread", 4 * KIB, 4096, 1),
    "write_4k": ("randwrite", 4 * KIB, 4096, 1),
    "read_4k_deep": ("randread", 4 * KIB, 4096, 32),
    "read_1m": ("read", MIB, 64, 1),
    "write_1m": ("write", MIB, 64, 1),
}
# The number of each card's network, and whether it has vhost-net.
CARDS = {"vhost": (1, True), "tap": (2, False)}
DIRECTIONS = {"send": "", "receive": "--reverse"}
FIGURES = [*JOBS, *(f"{direction}_{card}" for card in CARDS for direction in DIRECTIONS)]


def _mac(network: int, cpu: int = 0) -> str:
    """The guest knows a card by the last byte."""
    return f"02:00:00:00:{cpu:02x}:{network:02x}"


def _guest_script() -> str:
    jobs = " ".join(
        f"--name={name} --stonewall --rw={pattern} --bs={size} --io_size={size * count} "
        f"--iodepth={depth}"
        for name, (pattern, size, count, depth) in JOBS.items()
    )
    lines = [
        "modprobe -a virtio_mmio virtio_blk virtio_net",
        "fio --minimal --thread --filename=/dev/vda --direct=1 --ioengine=libaio --norandommap "
        f"--gtod_reduce=1 --scramble_buffers=0 {jobs} >/tmp/fio",
        # The job's name and error, and the KiB and milliseconds of its reads and of its writes.
        "cut -d ';' -f 3,5,6,9,47,50 /tmp/fio | sed 's/^/fio /'",
    ]
    for card, (network, _) in CARDS.items():
        lines += [
            f"card=$(grep -l ':{network:02x}$' /sys/class/net/*/address | cut -d / -f 5)",
            f"ip address add 10.0.{network}.2/24 dev $card; ip link set $card up",
            f"ping -c 1 -w 10 10.0.{network}.1 >/dev/null",
        ]
        lines += [
            f"iperf3 --client 10.0.{network}.1 --bytes {STREAM_MIB}M --json {option} >/tmp/iperf\n"
            f"echo iperf3 {direction}_{card} "
            """$(tr -d ' \\t\\n' </tmp/iperf | grep -o '"sum_received":{[^}]*}')"""
            for direction, option in DIRECTIONS.items()
        ]
    return "\n".join([*lines, "echo bench done\n"])


def _write_guest(folder: Path) -> None:
    kernel = software.kernel(software.DEFAULT_KERNEL)
    files = Initramfs().with_init("cell-init")
    files.add_modules(kernel, ["virtio_mmio", "virtio_blk", "virtio_net", "gpio_keys", "evdev"])
    for program in ("fio", "iperf3"):
        files.copy(software.arm64_program(program), "")
    files.write(f"{WORK}/measure", _guest_script().encode())
    files.save(folder / "initrd")
    shutil.copyfile(kernel.image, folder / "Image")


def _cell(mode: str, cpu: int) -> str:
    cards = "".join(
        f'{{ type = "net", tap = "{mode}{network}", mac = "{_mac(network, cpu)}", '
        f"vhost = {json.dumps(vhost)} }},"
        for network, vhost in CARDS.values()
    )
    return f"""
        [cells.{mode}]
        cpus = [{cpu}]
        memory = "{MEMORY_MIB}MiB"
        image_store = "{IMAGE_STORE_MIB}MiB"
        interrupts = "{mode}"
        virtio = [{{ type = "block", path = "/tmp/{mode}.img" }}, {cards}]
    """


def _with_devices(system: str, commands: str) -> str:
    """Each system gets a disk in the page cache, and taps, that are made in the same way."""
    networks = " ".join(str(network) for network, _ in CARDS.values())
    return f"""
        dd if=/dev/zero of=/tmp/{system}.img bs=1M count={DISK_MIB} 2>/dev/null
        for n in {networks}; do
            tunctl -t {system}$n >/dev/null
            ip address add 10.0.$n.1/24 dev {system}$n; ip link set {system}$n up
        done
        {commands}
        for n in {networks}; do ip address flush dev {system}$n; done
    """


def _under_kvm(gic: int) -> str:
    """KVM's polling before a guest sleeps would count against it, so it is turned off."""
    cards = " ".join(
        f"-netdev tap,id={card},ifname={KVM}{network},script=no,downscript=no,"
        f"vhost={'on' if vhost else 'off'} "
        f"-device virtio-net-device,netdev={card},mac={_mac(network)}"
        for card, (network, vhost) in CARDS.items()
    )
    return f"""
        echo 0 >/sys/module/kvm/parameters/halt_poll_ns
        qemu-system-aarch64 -nodefaults -display none -serial stdio -accel kvm -cpu host \\
            -machine virt,gic-version={gic} -m {MEMORY_MIB} -mem-prealloc \\
            -global virtio-mmio.force-legacy=false -kernel Image -initrd initrd \\
            -append '{ARGUMENTS}' -drive if=none,id=disk,format=raw,file=/tmp/{KVM}.img \\
            -device virtio-blk-device,drive=disk {cards}
    """


def _in_cell(mode: str) -> str:
    return f"""
        bulkhead cell linux {mode}.cell Image -i initrd -c '{ARGUMENTS}'
        bulkhead cell wait {mode}
        bulkhead cell console {mode}
        bulkhead cell destroy {mode}
    """


def costs(output: str) -> dict[str, int]:
    """The ticks for each of fio's requests, and for each KiB of iperf3's."""
    found = {}
    for name, *numbers in re.findall(r"^fio (\w+);0;(\d+);(\d+);(\d+);(\d+)", output, re.MULTILINE):
        read, reading, written, writing = map(int, numbers)
        requests = (read + written) * KIB / JOBS[name][1]
        found[name] = round((reading + writing) * TICKS_PER_MILLISECOND / requests)
    for name, text in re.findall(r'^iperf3 (\w+) "sum_received":(\{.*\})', output, re.MULTILINE):
        total = json.loads(text)
        found[name] = round(1000 * total["seconds"] * TICKS_PER_MILLISECOND * KIB / total["bytes"])
    if missing := [name for name in FIGURES if name not in found]:
        raise MeasurementError(f"the guest did not report {', '.join(missing)}:\n{output[-4000:]}")
    return found


def measure(gic: int) -> list[Result]:
    """KVM and Bulkhead both want EL2, so each has a boot of its own."""
    root = {"root": "modprobe -a tun vhost_net; iperf3 --server --interval 0 >/dev/null &"}
    kvm = root | {KVM: _with_devices(KVM, _under_kvm(gic))}
    cells = root | {"enable": "bulkhead enable system.cell"}
    cells |= {mode: _with_devices(mode, _in_cell(mode)) for mode in MODES}
    system = "".join(_cell(mode, 2 + index) for index, mode in enumerate(MODES))
    options = ["--module=tun", "--module=vhost_net", "--program=iperf3", "--append=norandmaps"]
    with_kvm = ["--omit=kvm-arm.mode", "--program=qemu-system-arm"]
    with tempfile.TemporaryDirectory(prefix="bulkhead-bench-") as scratch:
        _write_guest(Path(scratch))
        options += [f"--add={file}" for file in sorted(Path(scratch).iterdir())]
        said = run_in_root("io-kvm", system, kvm, gic, options + with_kvm)
        said |= run_in_root("io", system, cells, gic, options)

    taken = {name: costs(said[name]) for name in (KVM, *MODES)}
    results = [
        Result(f"io.{figure}", name, gic, value)
        for name, values in taken.items()
        for figure, value in values.items()
    ]
    for mode in MODES:
        share = round(100 * taken[mode]["read_4k"] / taken[KVM]["read_4k"], 1)
        results.append(Result("io.read_4k_share", mode, gic, share))
    return results
