# SPDX-License-Identifier: BSD-2-Clause
"""What each virtio device needs of EL2, and what two of them cannot both have."""

import posixpath
from collections.abc import Iterator

from bulkhead_config import descriptor as abi
from bulkhead_config.base.problems import Report
from bulkhead_config.base.spans import KIB, MIB
from bulkhead_config.spec.virtio import VirtioSpec

from .model import System

# The queues of each type, as the specification has them, and the area that the daemon wants.
_NEEDS = {
    abi.VirtioId.NET: (2, 512 * KIB),
    abi.VirtioId.BLOCK: (1, 2 * MIB),
    abi.VirtioId.RNG: (1, 512 * KIB),
    abi.VirtioId.VSOCK: (3, 512 * KIB),
    abi.VirtioId.FS: (2, 512 * KIB),
}

_REMEDIES = {
    "path": "two can share an image only if both have read_only = true",
    "tap": "give each its own, and join them with a bridge",
    "socket": "a back end serves one device, so start one for each",
    "cid": "give each its own",
    "mac": "give each its own",
    "tag": "give each of the cell's file systems its own",
    "type": "a guest uses only one vsock device, so remove the other",
}


def virtio_record(spec: VirtioSpec, guest: int, irq: int) -> abi.Virtio:
    queues, area_size = _NEEDS[spec.device]
    return abi.Virtio(guest, irq, int(spec.device), queues, spec.queue_size, area_size)


def _exclusive(spec: VirtioSpec, cell: str) -> Iterator[tuple[str, str]]:
    """The keys whose values no other device may have, with those values as messages give them."""
    note = spec.note
    path = posixpath.normpath("/" + note.source.lstrip("/"))
    if note.source and note.backend == abi.Backend.NET:
        yield "tap", note.source
    elif note.source:
        yield ("path" if note.backend == abi.Backend.BLOCK else "socket"), path
    if note.cid:
        yield "cid", f"cid {note.cid}"
    if any(note.mac) and (note.source or "mac" in spec.table.data):
        yield "mac", note.mac.hex(":")
    if note.tag:
        yield "tag", f"the tag {note.tag} of {cell}"
    if spec.device == abi.VirtioId.VSOCK:
        yield "type", f"the vsock address of {cell}"


def check_virtio(system: System, report: Report) -> None:
    """Links can still give one file two names. The tool finds those when it opens them."""
    users: dict[tuple[str, str], VirtioSpec] = {}
    for cell in system.cells:
        for spec in cell.spec.virtio:
            for key, value in _exclusive(spec, cell.spec.name):
                first = users.setdefault((key, value), spec)
                both_read = first.note.flags & spec.note.flags & abi.BACKEND_READ_ONLY
                if first is not spec and not both_read:
                    owner = first.table.place().cite()
                    text = f"{value} also belongs to {owner}; {_REMEDIES[key]}"
                    report.error(spec.table.place(key), text)
                    break
