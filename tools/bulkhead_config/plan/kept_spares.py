# SPDX-License-Identifier: BSD-2-Clause
"""Gives endpoints of links and emulated devices the spare interrupts of an earlier build."""

from bulkhead_config import descriptor as abi
from bulkhead_config.base.hardware import PCI_PINS
from bulkhead_config.base.problems import Place, Report

from .conflicts import Claim
from .earlier import ends_of
from .model import Cell, End, System


class _Keeper:
    def __init__(self, system: System, spares: set[int], report: Report) -> None:
        self.system, self.spares, self.report = system, spares, report

    def take(self, irq: int, place: Place) -> bool:
        if irq not in self.spares:
            self.report.warn(
                place,
                f"it cannot keep interrupt {irq}, which it has in {self.system.earlier.folder}: "
                "that is no longer a spare",
            )
            return False
        self.spares.remove(irq)
        return True

    def keep_ends(self, ends: list[End], earlier: dict[str, abi.Link]) -> None:
        """For one peer, whose links may share an interrupt."""
        own: set[int] = set()
        for end in ends:
            old, place = earlier.get(end.link.spec.name), end.link.spec.table.place()
            if old and old.irq and not end.irq and (old.irq in own or self.take(old.irq, place)):
                end.irq = old.irq
                own.add(end.irq)
                self.system.owners.irqs.add(end.irq, Claim(place.cite()))

    def can_keep_run(self, cell: Cell, earlier: dict[str, abi.Link]) -> bool:
        """A Jailhouse inmate's interrupts follow its slots, so it keeps all of them or none."""
        slots = {name: old.slot for name, old in earlier.items()}
        bases = {old.irq - old.slot % PCI_PINS for old in earlier.values()}
        same = slots == {end.link.spec.name: end.slot for end in cell.ends}
        return same and len(bases) == 1 and all(old.irq in self.spares for old in earlier.values())


def keep_spares(system: System, spares: set[int], report: Report) -> dict[tuple[str, str], int]:
    """Assigns the endpoints theirs. Returns the devices', by the names of cell and device."""
    keeper, held = _Keeper(system, spares, report), {}
    keeper.keep_ends(system.root_ends, system.earlier.links)
    for cell in system.cells:
        old = system.earlier.cell(cell.spec.name)
        ends = {n: e for n, e in ends_of(old).items() if e.irq not in cell.named_emulated_irqs}
        if not cell.spec.jailhouse or keeper.can_keep_run(cell, ends):
            keeper.keep_ends(cell.ends, ends)
        for device, irq in _device_irqs(cell, old):
            if irq and keeper.take(irq, cell.spec.table.place()):
                held[cell.spec.name, device] = irq
    return held


def _device_irqs(cell: Cell, old: abi.Descriptor) -> list[tuple[str, int]]:
    """Of those emulated devices that still take a spare, which the file does not name."""
    spec = cell.spec
    if not spec.direct or not any(g.delivery == abi.Delivery.DIRECT for g in old.all(abi.CellGic)):
        return []
    irqs = [(f"virtio {n}", v.irq) for n, v in enumerate(old.all(abi.Virtio)[: len(spec.virtio)])]
    if spec.uart and not spec.uart_irq:
        irqs += [("uart", each.irq) for each in old.all(abi.Uart)]
    if spec.watchdog and not spec.watchdog.irq:
        irqs += [("watchdog", each.irq) for each in old.all(abi.Watchdog)]
    if spec.power_key:
        irqs += [("key", each.irq) for each in old.all(abi.PowerKey)]
    return irqs
