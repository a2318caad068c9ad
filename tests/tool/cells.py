# SPDX-License-Identifier: BSD-2-Clause
"""Cell descriptors for the tool's parsers, which need no board."""

import struct
import subprocess

from bulkhead_config.descriptor import (
    CONSOLE_SIZE,
    Backend,
    Descriptor,
    Donation,
    Item,
    Kind,
    Mailbox,
    NoteType,
    Region,
    RegionFlag,
    Virtio,
    VirtioId,
    VirtioNote,
)
from tool.images import MIB, RAM

PRIVATE = RegionFlag.READ | RegionFlag.WRITE | RegionFlag.EXECUTE
TREE = """/dts-v1/;
/memreserve/ 0x1000 0x2000;
/ {
    model = "test";
    uart { compatible = "other", "arm,pl011"; bootargs = "not these"; };
    chosen { %s stdout-path = "/uart"; child { bootargs = "nor these"; }; };
    last { reg = <1 2 3>; };
};
"""


def dtc(data, source, target, *, sort=False):
    command = ["dtc", "-q", *["-s"] * sort, "-I", source, "-O", target]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def tree(bootargs=None):
    chosen = "" if bootargs is None else f'bootargs = "{bootargs}";'
    return dtc((TREE % chosen).encode(), "dts", "dtb")


def cell(size=16 * MIB, *, base=RAM, room=16 * MIB, bootargs=None, regions=(), preload=None):
    records = [Region(base, 0x8000_0000, size, PRIVATE), *regions]
    records.append(Donation(0x9000_0000, MIB + CONSOLE_SIZE + room, MIB))
    notes = [Item(99, b"from a later release"), Item(NoteType.DEVICE_TREE, tree(bootargs))]
    if preload:
        notes.append(Item(NoteType.PRELOAD, struct.pack("<Q", preload[0]) + preload[1]))
    return Descriptor(Kind.CELL, "motor", records, notes)


def virtio_cell():
    descriptor = cell()
    for device, note in {
        VirtioId.BLOCK: VirtioNote(Backend.BLOCK, serial="s" * 20, source="/disk"),
        VirtioId.NET: VirtioNote(Backend.NET, source="tap0"),
        VirtioId.VSOCK: VirtioNote(Backend.VSOCK, cid=3),
        VirtioId.FS: VirtioNote(Backend.VHOST_USER, tag="t" * 36, source="/socket"),
    }.items():
        descriptor.records.append(Virtio(0x0A00_0000, 48, device, 1, 256, MIB))
        descriptor.notes.append(note.item())
    return descriptor


def jailhouse_cell(reset_address=0):
    descriptor = cell(MIB, base=0)
    descriptor.records.append(Mailbox(0x8000_0000, 1, 0, reset_address))
    return descriptor
