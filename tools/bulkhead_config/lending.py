# SPDX-License-Identifier: BSD-2-Clause
"""Gives cells their `devices` and `shared_devices`, and says what that costs the root."""

from .descriptor import RegionFlag
from .devices import Device, owning_device, users_by_provider
from .devicetree import Node
from .model import Cell, Loan, Mapping, System
from .problems import RefusedError, Report, listed
from .spans import format_numbers, subtract

_REGISTERS = RegionFlag.READ | RegionFlag.WRITE | RegionFlag.DEVICE
_CONTROLS = ("clock", "reset", "power domain", "pins", "supply")
_PROVIDES = {
    "#clock-cells": "clocks",
    "#reset-cells": "resets",
    "#power-domain-cells": "power domains",
    "#iommu-cells": "DMA translation",
}


def lend_devices(system: System, report: Report) -> None:
    loans: list[tuple[Cell, Loan]] = []
    for cell in system.cells:
        for spec in cell.spec.devices:
            with report.at(spec.place):
                loan = Loan(spec, Device(system.board, system.board.find(spec.name)))
                loan.device.check_lendable()
                _check_not_lent(cell, loan, loans)
                _take(cell, loan)
                loans.append((cell, loan))
    if not loans:
        return
    users = users_by_provider(system.board)
    holders = {
        node: cell for cell, loan in loans if not loan.spec.shared for node in loan.device.nodes
    }
    for cell, loan in loans:
        if loan.spec.shared:
            report.warn(
                loan.spec.place,
                f"{loan.device.node.name} is shared: Linux and every cell that shares it can "
                "change its registers at any time, and its interrupts stay with Linux",
            )
        else:
            _check_neighbours(cell, loan, holders, report)
            _warn_of_users(system, cell, loan, users, holders, report)
            _note_needs(cell, loan, holders, report)
        _check_dma(cell, loan, report)


def _check_not_lent(cell: Cell, loan: Loan, loans: list[tuple[Cell, Loan]]) -> None:
    for owner, other in loans:
        common = [node for node in loan.device.nodes if node in other.device.nodes]
        if common and owner is cell:
            raise RefusedError(
                f"{common[0].path} is already part of {other.spec.place.cite()}; list it once"
            )
        if common and not (loan.spec.shared and other.spec.shared):
            raise RefusedError(
                f"{common[0].path} also belongs to {other.spec.place.cite()}; give it to one "
                "cell, or list it under shared_devices in both"
            )


def _take(cell: Cell, loan: Loan) -> None:
    flags = _REGISTERS | (RegionFlag.SHARED if loan.spec.shared else 0)
    mapped = [
        page
        for other in cell.loans
        if other.spec.shared == loan.spec.shared
        for page in other.device.pages
    ]
    for span in subtract(loan.device.pages, mapped):
        cell.mappings.append(Mapping(loan.spec.place, span.size, flags, span.base, span.base))
    if not loan.spec.shared:
        for irq in loan.device.irqs:
            cell.irqs.setdefault(irq, loan.spec.place)
    cell.loans.append(loan)


def _check_neighbours(cell: Cell, loan: Loan, holders: dict[Node, Cell], report: Report) -> None:
    """A clash with another cell is found later, as one of pages or interrupts."""
    device, place = loan.device, loan.spec.place
    name = device.node.name
    neighbours = [node for node in device.page_neighbours() if node not in holders]
    if used := [node.path for node in neighbours if node.enabled]:
        report.error(
            place,
            f"{name} shares a 4 KiB page with {listed(used)}, which the root keeps; lend them "
            "together, disable them in the board's tree, or use shared_devices",
        )
    elif neighbours:
        report.warn(
            place,
            f"{name} shares a 4 KiB page with the disabled {listed(n.path for n in neighbours)}, "
            f"which cells.{cell.spec.name} can therefore reach too",
        )
    shared = [(irq, n) for irq, n in device.irq_neighbours() if n.enabled and n not in holders]
    if shared:
        report.error(
            place,
            f"{name} shares interrupt {format_numbers(irq for irq, _ in shared)} with "
            f"{listed(node.path for _, node in shared)}, which the root keeps; lend them "
            "together, or disable them in the board's tree",
        )


def _warn_of_users(
    system: System,
    cell: Cell,
    loan: Loan,
    users: dict[Node, list[tuple[Node, str]]],
    holders: dict[Node, Cell],
    report: Report,
) -> None:
    device, place = loan.device, loan.spec.place
    name = device.node.name
    if system.board.console in device.nodes:
        report.warn(
            place, f"{name} is the root's console; give Linux another one, or use shared_devices"
        )
    if device.node.string("status") == "reserved":
        report.warn(place, f"{name} is marked as reserved; make sure that no firmware uses it")
    found = [user for node in device.nodes for user in users.get(node, [])]
    by_role: dict[str, list[str]] = {}
    for user, role in found:
        if user not in holders:
            by_role.setdefault("device" if role == "other" else role, []).append(user.path)
    for role, paths in by_role.items():
        report.warn(
            place,
            f"the root loses {name}, which is the {role} of {listed(paths, 12)}; disable those "
            "in the board's tree, or lend them too",
        )
    if powers := [what for name, what in _PROVIDES.items() if name in device.node]:
        report.warn(
            place,
            f"{name} controls {listed(powers)} of other devices, so cells.{cell.spec.name} can "
            "disturb their owners, and the hypervisor cannot prevent it",
        )


def _note_needs(cell: Cell, loan: Loan, holders: dict[Node, Cell], report: Report) -> None:
    device = loan.device
    outside = [n for n in device.needs if n.target and holders.get(n.target) is not cell]
    controls = [
        f"{need.role} ({owning_device(need.target).name})"
        for need in outside
        if need.target and need.role in _CONTROLS and not need.target.compatible("fixed-clock")
    ]
    if controls:
        report.warn(
            loan.spec.place,
            f"{device.node.name} depends on what cells.{cell.spec.name} does not own: "
            f"{listed(controls)}; their owner must set them up and leave them on, and can stop "
            "the device with them",
        )
    routed = [n.target.path for n in outside if n.target and n.role == "interrupt controller"]
    if routed:
        report.warn(
            loan.spec.place,
            f"interrupts of {device.node.name} go through {listed(routed)}, which "
            f"cells.{cell.spec.name} does not own, so it will not get them; lend that too, or poll",
        )


def _check_dma(cell: Cell, loan: Loan, report: Report) -> None:
    device = loan.device
    if not device.does_dma:
        return
    streams = listed(f"{stream:#x}" for stream in device.stream_ids)
    text = (
        f"{device.node.name} can do DMA{streams and f' (stream {streams})'}, which nothing "
        f"confines: through it cells.{cell.spec.name} can read and write all memory"
    )
    if cell.spec.unconfined_dma:
        report.warn(loan.spec.place, text)
    else:
        report.error(loan.spec.place, f"{text}; if you accept that, set unconfined_dma = true")
