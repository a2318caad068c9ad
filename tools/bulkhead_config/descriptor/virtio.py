# SPDX-License-Identifier: BSD-2-Clause
"""The note that says what serves a virtio device: include/bulkhead/virtio_backend.h."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from .items import Item
from .notes import NoteType

BACKEND_READ_ONLY = 0x1
BACKEND_NO_VHOST = 0x2
VIRTIO_MAC_SIZE = 6
VIRTIO_SERIAL_SIZE = 20
VIRTIO_TAG_SIZE = 36

VIRTIO_NOTE = struct.Struct(f"<IIQ{VIRTIO_MAC_SIZE}s2s{VIRTIO_SERIAL_SIZE}s{VIRTIO_TAG_SIZE}s")


class _Worded(IntEnum):
    @property
    def word(self) -> str:
        """As a system file writes it."""
        return self.name.lower().replace("_", "-")


class VirtioId(_Worded):
    """The specification's numbers for the types of device that are served."""

    NET = 1
    BLOCK = 2
    RNG = 4
    VSOCK = 19
    FS = 26


class Backend(_Worded):
    BLOCK = 1
    NET = 2
    RNG = 3
    VSOCK = 4
    VHOST_USER = 5


@dataclass
class VirtioNote:
    backend: int
    flags: int = 0
    cid: int = 0
    mac: bytes = bytes(VIRTIO_MAC_SIZE)
    serial: str = ""
    tag: str = ""
    source: str = ""

    def item(self) -> Item:
        texts = self.serial.encode(), self.tag.encode()
        head = VIRTIO_NOTE.pack(self.backend, self.flags, self.cid, self.mac, b"", *texts)
        return Item(NoteType.VIRTIO, head + self.source.encode())

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        """What a note that is cut short lacks is taken as zeros."""
        head, source = content[: VIRTIO_NOTE.size], content[VIRTIO_NOTE.size :]
        backend, flags, cid, mac, _, *names = VIRTIO_NOTE.unpack(
            head.ljust(VIRTIO_NOTE.size, b"\0")
        )
        texts = (each.rstrip(b"\0").decode(errors="replace") for each in (*names, source))
        return cls(backend, flags, cid, mac, *texts)
