# SPDX-License-Identifier: BSD-2-Clause
"""Which nodes can master the bus, by the rule of include/bulkhead/internal/masters.h."""

import functools
import re
from dataclasses import dataclass
from importlib import resources

from .board import Board
from .devicetree import Node


@dataclass(frozen=True)
class _PassiveList:
    """include/bulkhead/internal/passive_devices.h, parsed."""

    properties: list[str]  # that declare DMA
    masters: list[str]  # compatibles
    kinds: dict[str, str]  # by compatible
    classes: dict[str, tuple[str, str]]  # by node name: the kind, and the property that it needs


@functools.cache
def _passive_list() -> _PassiveList:
    text = resources.files(__package__).joinpath("passive_devices.def").read_text()

    def lines(pattern: str) -> list[tuple[str, ...]]:
        return [match.groups() for match in re.finditer(f"^{pattern}$", text, re.MULTILINE)]

    return _PassiveList(
        [name for (name,) in lines(r'DMA_PROPERTY\("(.*)"\)')],
        [name for (name,) in lines(r'MASTER\("(.*)"\)')],
        {name: kind for kind, name in lines(r'PASSIVE\((\w+), "(.*)"\)')},
        {
            name: (kind, sign)
            for kind, name, sign in lines(r'PASSIVE_CLASS\((\w+), "(.*)", "(.*)"\)')
        },
    )


def declares_dma(node: Node) -> bool:
    return any(name in node for name in _passive_list().properties)


def passive_kind(node: Node) -> str | None:
    """Its kind, such as "UART", if the node is known not to master the bus."""
    known = _passive_list()
    if declares_dma(node) or node.compatible(*known.masters):
        return None
    kind, sign = known.classes.get(node.base_name, (None, ""))
    if kind and sign in node:
        return kind
    return next(filter(None, map(known.kinds.get, node.strings("compatible"))), None)


def is_master(board: Board, node: Node) -> bool:
    if declares_dma(node):
        return True
    is_part = "compatible" not in node and node.parent in board.registers
    return node in board.registers and not is_part and not passive_kind(node)
