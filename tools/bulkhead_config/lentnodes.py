# SPDX-License-Identifier: BSD-2-Clause
"""Copies lent devices into a cell's tree, so that a stock driver can probe them there.

A copied node keeps the board's phandle, and new ones lie above all of the board's. A reference
between two copied nodes therefore stays as it is.
"""

import itertools

from .board import Board
from .clocks import Clocks, format_rate
from .descriptor import FIRST_SPI
from .devicetree import Node, Tree, reg_cells, rows, split_cells
from .interrupts import gic_specifier, interrupts_of
from .model import Cell, Loan
from .problems import Report, listed, suggest
from .references import companions, references_in

_INTERRUPTS = ("interrupts", "interrupts-extended", "interrupt-parent")
_NEVER_COPIED = ("status", "dma-ranges", "linux,phandle", *_INTERRUPTS)
_REWRITTEN = ("clocks", *_INTERRUPTS)
_LARGEST_RATE = 0xFFFFFFFF


class Copier:
    def __init__(
        self, root: Node, cell: Cell, board: Board, clocks: Clocks, report: Report
    ) -> None:
        self.root, self.cell, self.board, self.clocks = root, cell, board, clocks
        self.report = report
        self.tree = board.tree
        self.gic = root.cell("interrupt-parent")
        self.phandles = itertools.count(max(Tree(root).phandles) + 1)
        self.lent = {node for loan in cell.loans for node in loan.device.nodes}
        self.copies: dict[Node, Node] = {}
        self.dropped: list[str] = []
        self.clock_names: list[str] = []

    def copy_all(self) -> dict[str, Node]:
        """Returns the board's labels for the copies."""
        for loan in self.cell.loans:
            self._copy_device(loan)
        for name, node in self.tree.names("aliases").items():
            if node in self.copies:
                self.root.add("aliases", {name: self.copies[node].path})
        labels = self.tree.names("__symbols__") if self.copies else {}
        return {name: self.copies[node] for name, node in labels.items() if node in self.copies}

    def _copy_device(self, loan: Loan) -> None:
        self.dropped, self.clock_names = [], []
        node, place = loan.device.node, loan.spec.place
        name = f"{node.name.split('@')[0]}@{loan.device.registers[0].base:x}"
        while name in self.root.children:
            name = "lent-" + name
        self._copy(loan, node, self.root.add(name), physical=True)
        if self.dropped:
            self.report.note(
                place,
                f"the cell's node for {node.name} leaves out what refers to nodes that it lacks: "
                + listed(self.dropped, 100),
            )
        for given in loan.spec.clock_rates:
            if given not in self.clock_names:
                hint = suggest(
                    given, self.clock_names, f"it has {listed(self.clock_names) or 'none'}"
                )
                self.report.error(place, f'{node.path} has no clock "{given}"; {hint}')

    def _copy(self, loan: Loan, node: Node, copy: Node, physical: bool) -> None:
        """`physical` is set while the node's addresses are the CPU's, two cells long."""
        self.copies[node] = copy
        copy.update({k: v for k, v in node.properties.items() if k not in _NEVER_COPIED})
        if node.cell("linux,phandle"):
            copy.update({"phandle": node.cell("linux,phandle")})
        if "interrupt-controller" in node and not node.children:
            copy.update({"#address-cells": 0})
        flat = physical and node.properties.get("ranges") == b""
        if physical:
            _relocate(node, copy, flat)
        self._copy_interrupts(loan, node, copy)
        self._copy_clocks(loan, node, copy)
        for name in node.properties:
            if name not in _REWRITTEN and name in copy and not self._can_keep(node, name):
                self._drop(loan, node, copy, name)
        for child in node.children.values():
            if child in loan.device.nodes:
                spans = child.registers() if flat else []
                name = f"{child.name.split('@')[0]}@{spans[0].base:x}" if spans else child.name
                self._copy(loan, child, copy.add(name), flat)

    def _can_keep(self, node: Node, name: str) -> bool:
        if name == "interrupt-map":
            return False
        found = references_in(self.tree, node, name)
        targets = [each.target for each in found if each.target]
        return not found or (bool(targets) and all(target in self.lent for target in targets))

    def _drop(self, loan: Loan, node: Node, copy: Node, name: str) -> None:
        for each in name, *companions(name):
            copy.properties.pop(each, None)
        self.dropped.append(name if node is loan.device.node else f"{node.name}:{name}")

    def _copy_interrupts(self, loan: Loan, node: Node, copy: Node) -> None:
        entries = []
        for interrupt in interrupts_of(self.tree, node):
            irq, controller = interrupt.gic_id(self.board.gic.node), interrupt.controller
            if irq and irq >= FIRST_SPI and not loan.spec.shared:
                entries.append([self.gic, *gic_specifier(irq, interrupt.trigger)])
            elif controller and controller in self.lent:
                # A parent that the tree only implies has no phandle yet.
                if not controller.cell("phandle") and controller in self.copies:
                    if "phandle" not in self.copies[controller]:
                        self.copies[controller].update({"phandle": next(self.phandles)})
                    phandle = self.copies[controller].cell("phandle")
                else:
                    phandle = controller.cell("phandle") or controller.cell("linux,phandle")
                entries.append([phandle, *interrupt.specifier])
            else:
                # Drivers count their interrupts, so those after a missing one cannot stay.
                self._drop(loan, node, copy, "interrupts")
                names = node.strings("interrupt-names")[: len(entries)]
                copy.update({"interrupt-names": names} if names else {})
                break
        if len({entry[0] for entry in entries}) > 1:
            copy.update({"interrupts-extended": [cell for entry in entries for cell in entry]})
        elif entries:
            copy.update({"interrupts": [cell for entry in entries for cell in entry[1:]]})
            copy.update({"interrupt-parent": entries[0][0]})

    def _copy_clocks(self, loan: Loan, node: Node, copy: Node) -> None:
        names = node.strings("clock-names")
        prefix = "" if node is loan.device.node else f"{node.name}:"
        cells: list[int] = []
        guesses: dict[str, int] = {}
        for index, clock in enumerate(references_in(self.tree, node, "clocks")):
            name = names[index] if index < len(names) else None
            key = prefix + (name or str(index))
            self.clock_names.append(key)
            hertz = loan.spec.clock_rates.get(key)
            if not hertz and clock.target and clock.target in self.lent:
                cells += [clock.target.cell("phandle"), *clock.arguments]
                continue
            if not hertz:
                rate = self.clocks.rate(node, name, clock)
                hertz = rate.hertz if rate and rate.hertz <= _LARGEST_RATE else 0
                if not (rate and rate.certain and hertz):
                    guesses[key] = hertz
            cells.append(self._fixed_clock(hertz))
        if cells:
            copy.update({"clocks": cells})
        if guesses:
            self._warn_of_guesses(loan, guesses)

    def _fixed_clock(self, hertz: int) -> int:
        clock = self.root.add(f"clock-{hertz}")
        if "phandle" not in clock:
            clock.update({"compatible": "fixed-clock", "#clock-cells": 0})
            clock.update({"clock-frequency": hertz, "phandle": next(self.phandles)})
        return clock.cell("phandle")

    def _warn_of_guesses(self, loan: Loan, guesses: dict[str, int]) -> None:
        told = listed(
            f'"{key}" runs at {format_rate(hertz)} ({"usual" if hertz else "unknown"})'
            for key, hertz in guesses.items()
        )
        rates = f'clock_rates = {{ "{next(iter(guesses))}" = "RATE" }}'
        self.report.warn(
            loan.spec.place,
            f"the board's tree lacks clock rates of {loan.device.node.name}, so the cell is told "
            f"that {told}; if its driver needs them, set clock_summary, or write "
            f'{{ name = "{loan.spec.name}", {rates} }}',
        )


def _relocate(node: Node, copy: Node, flat: bool) -> None:
    bus = node.parent
    assert bus
    if spans := node.registers():
        copy.update({"reg": reg_cells(*spans)})
    else:
        copy.properties.pop("reg", None)
    if flat:
        copy.update({"#address-cells": 2, "#size-cells": 2})
    elif "ranges" in node:
        inner, sizes = node.address_cells, node.size_cells
        cells: list[int] = []
        for child, outer, size in rows(node.cells("ranges"), inner, bus.address_cells, sizes):
            if (base := bus.translate(outer)) is not None:
                cells += split_cells(child, inner) + split_cells(base) + split_cells(size, sizes)
        copy.update({"ranges": cells, "#address-cells": inner, "#size-cells": sizes})
        if not cells:
            del copy.properties["ranges"]
    elif any("reg" in child for child in node.children.values()):
        copy.update({"#address-cells": node.address_cells, "#size-cells": node.size_cells})
