# SPDX-License-Identifier: BSD-2-Clause
"""`show --records`: every field of every record."""

from dataclasses import fields

from bulkhead_config import descriptor as abi
from bulkhead_config.base.problems import printable

from .details import virtio_backend

# A field whose name ends in one of these is printed in decimal.
_DECIMAL_FIELDS = (
    "index",
    "version",
    "first",
    "count",
    "width",
    "irq",
    "bits",
    "ms",
    "_us",
    "budget",
    "limit",
    "id",
    "slot",
    "peers",
    "queues",
    "queue_size",
)


def _field(name: str, value: int | tuple[int, ...]) -> str:
    """An array is printed without its trailing zeros."""
    if isinstance(value, tuple):
        used = max((index + 1 for index, each in enumerate(value) if each), default=1)
        return ",".join(_field(name.removesuffix("s"), each) for each in value[:used])
    return str(value) if name.endswith(_DECIMAL_FIELDS) else f"{value:#x}"


def _record(record: abi.Record | abi.Item) -> str:
    if isinstance(record, abi.Item):
        return f"unknown record {record.type}: {record.content.hex()}"
    values = {each.name: getattr(record, each.name) for each in fields(record)}
    shown = []
    if isinstance(record, abi.Link):
        del values["name"]
        shown.append(f"name={record.label}")
    shown += [
        f"{name}={_field(name, value)}"
        for name, value in values.items()
        if value or not name.startswith("reserved")
    ]
    return f"{type(record).__name__}: {' '.join(shown)}"


def _note(note: abi.Item) -> str:
    name = next((kind.name.lower() for kind in abi.NoteType if kind == note.type), None)
    if note.type == abi.NoteType.RUNTIME and len(note.content) == abi.RUNTIME_NOTE.size:
        takeable, movable, devices = abi.RUNTIME_NOTE.unpack(note.content)
        return f"note {name}: takeable={takeable:#x} movable={movable:#x} root_devices={devices:#x}"
    if note.type == abi.NoteType.VIRTIO:
        virtio = abi.VirtioNote.unpack(note.content)
        return ", ".join([f"note {name}: backend={virtio.backend}", *virtio_backend(virtio)])
    if name in (None, "device_tree", "preload", "runtime"):
        return f"note {name or note.type}: {len(note.content)} bytes"
    return f"note {name}: {note.content.decode(errors='replace')}"


def as_records(descriptor: abi.Descriptor) -> str:
    kind = "system" if descriptor.kind == abi.Kind.SYSTEM else "cell"
    lines = [f"{kind} {descriptor.name}, format version {descriptor.version}"]
    lines += [f"    {_record(record)}" for record in descriptor.records]
    lines += [f"    {_note(note)}" for note in descriptor.notes]
    return "\n".join(map(printable, lines))
