# SPDX-License-Identifier: BSD-2-Clause
"""What an earlier build chose where the system file left a choice.

A plan prefers the same choices, so that a cell whose own part of the file is unchanged gets the
same descriptor. They are only preferences: each is checked as a new choice would be.
"""

import contextlib
from dataclasses import dataclass, field

from bulkhead_config import descriptor as abi
from bulkhead_config.base.problems import RefusedError
from bulkhead_config.base.spans import Span
from bulkhead_config.board.devicetree import parse_tree


def _nothing() -> abi.Descriptor:
    return abi.Descriptor(abi.Kind.CELL, "")


@dataclass(frozen=True)
class Earlier:
    """The descriptors of a build. By default there are none, and so no preferences."""

    folder: str = ""
    system: abi.Descriptor = field(default_factory=_nothing)
    cells: dict[str, abi.Descriptor] = field(default_factory=dict)
    keep_reservation: bool = False  # or else it may grow and shrink

    def cell(self, name: str) -> abi.Descriptor:
        return self.cells.get(name) or _nothing()

    @property
    def reservations(self) -> list[Span]:
        return [Span(each.base, each.size) for each in self.system.all(abi.Reservation)]

    @property
    def links(self) -> dict[str, abi.Link]:
        """In their order, and with the root's ends."""
        return ends_of(self.system)

    def link_size(self, link: abi.Link) -> int:
        return link.size(self.system.all(abi.StateTable))

    def link_colors(self, link: abi.Link) -> int:
        masks = {each.physical: each.colors for each in self.system.all(abi.LinkColors)}
        return masks.get(link.physical, 0)

    def shared_regions(self) -> dict[str, abi.Region]:
        """By their names, which only the cells' trees have."""
        found = {}
        for cell in self.cells.values():
            regions = {f"region@{each.guest:x}": each for each in cell.all(abi.Region)}
            for blob in cell.notes_of(abi.NoteType.DEVICE_TREE):
                with contextlib.suppress(RefusedError):
                    for name, node in parse_tree(blob, cell.name).root.children.items():
                        label = node.string("label")
                        if name in regions and label and "bulkhead,shared" in node:
                            found[label] = regions[name]
        return found


def ends_of(descriptor: abi.Descriptor) -> dict[str, abi.Link]:
    return {end.label: end for end in descriptor.all(abi.Link)}


def colors_of(descriptor: abi.Descriptor) -> int:
    return next((each.colors for each in descriptor.all(abi.Colors)), 0)
