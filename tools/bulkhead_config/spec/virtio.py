# SPDX-License-Identifier: BSD-2-Clause
"""The `virtio` key of a cell. Its paths and names are the board's, so none is looked up here."""

import hashlib
import re
from dataclasses import dataclass
from functools import partial

from bulkhead_config import descriptor as abi
from bulkhead_config.base.problems import RefusedError, quoted, suggest

from . import values
from .table import Table

DEFAULT_QUEUE_SIZE = 256
_LEAST_QUEUE_SIZE = 16
_LEAST_NET_QUEUE_SIZE = 32  # Linux sends nothing until 19 entries are free
_LONGEST_PATH = 4095
_LONGEST_SOCKET = 107
_LONGEST_INTERFACE = 15
_GUEST_CIDS = range(3, 0xFFFFFFFF)
_MULTICAST, _LOCALLY_ADMINISTERED = 0x01, 0x02

_SYNONYMS = {
    "blk": "block",
    "disk": "block",
    "network": "net",
    "entropy": "rng",
    "virtiofs": "fs",
    "serial": "console",
}
_SHARED_WINDOW = "needs a window of memory that it shares with the guest, which no back end has"
_GUEST_ADDRESSES = "works on the guest's own addresses, which no back end sees"
_UNSERVED = {
    "gpu": f"{_SHARED_WINDOW}; lend a display to the cell with devices or pci_devices",
    "video": f"{_SHARED_WINDOW}; lend the codec to the cell with devices",
    "pmem": f'{_SHARED_WINDOW}; use type = "block", or a shared region',
    "balloon": f"{_GUEST_ADDRESSES}; a cell's memory is fixed, so remove this",
    "mem": f"{_GUEST_ADDRESSES}; a cell's memory is fixed, so remove this",
    "iommu": f"{_GUEST_ADDRESSES}; remove this, since the board's SMMU confines lent devices",
    "console": "makes Linux spin until the root answers; use the cell's UART, or vsock",
    "9p": 'is not served; share files with type = "vhost-user", device = "fs"',
    "scsi": 'is not served; use type = "block"',
}


@dataclass
class VirtioSpec:
    table: Table
    device: abi.VirtioId
    note: abi.VirtioNote
    queue_size: int


def read_virtio(table: Table, cell: str) -> list[VirtioSpec]:
    specs: list[VirtioSpec] = []
    for entry in table.tables_or("virtio", "type", abi.MAX_VIRTIO_DEVICES):
        if spec := _device(entry, cell, len(specs)):
            specs.append(spec)
    return specs


def _device(table: Table, cell: str, index: int) -> VirtioSpec | None:
    """None if its type is wrong. Nothing is then said of its other keys."""
    backend = table.require("type", _backend, '"block"')
    if backend is None:
        return None
    note = abi.VirtioNote(backend)
    if backend == abi.Backend.VHOST_USER:
        device = table.require("device", _vhost_user_device, '"fs"')
        if device is None:
            return None
        note.source = table.require("socket", _socket, '"/run/share.sock"') or ""
    else:
        device = abi.VirtioId[backend.name]
        _read_built_in(table, note, f"{cell[:16]}-{index}")

    if device == abi.VirtioId.NET:
        note.mac = table.get("mac", _mac) or _default_mac(cell, note.source)
    if device == abi.VirtioId.FS:
        note.tag = table.require("tag", _tag, '"share"') or ""
    queue_size = table.get("queue_size", partial(_queue_size, device)) or DEFAULT_QUEUE_SIZE
    table.finish()
    return VirtioSpec(table, device, note, queue_size)


def _read_built_in(table: Table, note: abi.VirtioNote, default_serial: str) -> None:
    match note.backend:
        case abi.Backend.BLOCK:
            note.source = table.require("path", _image, '"/srv/disk.img"') or ""
            note.serial = table.get("serial", _serial) or default_serial
            if table.get("read_only", values.boolean):
                note.flags |= abi.BACKEND_READ_ONLY
        case abi.Backend.NET:
            note.source = table.require("tap", _interface, '"tap0"') or ""
            if table.get("vhost", values.boolean) is False:
                note.flags |= abi.BACKEND_NO_VHOST
        case abi.Backend.VSOCK:
            note.cid = table.require("cid", _cid, "3") or 0


def _kind(value: object, known: list[str]) -> str:
    word = values.text(value).strip().lower().replace("_", "-").removeprefix("virtio-")
    word = _SYNONYMS.get(word, word)
    if word in _UNSERVED:
        raise RefusedError(f"virtio-{word} {_UNSERVED[word]}")
    if word == "fs" and word not in known:
        raise RefusedError(
            'virtiofsd serves a file system; write type = "vhost-user", device = "fs", and its '
            "socket and tag"
        )
    if word not in known:
        choices = ", ".join(f'"{each}"' for each in known)
        raise RefusedError(
            f"{quoted(value)} is none of {choices}; {suggest(word, known, 'write one of those')}"
        )
    return word.upper().replace("-", "_")


def _backend(value: object) -> abi.Backend:
    return abi.Backend[_kind(value, [each.word for each in abi.Backend])]


def _vhost_user_device(value: object) -> abi.VirtioId:
    return abi.VirtioId[_kind(value, [each.word for each in abi.VirtioId])]


def _short_text(value: object, what: str, limit: int) -> str:
    text = values.text(value).strip()
    if not text or not text.isprintable():
        raise RefusedError(f"{quoted(value)} is empty or has a control character; correct it")
    if len(text.encode()) > limit:
        raise RefusedError(f"{what} has at most {limit} bytes; shorten {quoted(value)}")
    return text


def _board_path(value: object, what: str, limit: int) -> str:
    path = _short_text(value, what, limit)
    if not path.startswith("/") or path.endswith("/"):
        raise RefusedError(
            f"{quoted(value)} is opened on the board when the cell starts; give the whole path "
            "of a file there, starting with /"
        )
    return path


def _image(value: object) -> str:
    return _board_path(value, "a path", _LONGEST_PATH)


def _socket(value: object) -> str:
    return _board_path(value, "a socket's path", _LONGEST_SOCKET)


def _interface(value: object) -> str:
    name = _short_text(value, "an interface's name", _LONGEST_INTERFACE)
    if re.search(r"[\s/:%]", name) or name in (".", ".."):
        raise RefusedError(f'{quoted(value)} cannot name an interface; write one like "tap0"')
    return name


def _serial(value: object) -> str:
    serial = _short_text(value, "a serial number", abi.VIRTIO_SERIAL_SIZE)
    if not serial.isascii():
        raise RefusedError(f"{quoted(value)} is not ASCII, as a serial number must be; change it")
    return serial


def _tag(value: object) -> str:
    return _short_text(value, "a tag", abi.VIRTIO_TAG_SIZE)


def _cid(value: object) -> int:
    cid = values.number(value)
    if cid not in _GUEST_CIDS:
        raise RefusedError(
            f"{cid} is not a guest's address, and the root's is 2; use {_GUEST_CIDS[0]} to "
            f"{_GUEST_CIDS[-1]}"
        )
    return cid


def _mac(value: object) -> bytes:
    text = values.text(value).strip().lower()
    if not re.fullmatch(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", text):
        raise RefusedError(f'{quoted(value)} is not a MAC address; write "02:00:00:12:34:56"')
    mac = bytes.fromhex(re.sub("[:-]", "", text))
    if mac[0] & _MULTICAST or not any(mac):
        raise RefusedError(f"{quoted(value)} is zero or a multicast address; start it with 02")
    return mac


def _default_mac(cell: str, source: str) -> bytes:
    """It stays the same when other devices come or go."""
    digest = hashlib.sha256(f"{cell}\0{source}".encode()).digest()
    return bytes([_LOCALLY_ADMINISTERED]) + digest[: abi.VIRTIO_MAC_SIZE - 1]


def _queue_size(device: abi.VirtioId, value: object) -> int:
    size = values.number(value)
    least = _LEAST_NET_QUEUE_SIZE if device == abi.VirtioId.NET else _LEAST_QUEUE_SIZE
    if size.bit_count() != 1 or not least <= size <= abi.VIRTIO_MAX_QUEUE_SIZE:
        raise RefusedError(
            f"a queue of virtio-{device.word} cannot have {size} entries; use a power of two from "
            f"{least} to {abi.VIRTIO_MAX_QUEUE_SIZE}"
        )
    return size
