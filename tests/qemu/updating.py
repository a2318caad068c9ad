# SPDX-License-Identifier: BSD-2-Clause
"""What the tests of updates share: folders for the guest, and a way to tell which one runs."""

import re
import struct

from bulkhead_config import descriptor as abi
from harness import boot, built
from qemu.commands import PRELUDE, board_tree
from tool.folders import build, records

HEAD = """
[reservation]
address = 0xb0000000
size = "64MiB"
[hypervisor]
memory = "2MiB"
"""
# A slow poll is cheap to emulate, and leaves a request to stop standing for a while.
BOOTARGS = "poll=20000"
HELPERS = """
describe() {
    cd $SYS
    grep '' goal_state cells/*/checksum cells/*/state cells/*/image_hash cells/*/managed \\
        cells/*/updating
    cd /work
    grep -hs '' /sys/bus/pci/drivers/bulkhead-link/*:*/bulkhead/name || true
}
last_said() {
    said=$(bulkhead cell console $1)
    case ${said##*edition } in $2*) ;; *) false ;; esac
}

# reached FOLDER: fails unless exactly that system runs, as the driver and the cells tell.
reached() {
    describe | sort | diff $1.expected - >&2 || return
    while read -r name edition; do wait_for last_said $name $edition || return; done <$1.editions
}
starts() { cat $SYS/cells/$1/starts; }
"""


def cell(name, cpu, edition=0, arguments="", more=""):
    return (
        f'[cells.{name}]\ncpus = [{cpu}]\nmemory = "1MiB"\nimage = "edition-{edition}"\n'
        f'bootargs = "{BOOTARGS} {arguments}"\n{more}\n'
    )


def link(name, *peers):
    return f'[links.{name}]\npeers = {list(peers)}\nsize = "16KiB"\n'


class Workshop:
    """Builds folders for the emulated machine. Each edition of their image prints its number."""

    def __init__(self, place, **machine):
        self.place, self.machine, self.board = place, machine, place / "board.dtb"
        self.folders = []
        self.board.write_bytes(board_tree(**machine))
        program = built("inmates/tests/graceful.bin").read_bytes()
        assert program.count(b"listening") == 1
        for number in range(3):
            edition = program.replace(b"listening", b"edition %d" % number)
            (place / f"edition-{number}").write_bytes(edition)

    def build(self, name, text, keep=None, head=HEAD):
        self.folders.append(build(self.place / name, head + text, self.board, keep))
        return self.folders[-1]

    def boot(self, steps, prelude="", files=None, add=(), **options):
        files = dict(files or {})
        for folder in self.folders:
            name = folder.path.name
            files |= {f"{name}/{each.name}": each.read_bytes() for each in folder.path.iterdir()}
            files |= {f"{name}.expected": _expected(folder), f"{name}.editions": _editions(folder)}
        return boot(
            steps,
            system=HEAD,
            files=files,
            add=["tests/programs/sabotage", *add],
            prelude=PRELUDE + HELPERS + prelude,
            **self.machine,
            **options,
        )


def _checksum(descriptor):
    crc, notes_crc = struct.unpack_from("<12xI12xI", descriptor.encode())
    return f"0x{crc:08x}{notes_crc:08x}"


def _expected(folder):
    lines = ["goal_state:applied"]
    for name, descriptor in {"root": folder.system, **folder.cells}.items():
        files = {
            "checksum": _checksum(descriptor),
            "state": "running" if name in ("root", *folder.images) else "shut-down",
            "image_hash": folder.images.get(name),
            "managed": str(int(name != "root")),
            "updating": "0",
        }
        lines += [f"cells/{name}/{file}:{text}" for file, text in files.items() if text]
    links = records(folder.system, abi.Link)
    lines += [each.name.decode().rstrip("\0") for each in links if each.id != abi.NOT_A_PEER]
    return "".join(f"{line}\n" for line in sorted(lines))


def _editions(folder):
    found = {
        name: re.search(rb"edition (\d)", (folder.path / f"{name}.image").read_bytes())
        for name in folder.images
    }
    return "".join(f"{name} {each[1].decode()}\n" for name, each in found.items() if each)
