# SPDX-License-Identifier: BSD-2-Clause
"""The command line. The status is 0 for success, 1 for a refusal and 2 for wrong usage."""

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from . import descriptor as abi
from .base.problems import RefusedError, Report, counted, printable
from .board.board import listed_ram, load_board
from .board.devicetree import load_tree
from .compiler import plan_file
from .emit.descriptors import cell_descriptor, output_files, system_descriptor
from .emit.output import write_files, write_folder
from .explain import backtrace
from .explain.sources import read_fault
from .jailhouse.importer import Importer
from .jailhouse.reader import read_cell, read_root
from .keeping import find_earlier, read_earlier, warn_of_restart
from .plan.earlier import Earlier
from .plan.memory.reservation import boot_arguments, method
from .plan.model import System
from .report import inventory, overview, tables
from .report.records import as_records
from .report.starter import starter_file
from .report.svg import as_svg
from .spec import values

RUNNING_BOARD = Path("/sys/firmware/fdt")

T = TypeVar("T")


def _option(parse: Callable[[object], T]) -> Callable[[str], T]:
    """Makes a parser of the system file's values into one for argparse."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except RefusedError as refusal:
            raise argparse.ArgumentTypeError(printable(str(refusal))) from None

    return convert


def _board_path(options: argparse.Namespace) -> Path:
    if not options.board and not RUNNING_BOARD.exists():
        raise RefusedError(f"this machine has no {RUNNING_BOARD}; name a DTB with --board")
    return Path(options.board or RUNNING_BOARD)


def _earlier(options: argparse.Namespace, report: Report) -> Earlier | None:
    if options.keep:
        return read_earlier(options.keep, report)
    return find_earlier(options.output, report) if options.output and not options.fresh else None


def _plan(file: Path, options: argparse.Namespace) -> System:
    report = Report()
    earlier = _earlier(options, report)
    system = plan_file(file, report, options.board, options.ram, earlier)
    if system and earlier:
        warn_of_restart(system, earlier, report)
    for problem in report.problems:
        print(problem, file=sys.stderr)
    if system is None:
        sys.exit(1)
    return system


def _print_boot_advice(system: System, folder: Path | None) -> None:
    print(f"Boot Linux with: {boot_arguments(system)}")
    if method(system) == "overlay":
        overlay = folder / "reserved-memory.dtbo" if folder else "the overlay that build writes"
        print(printable(f"and have the bootloader apply {overlay}"))


def _inputs(system: System, options: argparse.Namespace) -> list[Path]:
    return system.spec.files + ([options.board] if options.board else [])


def _build(options: argparse.Namespace) -> None:
    system = _plan(options.file, options)
    files = output_files(system)
    write_folder(options.output, files, _inputs(system, options))
    names = ", ".join(name for name in files if name.endswith(".cell"))
    print(printable(f"Wrote {names} in {options.output}"))
    if system.earlier.folder:
        print(printable(f"Kept the placement of the earlier build in {system.earlier.folder}"))
    _print_boot_advice(system, options.output)


def _check(options: argparse.Namespace) -> None:
    system = _plan(options.file, options)
    cells = counted(len(system.cells), "cell")
    print(printable(f"{options.file}: no errors; the root and {cells} on {system.board.model}"))
    _print_boot_advice(system, None)


def _init(options: argparse.Namespace) -> None:
    path = _board_path(options)
    board = load_board(path, options.ram)
    print(starter_file(board, path, options.ram, options.spare_irqs), end="")


def _devices(options: argparse.Namespace) -> None:
    board = load_board(_board_path(options), options.ram, needs_ram=False)
    found = inventory.entries(board, options.words)
    print(inventory.as_json(found) if options.json else inventory.as_text(found))


def _descriptors(
    path: Path, options: argparse.Namespace, inputs: list[Path]
) -> list[abi.Descriptor]:
    """Those of a system file, a folder or one file. Adds every file that it reads to `inputs`."""
    if path.suffix.lower() == ".toml":
        system = _plan(path, options)
        inputs += _inputs(system, options)
        cells = [cell_descriptor(system, cell) for cell in system.cells]
        return [system_descriptor(system), *cells]
    paths = sorted(path.glob("*.cell")) if path.is_dir() else [path]
    if not paths:
        raise RefusedError(f"{path} holds no descriptors; give the folder that build wrote")
    inputs += paths
    return [overview.read_descriptor(each) for each in paths]


def _show(options: argparse.Namespace) -> None:
    inputs: list[Path] = []
    outputs = []
    descriptors = [each for path in options.paths for each in _descriptors(path, options, inputs)]
    survey = overview.survey(descriptors)
    if options.dtb:
        trees = [tree for each in descriptors for tree in each.notes_of(abi.NoteType.DEVICE_TREE)]
        if len(trees) != 1:
            raise RefusedError(f"--dtb needs one cell, and {len(trees)} were given; name one .cell")
        outputs.append((options.dtb, trees[0]))
    if options.svg:
        outputs.append((options.svg, as_svg(survey).encode()))
    write_files(outputs, inputs)
    if options.records:
        print("\n".join(map(as_records, descriptors)))
    elif not options.svg and not options.dtb:
        print(tables.as_text(survey))


def _import(options: argparse.Namespace) -> None:
    machine = read_root(options.root)
    linux = dict.fromkeys(options.linux, True) | dict.fromkeys(options.inmate, False)
    if both := [path for path in options.linux if path in options.inmate]:
        raise RefusedError(f"{both[0]} is given with both --linux and --inmate; remove one")
    cells = [read_cell(path) for path in dict.fromkeys([*options.cells, *linux])]
    board = None
    if options.board:
        lists_ram = any(bank.size for bank in listed_ram(load_tree(options.board)))
        board = load_board(options.board, options.ram, needs_ram=lists_ram)
    importer = Importer(machine, board, linux)
    print(importer.system_file(cells, options.board, options.ram), end="")
    for item in importer.omitted:
        print(printable(f"not carried over: {item}"), file=sys.stderr)


def _explain(options: argparse.Namespace) -> None:
    fault = read_fault(options.record, options.cell)
    if options.entry is not None:
        fault.entry = options.entry
    found = backtrace.explain(fault, options.program)
    print(backtrace.as_json(found) if options.json else backtrace.as_text(found))


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"{parser.prog} {version(parser.prog)}, descriptor format {abi.FORMAT_VERSION}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bulkhead-config",
        description="Turns a board's device tree and a system file into Bulkhead's descriptors.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(run=run, output=None, keep=None)
        sub.add_argument("--board", type=Path, metavar="DTB", help="the board's device tree")
        sub.add_argument(
            "--ram",
            type=_option(values.ram),
            action="extend",
            metavar="SIZE@ADDRESS",
            help="a bank of RAM, instead of the device tree's; may be repeated",
        )
        return sub

    build = command("build", _build, "check a system file and write its descriptors")
    build.add_argument("file", type=Path, metavar="FILE.toml")
    build.add_argument("-o", "--output", type=Path, metavar="DIR", required=True)
    keep = "keep the placement of the build in this folder"
    placement = build.add_mutually_exclusive_group()
    placement.add_argument(
        "--keep", type=Path, metavar="DIR", help=f"{keep}, and not of one in the output folder"
    )
    placement.add_argument("--fresh", action="store_true", help="keep no earlier placement")
    check = command("check", _check, "report every error in a system file")
    check.add_argument("file", type=Path, metavar="FILE.toml")
    check.add_argument("--keep", type=Path, metavar="DIR", help=keep)
    init = command("init", _init, "print a working system file for a board, or for this machine")
    init.add_argument(
        "--spare-irqs",
        type=_option(values.irqs),
        metavar="IDS",
        help="interrupts that no device uses, such as 200-203",
    )
    devices = command("devices", _devices, "list what a board, or this machine, can lend")
    devices.add_argument("words", nargs="*", metavar="WORD", help="list only devices that match")
    devices.add_argument("--json", action="store_true", help="print JSON")
    show = command("show", _show, "show who owns which CPUs, memory, interrupts and devices")
    show.add_argument(
        "paths",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="descriptors, their folder, or FILE.toml",
    )
    show.add_argument("--records", action="store_true", help="print every field of every record")
    show.add_argument("--svg", type=Path, metavar="FILE", help="draw it into a file")
    show.add_argument("--dtb", type=Path, metavar="FILE", help="save one cell's device tree")
    convert = command("import", _import, "print Jailhouse's descriptors as a system file")
    convert.add_argument("root", type=Path, metavar="ROOT.cell")
    convert.add_argument("cells", type=Path, nargs="*", metavar="CELL.cell")
    for flag, guest in ("--linux", "Linux"), ("--inmate", "a program made for Jailhouse"):
        convert.add_argument(
            flag,
            type=Path,
            action="append",
            default=[],
            metavar="CELL.cell",
            help=f"a cell that runs {guest}, whatever it looks like; may be repeated",
        )
    summary = "give the function, file and line in which a cell failed"
    fault = commands.add_parser("explain", help=summary, description=summary)
    fault.set_defaults(run=_explain)
    fault.add_argument(
        "record",
        type=Path,
        metavar="RECORD",
        help="the output of `bulkhead cell list --json`, the cell's folder in sysfs, a fault in "
        "words, or a core from `bulkhead cell dump`; - for standard input",
    )
    fault.add_argument("program", type=Path, metavar="ELF", help="the program that the cell ran")
    fault.add_argument("--cell", metavar="NAME", help="which cell, if several have failed")
    fault.add_argument(
        "--entry",
        type=_option(values.number),
        metavar="ADDRESS",
        help="where the program's entry point was loaded, if the record does not say",
    )
    fault.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _write_output(text: str) -> None:
    if not text:
        return
    if sys.stdout is None:
        raise RefusedError("cannot write to standard output: it is closed")
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        # Python would otherwise try again while it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A closed pipe, as after `| head`, is not an error.
        if not isinstance(error, BrokenPipeError):
            raise RefusedError(f"cannot write to standard output: {error.strerror}") from None


def _run(arguments: list[str] | None) -> None:
    """Collects standard output and writes it last, since argparse would hide a failed write."""
    output = io.StringIO()
    try:
        with contextlib.redirect_stdout(output):
            options = _parser().parse_args(arguments)
            options.run(options)
    finally:
        _write_output(output.getvalue())


def main(arguments: list[str] | None = None) -> int:
    try:
        _run(arguments)
    except RefusedError as refusal:
        print(f"bulkhead-config: {printable(str(refusal))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
