# SPDX-License-Identifier: BSD-2-Clause
"""A planned system: every resource with its address and its owner."""

from dataclasses import dataclass, field

from . import descriptor as abi
from .board import Board
from .devices import Device
from .image import Image
from .linkspec import LinkSpec
from .problems import Place
from .spans import NOWHERE, Span
from .spec import CellSpec, DeviceSpec, SystemSpec


@dataclass
class Mapping:
    """A region of a cell. An address is None until it has been placed."""

    place: Place
    size: int
    flags: abi.RegionFlag
    guest: int | None = None
    physical: int | None = None
    name: str | None = None
    extra: bool = False  # from `regions`, rather than the main RAM or a lent device

    @property
    def device(self) -> bool:
        return abi.RegionFlag.DEVICE in self.flags

    @property
    def shared(self) -> bool:
        return abi.RegionFlag.SHARED in self.flags

    @property
    def guest_span(self) -> Span:
        return Span(self.guest or 0, self.size)

    @property
    def physical_span(self) -> Span:
        return Span(self.physical or 0, self.size)


@dataclass
class Loan:
    spec: DeviceSpec
    device: Device


@dataclass
class Link:
    spec: LinkSpec
    physical: int = 0


@dataclass
class End:
    """A link as one of its peers has it."""

    link: Link
    id: int
    slot: int
    irq: int = 0
    guest: int = 0


@dataclass
class Cell:
    spec: CellSpec
    mappings: list[Mapping]  # the main RAM first
    irqs: dict[int, Place] = field(default_factory=dict)
    loans: list[Loan] = field(default_factory=list)
    mailbox: Mapping | None = None  # also the last of the mappings
    ends: list[End] = field(default_factory=list)
    pci: abi.Pci | None = None
    image: Image | None = None
    donation: abi.Donation = field(default_factory=lambda: abi.Donation(0, 0, 0))
    distributor: Span = NOWHERE
    per_cpu: Span = NOWHERE
    uart: abi.Uart | None = None
    tree: bytes = b""

    @property
    def ram(self) -> Mapping:
        return self.mappings[0]

    @property
    def sees_physical_ram(self) -> bool:
        """A device that does DMA is handed addresses that nothing translates."""
        return self.spec.board_layout or self.spec.unconfined_dma

    @property
    def reset_address(self) -> int:
        given = self.spec.reset_address
        return self.ram.guest_span.base if given is None else given


@dataclass
class System:
    spec: SystemSpec
    board: Board
    cells: list[Cell]
    links: list[Link] = field(default_factory=list)
    root_ends: list[End] = field(default_factory=list)
    hypervisor: Span = NOWHERE
    reservations: list[Span] = field(default_factory=list)
    debug_uart: abi.DebugUart | None = None
