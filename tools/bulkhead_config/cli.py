# SPDX-License-Identifier: BSD-2-Clause
"""The command line. The status is 0 for success, 1 for a refusal and 2 for wrong usage."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from . import emit, values
from .model import System
from .output import write_folder
from .plan import plan_file
from .problems import RefusedError, Report, printable
from .reservation import boot_arguments
from .spans import Span


def _ram_option(text: str) -> list[Span]:
    try:
        return values.ram(text)
    except RefusedError as refusal:
        raise argparse.ArgumentTypeError(printable(str(refusal))) from None


def _plan(options: argparse.Namespace) -> System:
    report = Report()
    system = plan_file(options.file, report, options.board, options.ram)
    for problem in report.problems:
        print(problem, file=sys.stderr)
    if system is None:
        sys.exit(1)
    return system


def _print_boot_advice(system: System, folder: Path | None) -> None:
    print(f"Boot Linux with: {boot_arguments(system)}")
    if system.spec.reservation.overlay:
        overlay = folder / "reserved-memory.dtbo" if folder else "the overlay that build writes"
        print(printable(f"and have the bootloader apply {overlay}"))


def _build(options: argparse.Namespace) -> None:
    system = _plan(options)
    files = emit.files(system)
    images = [cell.image.path for cell in system.cells if cell.image]
    write_folder(options.output, files, images)
    names = ", ".join(name for name in files if name.endswith(".cell"))
    print(printable(f"Wrote {names} in {options.output}"))
    _print_boot_advice(system, options.output)


def _check(options: argparse.Namespace) -> None:
    system = _plan(options)
    count = len(system.cells)
    cells = f"{count} cell{'s' * (count != 1)}"
    print(printable(f"{options.file}: no errors; the root and {cells} on {system.board.model}"))
    _print_boot_advice(system, None)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bulkhead-config",
        description="Turns a board's device tree and a system file into Bulkhead's descriptors.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(run=run)
        sub.add_argument("--board", type=Path, metavar="DTB", help="the board's device tree")
        sub.add_argument(
            "--ram",
            type=_ram_option,
            action="extend",
            metavar="SIZE@ADDRESS",
            help="a bank of RAM, instead of the device tree's; may be repeated",
        )
        return sub

    build = command("build", _build, "check a system file and write its descriptors")
    build.add_argument("file", type=Path, metavar="FILE.toml")
    build.add_argument("-o", "--output", type=Path, metavar="DIR", required=True)
    check = command("check", _check, "report every error in a system file")
    check.add_argument("file", type=Path, metavar="FILE.toml")
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
        sys.stdout.flush()
    except RefusedError as refusal:
        print(f"bulkhead-config: {printable(str(refusal))}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader has seen enough. Python would otherwise complain while it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
