# SPDX-License-Identifier: BSD-2-Clause
"""Gives each link its endpoints, and each endpoint its slot on the peer's PCI bus."""

from bulkhead_config import descriptor as abi
from bulkhead_config.base.hardware import PCI_PINS
from bulkhead_config.base.problems import Report, listed, quoted, suggest
from bulkhead_config.spec.builtin import EndSpec
from bulkhead_config.spec.links import ROOT

from .model import Cell, End, Link, System


def add_links(system: System) -> None:
    """In the order of the earlier build, so that moving a link's table changes no peer."""
    order = {name: index for index, name in enumerate(system.earlier.links)}
    specs = sorted(system.spec.links, key=lambda spec: order.get(spec.name, len(order)))
    system.links = [Link(spec) for spec in specs]
    ends = {cell.spec.name: cell.ends for cell in system.cells} | {ROOT: system.root_ends}
    for link in system.links:
        for number, peer in enumerate(link.spec.peers):
            if peer in ends:
                ends[peer].append(End(link, number, slot=len(ends[peer])))
    _keep_slots_of_root(system)


def _keep_slots_of_root(system: System) -> None:
    """The root goes on running, so its links cannot close up as those of a changed cell do."""
    earlier = system.earlier.links.items()
    slots = {n: old.slot for n, old in earlier if old.id != abi.NOT_A_PEER}
    free = list(range(abi.PCI_SLOTS))
    for end in sorted(system.root_ends, key=lambda end: end.link.spec.name not in slots):
        wanted = slots.get(end.link.spec.name, free[0])
        end.slot = wanted if wanted in free else free[0]
        free.remove(end.slot)


def assign_slots(cell: Cell, report: Report) -> None:
    """Applies the cell's `links` key. The other links take the lowest free slots, in order."""
    ends = {end.link.spec.name: end for end in cell.ends}
    taken = {each.record.slot: each.spec.table.place() for each in cell.functions}
    without_slot = dict(ends)
    pinned: list[tuple[End, EndSpec]] = []
    for name, wanted in cell.spec.built_in.links.items():
        if name not in ends:
            others = f"its links are {listed(ends)}" if ends else "list it in that link's peers"
            hint = suggest(name, ends, others)
            report.error(wanted.table.place(), f"the cell is on no link {quoted(name)}; {hint}")
            continue
        pinned.append((ends[name], wanted))
        if wanted.slot in taken:
            text = f"slot {wanted.slot} also belongs to {taken[wanted.slot].cite()}; choose another"
            report.error(wanted.table.place("slot"), text)
        elif wanted.slot is not None:
            without_slot.pop(name).slot = wanted.slot
            taken[wanted.slot] = wanted.table.place()
    free = (slot for slot in range(abi.PCI_SLOTS) if slot not in taken)
    for end, slot in zip(without_slot.values(), free, strict=False):
        end.slot = slot
    for end, wanted in pinned:
        if wanted.irq:
            end.irq, end.pinned_at = wanted.irq, wanted.table.place("irq")
    if cell.spec.jailhouse:
        _derive_jailhouse_irqs(cell, report)


def _derive_jailhouse_irqs(cell: Cell, report: Report) -> None:
    """Extends one link's fixed interrupt to all of a Jailhouse inmate's links.

    Such an inmate is told only a base interrupt, and adds each link's slot modulo 4 to that.
    """
    first = next((end for end in cell.ends if end.pinned_at), None)
    if not first or not first.pinned_at:
        return
    base = first.irq - first.slot % PCI_PINS
    for end in cell.ends:
        irq, place = base + end.slot % PCI_PINS, end.pinned_at or first.pinned_at
        if base < abi.FIRST_SPI or irq >= abi.IRQ_LIMIT or end.irq not in (0, irq):
            report.error(
                place,
                'with abi = "jailhouse" the slots 0 to 3 have four SPIs in a row, and so on round; '
                f"{first.irq} in slot {first.slot} would give slot 0 interrupt {base}, and slot "
                f"{end.slot} interrupt {irq}; change a slot or an interrupt",
            )
        else:
            end.irq, end.pinned_at = irq, place
