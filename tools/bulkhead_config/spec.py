# SPDX-License-Identifier: BSD-2-Clause
"""The system file: its tables and keys, and what they ask for."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from . import descriptor as abi
from . import values
from .problems import Place, RefusedError, Report, quoted, suggest
from .source import Key, Source
from .spans import Span

T = TypeVar("T")

_NOT_YET = {
    "colors": "cache coloring",
    "bandwidth": "bandwidth budgets",
    "watchdog": "watchdogs",
    "on_failure": "restarting failed cells",
    "safe_state": "safe states",
    "critical": "start order",
    "links": "links between cells",
}
_SYNONYMS = {"ram": "memory", "mem": "memory", "cores": "cpus", "kernel": "image"}


class Table:
    """Hands out a table's values, and at the end refuses the keys that nobody asked for."""

    def __init__(self, source: Source, key: Key, data: object, report: Report) -> None:
        self.source, self.key, self.report = source, key, report
        self.data: dict[str, object] = data if isinstance(data, dict) else {}
        self.known: set[str] = set()
        self.complete = isinstance(data, dict)
        if not self.complete:
            name = self.place().key
            report.error(self.place(), f"this must be a table; write [{name}] and then its keys")

    def place(self, *key: str | int) -> Place:
        return self.source.place(self.key + key)

    def get(self, key: str, parse: Callable[[object], T]) -> T | None:
        self.known.add(key)
        if key in self.data:
            with self.report.at(self.place(key)):
                return parse(self.data[key])
        return None

    def require(self, key: str, parse: Callable[[object], T], example: str) -> T | None:
        if key not in self.data and self.complete:
            self.report.error(self.place(), f"{key} is missing; add a line like {key} = {example}")
        return self.get(key, parse)

    def path(self, key: str) -> Path | None:
        """A relative path starts at the file's own folder."""
        text = self.get(key, values.text)
        if text is None:
            return None
        folder = self.source.path.parent
        path = Path.home() / text[2:] if text.startswith("~/") else folder / text
        tidy = folder / text.strip().replace("\\", "/")
        return tidy if os.path.exists(tidy) and not os.path.exists(path) else path

    def table(self, key: str) -> "Table":
        self.known.add(key)
        return Table(self.source, (*self.key, key), self.data.get(key, {}), self.report)

    def items(self, key: str, limit: int) -> list[tuple[Key, object]]:
        """The members of a list, of which a lone value is the only one."""
        self.known.add(key)
        value = self.data.get(key, [])
        if not isinstance(value, list):
            return [((*self.key, key), value)]
        if len(value) > limit:
            self.report.error(self.place(key), f"{len(value)} are listed; keep to {limit}")
            return []
        return [((*self.key, key, index), item) for index, item in enumerate(value)]

    def finish(self) -> None:
        unknown = [key for key in self.data if key not in self.known]
        for key in unknown[:50]:
            if key in _NOT_YET:
                text = f"this version does not support {_NOT_YET[key]}; remove {key}"
            else:
                known = f"the keys here are {', '.join(sorted(self.known))}"
                otherwise = known if self.known else "this table has no keys yet"
                if key in ("board", "ram") and self.key:
                    otherwise = f"{key} belongs above the first [table]"
                word = _SYNONYMS.get(key, key)
                text = f"unknown key; {suggest(word, self.known, otherwise)}"
            self.report.error(self.place(key), text)


@dataclass
class RegionSpec:
    table: Table
    name: str | None
    guest: int | None
    physical: int | None
    size: int
    access: abi.RegionFlag
    shared: bool
    device: bool | None


@dataclass
class DeviceSpec:
    place: Place
    name: str
    shared: bool
    clock_rates: dict[str, int]


@dataclass
class CellSpec:
    table: Table
    name: str
    cpus: list[int]
    memory: int  # 0 after an error
    address: int | None
    guest_address: int | None
    image: Path | None
    image_store: int | None
    direct: bool
    irqs: list[int]
    regions: list[RegionSpec]
    uart: bool
    uart_address: int | None
    uart_irq: int | None
    board_layout: bool
    bootargs: str | None


@dataclass
class HypervisorSpec:
    table: Table
    address: int | None
    memory: int | None
    debug_uart: bool | str | abi.DebugUart
    spare_irqs: list[int] | None


@dataclass
class ReservationSpec:
    table: Table
    address: int | None
    size: int | None
    overlay: bool


@dataclass
class SystemSpec:
    table: Table
    board: Path | None
    ram: list[Span] | None
    boot_cpu: int | None
    hypervisor: HypervisorSpec
    reservation: ReservationSpec
    cells: list[CellSpec]


def read_spec(source: Source, report: Report) -> SystemSpec:
    top = Table(source, (), source.data, report)
    spec = SystemSpec(
        table=top,
        board=top.path("board"),
        ram=top.get("ram", values.ram),
        boot_cpu=top.get("boot_cpu", values.number),
        hypervisor=_hypervisor(top.table("hypervisor")),
        reservation=_reservation(top.table("reservation")),
        cells=_cells(top.table("cells")),
    )
    top.table("root").finish()
    top.finish()
    return spec


def _hypervisor(table: Table) -> HypervisorSpec:
    spec = HypervisorSpec(
        table=table,
        address=table.get("address", values.address),
        memory=table.get("memory", values.size),
        debug_uart=_debug_uart(table),
        spare_irqs=table.get("spare_irqs", values.irqs),
    )
    table.finish()
    return spec


def _debug_uart(parent: Table) -> bool | str | abi.DebugUart:
    value = parent.data.get("debug_uart")
    if not isinstance(value, dict):
        parent.known.add("debug_uart")
        try:
            return values.boolean(value)
        except RefusedError:
            return parent.get("debug_uart", values.text) or False
    table = parent.table("debug_uart")
    keys = "data", "status", "mask", "ready"
    fields = [table.require(key, values.number, "0x20") for key in keys]
    width = table.get("width", values.number)
    table.finish()
    data, status, mask, ready = fields
    if data is None or status is None or mask is None or ready is None:
        return False
    return abi.DebugUart(data, status, mask, ready, 4 if width is None else width)


def _reservation(table: Table) -> ReservationSpec:
    spec = ReservationSpec(
        table=table,
        address=table.get("address", values.address),
        size=table.get("size", values.size),
        overlay=table.get("method", values.choice("mem", "overlay")) == "overlay",
    )
    table.finish()
    return spec


def _cells(table: Table) -> list[CellSpec]:
    if len(table.data) >= abi.MAX_CELLS:
        table.report.error(
            table.place(), f"there are {len(table.data)} cells; keep to {abi.MAX_CELLS - 1}"
        )
        return []
    cells = []
    seen: dict[str, Place] = {}
    for name, content in table.data.items():
        place = table.place(name)
        if not isinstance(content, dict):
            table.report.error(place, "a cell's keys go in its own table; write [cells.NAME] first")
            continue
        with table.report.at(place):
            _check_name(values.name(name), seen)
        seen[name.lower()] = place
        cells.append(_cell(name, table.table(name)))
    return cells


def _check_name(name: str, seen: dict[str, Place]) -> None:
    if name.lower() in ("root", "system"):
        raise RefusedError(f"{quoted(name)} names Linux's own cell or descriptor; choose another")
    if name.lower() in seen:
        raise RefusedError(
            f"the name differs only in case from {seen[name.lower()].cite()}, and some file "
            "systems would keep only one of their descriptors; rename one"
        )


def _cell(name: str, table: Table) -> CellSpec:
    regions = [
        _region(Table(table.source, key, item, table.report))
        for key, item in table.items("regions", abi.MAX_REGIONS - 1)
    ]
    spec = CellSpec(
        table=table,
        name=name,
        cpus=table.require("cpus", values.cpus, "[3]") or [],
        memory=table.require("memory", values.size, '"16MiB"') or 0,
        address=table.get("address", values.address),
        guest_address=table.get("guest_address", values.address),
        image=table.path("image"),
        image_store=table.get("image_store", values.size),
        direct=table.get("interrupts", values.choice("virtual", "direct")) == "direct",
        irqs=table.get("irqs", values.irqs) or [],
        regions=[region for region in regions if region.size],
        uart=table.get("uart", values.boolean) is not False,
        uart_address=table.get("uart_address", values.address),
        uart_irq=table.get("uart_irq", values.irq),
        board_layout=table.get("layout", values.choice("virt", "board")) == "board",
        bootargs=table.get("bootargs", values.text),
    )
    for key in "uart_address", "uart_irq":
        if key in table.data and not spec.uart:
            table.report.error(table.place(key), "the cell has uart = false; remove one of the two")
    table.finish()
    return spec


def _region(table: Table) -> RegionSpec:
    spec = RegionSpec(
        table=table,
        name=table.get("name", values.name),
        guest=table.get("guest", values.address),
        physical=table.get("physical", values.address),
        size=table.require("size", values.size, '"4KiB"') or 0,
        access=table.get("access", values.access) or values.access("rw"),
        shared=table.get("shared", values.boolean) or False,
        device=table.get("device", values.boolean),
    )
    table.finish()
    return spec
