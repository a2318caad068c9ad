# SPDX-License-Identifier: BSD-2-Clause
"""Places the hypervisor and the cells in physical memory, and sizes the reservation.

Memory is handed out from the top of RAM downwards, the hypervisor's first and then each cell's in
the file's order. Nothing depends on what comes later, so appending a cell moves nothing.
"""

import itertools
from dataclasses import dataclass

from . import descriptor as abi
from .model import Cell, Link, Mapping, System
from .problems import Place, RefusedError, Report, listed
from .spans import (
    BLOCK,
    GIB,
    KIB,
    MIB,
    Span,
    format_size,
    merge,
    round_down,
    round_up,
    subtract,
    total,
)

HEADROOM = 64 * MIB  # kept free for cells that are appended on a running system
_RESERVATION_STEP = 64 * MIB
_ROOT_MINIMUM = 256 * MIB  # what automatic placement leaves to Linux
_SMALLEST_EXTENT = 16 * MIB
_HYPERVISOR_ALIGNMENT = 64 * KIB
_LINK_TABLES = 18  # pages, in each peer's donation
_LINKS_ALLOWED_FOR = 4  # in every donation, so that adding these moves nothing
_TREE_SLACK = 64 * KIB  # for the boot arguments that the loader adds


@dataclass
class _Claim:
    span: Span
    owner: str
    shared: bool


def _hypervisor_need(system: System, cells: int, regions: int) -> int:
    bits = system.board.address_bits
    wide = 4 * KIB << bits - 39 if bits > 44 else 0
    return (768 + 16 * len(system.board.cpus) + 40 * cells + 16 * regions) * KIB + wide


def _tables_size(cell: Cell) -> int:
    pages = 12
    for mapping in cell.mappings:
        pages += 6 + mapping.size // GIB
        if (mapping.guest_span.base - mapping.physical_span.base) % BLOCK:
            pages += mapping.size // BLOCK
    return pages * abi.PAGE_SIZE


def _link_tables_size(cell: Cell) -> int:
    pages = sum(_LINK_TABLES + 3 * (end.link.spec.size // GIB) for end in cell.ends)
    return max(pages, _LINKS_ALLOWED_FOR * _LINK_TABLES) * abi.PAGE_SIZE


def _store_size(cell: Cell) -> int:
    memory = cell.ram.size
    tree = round_up(len(cell.tree), 64 * KIB) + _TREE_SLACK
    needed = round_up(cell.image.stored, abi.PAGE_SIZE) if cell.image else 0
    if cell.spec.image_store is None:
        return max(min(memory, max(16 * MIB, memory // 2), 128 * MIB), needed) + tree
    if cell.spec.image_store < needed:
        raise RefusedError(
            f"the image needs {format_size(needed)}, more than image_store; raise or remove that"
        )
    return cell.spec.image_store + tree


class Placer:
    def __init__(self, system: System, report: Report) -> None:
        self.system, self.report = system, report
        board = system.board
        self.usable = subtract(board.ram, [span for span, _ in board.reserved])
        self.claims: list[_Claim] = []
        self.named: dict[str, Mapping] = {}
        self.pinned: Span | None = None
        with report.at(system.spec.reservation.table.place()):
            self.pinned = self._pinned_reservation()
        self.pool = [self.pinned] if self.pinned else self._default_pool()
        self.free = subtract(self.pool, system.spec.reservation.set_aside)
        self.fixed: list[Span] = []

    def _default_pool(self) -> list[Span]:
        keep = min(_ROOT_MINIMUM, total(self.usable) // 2)
        pool = []
        for extent in self.usable:
            kept = min(keep, extent.size)
            keep -= kept
            pool.append(Span.between(round_up(extent.base + kept, BLOCK), extent.end))
        largest = sorted(pool, key=lambda extent: extent.size)[-abi.MAX_RESERVATIONS :]
        return sorted(extent for extent in largest if extent.size >= _SMALLEST_EXTENT)

    def _pinned_reservation(self) -> Span | None:
        base, size = self.system.spec.reservation.address, self.system.spec.reservation.size
        if base is None and size is None:
            return None
        if base is None and size is not None:
            fitting = [extent for extent in self.usable if extent.size >= size]
            if not fitting:
                raise RefusedError(f"{format_size(size)} does not fit; {self._usable_text()}")
            return Span(fitting[-1].end - size, size)
        first_page = Span(base or 0, abi.PAGE_SIZE)
        span = Span(first_page.base, size or self._extent_of(first_page).end - first_page.base)
        self._extent_of(span)
        return span

    def _usable_text(self) -> str:
        return f"RAM that firmware leaves free: {listed(map(str, reversed(self.usable)))}"

    def _extent_of(self, span: Span) -> Span:
        for extent in self.usable:
            if extent.contains(span):
                return extent
        for reserved, name in self.system.board.reserved:
            if reserved.overlaps(span):
                raise RefusedError(
                    f"{span} overlaps {name} ({reserved}), which the board reserves; "
                    + self._usable_text()
                )
        raise RefusedError(f"{span} is not within one bank of RAM; {self._usable_text()}")

    def _claim(self, span: Span, owner: str, shared: bool = False) -> int:
        self.claims.append(_Claim(span, owner, shared))
        self.free = subtract(self.free, [span])
        return span.base

    def _pin(self, span: Span, place: Place, shared: bool = False) -> int:
        self._extent_of(span)
        if self.pinned and not self.pinned.contains(span):
            raise RefusedError(
                f"{span} lies outside the reservation ({self.pinned}); move it or enlarge that"
            )
        for claim in self.claims:
            if claim.span.overlaps(span) and not (shared and claim.shared):
                share = ", or mark both as shared" if shared or claim.shared else ""
                raise RefusedError(
                    f"{span} overlaps {claim.owner} at {claim.span}; move one of them{share}; "
                    f"free here: {listed(map(str, reversed(self.free)), 3) or 'nothing'}"
                )
        self.fixed.append(span)
        return self._claim(span, place.cite(), shared)

    def _highest(self, size: int, alignment: int, offset: int = 0) -> Span | None:
        for extent in reversed(self.free):
            base = round_down(extent.end - size - offset, alignment) + offset
            if base >= extent.base:
                return Span(base, size)
        return None

    def _find(self, size: int, guest: int = 0, least: int = abi.PAGE_SIZE) -> Span:
        """Keeps the offset within a block that `guest` has, so that stage 2 can use blocks."""
        if round_up(guest, GIB) + GIB <= guest + size:
            span = self._highest(size, GIB, guest % GIB)
            # Aligning may cost nearly a GiB, which a small board cannot spare.
            if span and (self.pinned or total(subtract(self.usable, [_above(span)])) >= GIB):
                return span
        span = self._highest(size, BLOCK, guest % BLOCK) if size >= BLOCK else None
        span = span or self._highest(size, least)
        if span:
            return span
        largest = format_size(max((extent.size for extent in self.free), default=0))
        where = "the reservation" if self.pinned else "the RAM that Linux can spare"
        remedy = "enlarge [reservation]" if self.pinned else "check the board's RAM"
        raise RefusedError(
            f"{format_size(size)} does not fit in {where}, whose largest free part is {largest}; "
            f"use less memory, or {remedy}"
        )

    def place_hypervisor(self) -> None:
        spec = self.system.spec.hypervisor
        cpus = len(self.system.board.cpus)
        # Sized for the board rather than for today's cells, so that it never has to move.
        usual = _hypervisor_need(self.system, cpus, min(abi.MAX_CLAIMS, 12 * cpus))
        size = spec.memory or round_up(usual, BLOCK)
        regions = sum(len(cell.mappings) + 1 for cell in self.system.cells)
        need = _hypervisor_need(self.system, len(self.system.cells) + 1, regions)
        if links := len(self.system.links):
            need = max(need + 72 * KIB * links, abi.ECAM_SIZE + abi.PCI_WINDOW_SIZE)
        need = max(round_up(need, _HYPERVISOR_ALIGNMENT), abi.MIN_HYPERVISOR_SIZE)
        if not need <= size <= abi.MAX_HYPERVISOR_SIZE or size % _HYPERVISOR_ALIGNMENT:
            self.report.error(
                spec.table.place("memory"),
                f"{format_size(size)} does not suit the hypervisor; under [hypervisor], set memory "
                f"to a multiple of 64 KiB from {format_size(need)} to "
                + format_size(abi.MAX_HYPERVISOR_SIZE),
            )
            return
        place = spec.table.place("address") if spec.address is not None else spec.table.place()
        with self.report.at(place):
            if spec.address is None:
                span = self._find(size, least=_HYPERVISOR_ALIGNMENT)
                self._claim(span, "the hypervisor")
            elif spec.address % _HYPERVISOR_ALIGNMENT:
                raise RefusedError(f"{spec.address:#x} is not a multiple of 64 KiB; round it")
            else:
                span = Span(self._pin(Span(spec.address, size), place), size)
            self.system.hypervisor = span

    def place_pinned(self, cell: Cell) -> None:
        for mapping in cell.mappings:
            if mapping.physical is not None and not mapping.device:
                place = cell.spec.table.place("address") if mapping is cell.ram else mapping.place
                with self.report.at(place):
                    self._join(mapping)
                    self._pin(mapping.physical_span, place, mapping.shared)

    def _join(self, mapping: Mapping) -> None:
        """Shared regions of one name are the same memory."""
        if not mapping.shared or not mapping.name:
            return
        first = self.named.setdefault(mapping.name, mapping)
        if mapping.size != first.size or mapping.physical not in (None, first.physical):
            raise RefusedError(
                f'"{mapping.name}" has another size or address in {first.place.cite()}; '
                "make them equal, or rename one"
            )
        mapping.physical = first.physical

    def place_automatic(self, cell: Cell) -> None:
        for mapping in cell.mappings:
            with self.report.at(mapping.place):
                if mapping.physical is None:
                    self._join(mapping)
                if mapping.physical is None:
                    span = self._find(mapping.size, mapping.guest or 0)
                    owner = f"{mapping.place.cite()}, placed automatically"
                    # Only its name leads to such a region, never an address that happens to match.
                    mapping.physical = self._claim(span, owner)

    def place_link(self, link: Link) -> None:
        spec = link.spec
        place = spec.table.place("size" if spec.address is None else "address")
        with self.report.at(place):
            if spec.address is None:
                owner = f"{spec.table.place().cite()}, placed automatically"
                link.physical = self._claim(self._find(spec.size), owner)
            else:
                link.physical = self._pin(Span(spec.address, spec.size), place)

    def place_donation(self, cell: Cell) -> None:
        table = cell.spec.table
        with self.report.at(table.place("image_store" if cell.spec.image_store else "memory")):
            tables = _tables_size(cell) + _link_tables_size(cell)
            if tables > abi.MAX_TABLES_SIZE:
                raise RefusedError(
                    "the cell's page tables would be too large; give its large regions guest and "
                    "physical addresses that differ by a multiple of 2 MiB"
                )
            size = round_up(tables + abi.CONSOLE_SIZE + _store_size(cell), abi.PAGE_SIZE)
            if size > abi.MAX_REGION_SIZE:
                raise RefusedError("the image store is larger than any image; make it smaller")
            try:
                span = self._highest(size, abi.PAGE_SIZE) or self._find(size)
            except RefusedError as refusal:
                raise RefusedError(
                    f"for the cell's page tables, console and image_store, {refusal}"
                ) from None
            owner = f"the page tables and image store of {table.place().cite()}"
            cell.donation = abi.Donation(self._claim(span, owner), size, tables)

    def reserve(self) -> None:
        self.system.reservations = [self.pinned] if self.pinned else self._covering()
        place = self.system.spec.reservation.table.place()
        if len(self.system.reservations) > abi.MAX_RESERVATIONS:
            self.report.error(
                place,
                f"the cells lie in {len(self.system.reservations)} separate parts of RAM; keep to "
                f"{abi.MAX_RESERVATIONS}, for example by giving [reservation] a size",
            )

    def _covering(self) -> list[Span]:
        """Reaches down far enough that a small appended cell is placed within it too."""
        automatic = [claim.span for claim in self.claims if claim.span not in self.fixed]
        room = self._highest(HEADROOM, BLOCK)
        parts = [self._whole_blocks(span) for span in self.fixed]
        for extent in self.pool:
            used = [span for span in [*automatic, room] if span and extent.contains(span)]
            if room is None or extent.base > room.base:
                parts.append(extent)
            elif used:
                base = max(round_down(min(used).base, _RESERVATION_STEP), extent.base)
                parts.append(Span.between(base, extent.end))
        return self._fewest(merge(parts))

    def _whole_blocks(self, span: Span) -> Span:
        extent = self._extent_of(span)
        base, end = round_down(span.base, BLOCK), round_up(span.end, BLOCK)
        return Span.between(max(base, extent.base), min(end, extent.end))

    def _fewest(self, parts: list[Span]) -> list[Span]:
        """Closes the narrowest gaps, while there are more parts than a descriptor holds."""
        gaps = [Span.between(low.end, high.base) for low, high in itertools.pairwise(parts)]
        gaps = [gap for gap in gaps if any(extent.contains(gap) for extent in self.usable)]
        gaps.sort(key=lambda gap: gap.size)
        return merge(parts + gaps[: max(0, len(parts) - abi.MAX_RESERVATIONS)])


def _above(span: Span) -> Span:
    return Span(span.base, 1 << abi.MAX_ADDRESS_BITS)
