# SPDX-License-Identifier: BSD-2-Clause
"""Boots Debian's arm64 kernel under QEMU with Bulkhead at hand, and runs a script or a shell."""

import argparse
import os
import shlex
import shutil
import signal
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from . import firmware, software, system
from .console import KERNEL_ARGUMENTS, Console
from .emulator import Emulator, raw_terminal
from .initramfs import USUAL_MODULES, WORK, Initramfs
from .machine import Machine
from .workspace import BUILD, SOURCE, SetupError, announce, capture, locked

HANG = 124
KERNEL_TROUBLE = 125
NOT_STARTED = 126
SCRIPT_SECONDS = 600
SHELL_SECONDS = 8 * 3600
MOST_CPUS = {2: 8, 3: 64}
# The first spares the emulator seconds of self-tests; with both, boots under --icount repeat.
QUICK_BOOT = "cryptomgr.notests"
REPEATABLE_BOOT = "nokaslr"

EPILOG = f"""
SCRIPT runs under `sh -e` as root, with `bulkhead` on PATH, in a folder that holds bulkhead.ko, the
descriptors, the bundled inmates and the added files. The exit status is the script's, or {HANG}
after a hang, {KERNEL_TROUBLE} after a kernel oops or warning, and {NOT_STARTED} if the machine
could not be started. Leave the shell with `exit`, or with Ctrl-A X.
"""


def _existing(name: str) -> Path:
    if not Path(name).exists():
        raise argparse.ArgumentTypeError(f"{name} does not exist")
    return Path(name)


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above zero")
    return int(text)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error} in: {text}") from None


def _script(name: str) -> bytes:
    try:
        text = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {name}: {error.strerror}") from None
    return text.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ci/qemu-run", description=__doc__, epilog=EPILOG, allow_abbrev=False
    )
    add = parser.add_argument
    add("script", metavar="SCRIPT", nargs="?", type=_script, help="a file, or - for standard input")
    add("--system", metavar="FILE.toml", type=_existing, help="default: the cells hello and stray")
    add("--board", choices=["virt"], default="virt")
    add("--gic", type=int, choices=list(MOST_CPUS), default=Machine.gic, help="default: 3")
    add("--cpu", metavar="MODEL", default=Machine.cpu, help="default: %(default)s")
    add("--smp", metavar="N", type=_positive, default=Machine.smp, help="CPUs; default: 4")
    add("--kernel", choices=list(software.KERNEL_FLAVOURS), default=software.DEFAULT_KERNEL)
    add("--firmware", choices=["tfa"], help="boot through Trusted Firmware-A, which has SDEI")
    add("--icount", action="store_true", help="make each instruction one tick of the counter")
    add("--linux", action="store_true", help="add Image and initrd, for a Linux cell")
    add("--timeout", metavar="SECONDS", type=_positive, help=f"default: {SCRIPT_SECONDS}")
    add("--no-build", action="store_true", help="use what is built, even if it is stale")

    def repeatable(flag: str, metavar: str, summary: str, **how: Any) -> None:
        how.setdefault("action", "append")
        add(flag, metavar=metavar, help=summary, default=[], **how)

    repeatable("--append", "ARGS", "more boot arguments")
    repeatable("--omit", "NAME", "leave out a boot argument that the system file needs")
    repeatable("--add", "FILE", "a file or folder for the script's folder", type=_existing)
    repeatable("--module", "NAME", "one of the kernel's modules, for modprobe")
    repeatable("--program", "PACKAGE", "a Debian package to install, with its libraries")
    repeatable("--qemu", "ARGS", "more options for QEMU", type=_words, action="extend")
    return parser


def _parse_arguments() -> argparse.Namespace:
    # argparse would take the value in `--qemu -s` for an option of ours.
    words = iter(sys.argv[1:])
    joined = [f"{w}={next(words, '')}" if w in ("--qemu", "--append") else w for w in words]
    parser = _parser()
    arguments = parser.parse_args(joined)
    most = (firmware.MOST_CPUS if arguments.firmware else MOST_CPUS)[arguments.gic]
    if arguments.smp > most:
        parser.error(f"--smp: this machine, with GICv{arguments.gic}, has at most {most} CPUs")
    return arguments


def _collect_product(arguments: argparse.Namespace, folder: Path) -> None:
    """Builds what is stale, and copies it before another build can change it."""
    modules = BUILD / "modules" / arguments.kernel
    folder.mkdir()
    with locked(BUILD / "lock"):
        if not arguments.no_build:
            if not (BUILD / "venv").exists():
                announce("Setting up and building; the first time takes a few minutes")
                capture(SOURCE / "ci/install-packages")
            jobs = f"-j{os.cpu_count()}"
            capture("make", "-s", jobs, "-C", SOURCE, "runnable", f"KERNEL={arguments.kernel}")
        files = [modules / "bulkhead.ko", *modules.glob("**/bulkhead?*.ko")]
        for file in (*files, BUILD / "tools/bulkhead", *BUILD.glob("inmates/*.elf")):
            shutil.copy(file, folder)


def _file_system(arguments: argparse.Namespace, product: Path, descriptors: Path) -> Initramfs:
    files = Initramfs()
    files.add_modules(software.kernel(arguments.kernel), [*USUAL_MODULES, *arguments.module])
    for package in arguments.program:
        files.copy(software.arm64_program(package), "")
    for file in product.iterdir():
        files.copy(file, f"{'usr/local/bin' if file.name == 'bulkhead' else WORK}/{file.name}")
    files.copy(descriptors, WORK)
    for file in arguments.add:
        files.copy(file, f"{WORK}/{Path(os.path.abspath(file)).name}")
    return files


def _add_linux_guest(files: Initramfs, kernel: Path, scratch: Path) -> None:
    """The guest gets the root's kernel, and a copy of its files with another first process."""
    initrd = scratch / "initrd"
    files.with_init("cell-init").save(initrd)
    files.copy(initrd, f"{WORK}/initrd")
    files.copy(kernel, f"{WORK}/Image")


def _kernel_command_line(arguments: argparse.Namespace, needed: list[str]) -> str:
    kept = [word for word in needed if not {word, word.split("=")[0]} & set(arguments.omit)]
    speed = [QUICK_BOOT, REPEATABLE_BOOT] if arguments.icount else [QUICK_BOOT]
    return " ".join([*KERNEL_ARGUMENTS, *speed, *kept, *arguments.append])


def _prepare(arguments: argparse.Namespace, token: str, scratch: Path) -> list[str]:
    """Makes all that the machine boots from, and returns the command that starts it."""
    product, descriptors = scratch / "product", scratch / "descriptors"
    board, initramfs = scratch / "board.dtb", scratch / "initramfs"
    _collect_product(arguments, product)

    kernel = software.kernel(arguments.kernel).image
    options = ("-kernel", str(kernel), *arguments.qemu)
    machine = Machine(
        arguments.gic,
        arguments.cpu,
        arguments.smp,
        arguments.icount,
        # CPUs that are off spin in the firmware, and their threads would starve the others.
        threads=not arguments.firmware,
        options=options,
    )
    # Firmware would add the PSCI nodes only at boot; without it, QEMU writes them now.
    capture(*machine.command("-machine", f"dumpdtb={board}"))

    system_file = arguments.system
    if not system_file:
        system_file = scratch / "system.toml"
        system.write_default(system_file, arguments.smp)
    view = system.beside_files(system_file, [*arguments.add, *product.iterdir()], scratch / "view")
    command_line = _kernel_command_line(arguments, system.build(view, board, descriptors))

    files = _file_system(arguments, product, descriptors)
    if arguments.linux:
        _add_linux_guest(files, kernel, scratch)
    if arguments.script is not None:
        files.write("etc/qemu-run/script", arguments.script)
    files.write("etc/qemu-run/token", token.encode())
    files.save(initramfs)
    if not arguments.firmware:
        return machine.command("-initrd", str(initramfs), "-append", command_line)
    return machine.command(*firmware.boot_options(arguments.gic, kernel, initramfs, command_line))


def _fail(status: int, reason: str) -> int:
    announce(f"ci/qemu-run: {reason}")
    return status


def _run(command: list[str], console: Console, interactive: bool, time_limit: int) -> int:
    with Emulator(command, interactive) as emulator:
        with raw_terminal() if interactive else nullcontext():
            qemu_status = emulator.run(console, time_limit)
            console.close()
        if qemu_status is None and not console.panicked:
            cpus = emulator.describe_cpus()
            return _fail(HANG, f"still running after {time_limit} s (see --timeout){cpus}")
    if console.trouble:
        return _fail(KERNEL_TROUBLE, f"the kernel is in trouble: {console.trouble}")
    if qemu_status:
        status = KERNEL_TROUBLE if console.started else NOT_STARTED
        return _fail(status, f"QEMU failed with status {qemu_status}")
    if console.status is not None:
        return console.status
    if console.shut_down or interactive:
        return 0
    return _fail(KERNEL_TROUBLE, "the machine stopped before the script ended")


def main() -> int:
    arguments = _parse_arguments()
    interactive = arguments.script is None
    time_limit = arguments.timeout or (SHELL_SECONDS if interactive else SCRIPT_SECONDS)
    console = Console(sys.stdout.buffer, interactive)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        with tempfile.TemporaryDirectory(prefix="bulkhead-") as scratch:
            command = _prepare(arguments, console.token, Path(scratch))
            return _run(command, console, interactive, time_limit)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (SetupError, OSError) as error:
        return _fail(NOT_STARTED, str(error))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
