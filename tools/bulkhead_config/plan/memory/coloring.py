# SPDX-License-Identifier: BSD-2-Clause
"""Gives out cache colors, and warns of whatever would undo their isolation."""

import contextlib
from dataclasses import dataclass

from bulkhead_config import descriptor as abi
from bulkhead_config.base.colors import Colors, all_colors, color_numbers, format_colors
from bulkhead_config.base.problems import Place, RefusedError, Report, listed
from bulkhead_config.base.spans import MIB, format_numbers, total
from bulkhead_config.board.cache import Geometry, geometry, way_size
from bulkhead_config.plan.conflicts import Claim
from bulkhead_config.plan.model import Cell, System
from bulkhead_config.spec.colors import ColorSpec

from .reservation import linux_ram


@dataclass
class _Party:
    """Whatever can have colors: the hypervisor, the root, a cell or a link."""

    name: str
    spec: ColorSpec
    cpus: list[int]

    @property
    def place(self) -> Place:
        return self.spec.table.place("colors")


def _owners(system: System) -> list[_Party]:
    """The parties that own their colors. A link only uses colors, which may be anyone's."""
    kept = [cpu for cpu in range(len(system.board.cpus)) if cpu not in system.owners.cpus]
    return [
        _Party("the hypervisor", system.spec.hypervisor.colors, []),
        _Party("the root", system.spec.root.colors, kept),
        *(_Party(f"cells.{c.spec.name}", c.spec.colors, c.spec.cpus) for c in system.cells),
    ]


def assign_colors(system: System, report: Report) -> None:
    owners = _owners(system)
    links = [_Party(f"links.{link.spec.name}", link.spec.colors, []) for link in system.links]
    colored = [party for party in owners + links if party.spec.mask]
    cache = system.spec.cache
    # [cache] counts even if nobody has colors yet, so that a colored cell can be added later.
    if (colored or cache.table.data) and cache.valid:
        with report.at(cache.table.place() if cache.table.data else colored[0].place):
            if cache.count:
                system.geometry = Geometry(cache.count, way_size=0)
            else:
                system.geometry = geometry(system.board, cache.size, cache.ways)
    elif cache.valid:
        system.geometry = _kept_geometry(system)
    if not system.geometry:
        return
    count = system.geometry.count
    free = all_colors(count)
    for party in owners:
        free &= ~party.spec.mask
    for party in colored:
        if absent := party.spec.mask & ~all_colors(count):
            report.error(
                party.place,
                f"the cache has no color {format_colors(absent)}, only 0-{count - 1}; "
                f"free colors: {format_colors(free)}",
            )
        else:
            _warn_of_split_l1(system, party, count, report)
    _claim_colors(system, owners, free, report)
    _warn_of_uncolored(owners, links, free, report)
    _warn_of_link_colors(system, owners, report)

    system.hypervisor_colors = Colors.of(system.spec.hypervisor.colors.mask, count)
    system.root_colors = Colors.of(system.spec.root.colors.mask, count)
    for link in system.links:
        link.colors = Colors.of(link.spec.colors.mask, count)
    for cell in system.cells:
        _color_cell(cell, Colors.of(cell.spec.colors.mask, count), report)


def _kept_geometry(system: System) -> Geometry | None:
    """The board's own, if the earlier build had it, so that the last colored cell can go."""
    for cache in system.earlier.system.all(abi.Cache):
        with contextlib.suppress(RefusedError):
            boards = geometry(system.board, None, None)
            if (boards.count, boards.way_size) == (cache.count, cache.way_size):
                return boards
    return None


def _color_cell(cell: Cell, colors: Colors, report: Report) -> None:
    if colors.uncolored:
        return
    cell.colors = colors
    if cell.spec.unconfined_dma:
        report.error(
            cell.spec.table.place("unconfined_dma"),
            "DMA that no SMMU translates needs contiguous RAM, and a colored cell's is "
            "scattered; remove colors, or this line and the devices that do DMA",
        )
    for mapping in cell.mappings:
        if mapping is cell.ram or (mapping.physical is None and not mapping.shared):
            mapping.colors = colors
            mapping.flags |= abi.RegionFlag.COLORED
        elif not mapping.device:
            kind = "shared" if mapping.shared else "pinned"
            remedy = "use a link with colors" if mapping.shared else "remove physical"
            report.warn(
                mapping.place,
                f"a {kind} region has every color, so through it cells.{cell.spec.name} evicts "
                f"the others' cache lines, and they its own; {remedy} to avoid that",
            )


def _claim_colors(system: System, owners: list[_Party], free: int, report: Report) -> None:
    for party in sorted(owners, key=lambda party: party.place.line):
        name, shared = f"{party.name} (line {party.place.line})", color_numbers(party.spec.shared)
        contested: dict[str, list[int]] = {}
        for color in color_numbers(party.spec.mask):
            claim = Claim(name, shared=color in shared)
            for rival in system.owners.colors.rivals(color, claim):
                contested.setdefault(rival.owner, []).append(color)
            system.owners.colors.add(color, claim)
        for other, colors in contested.items():
            report.error(
                party.place,
                f"color {format_numbers(colors)} also belongs to {other}; to share it, list it "
                f"under shared_colors in both; free colors: {format_colors(free)}",
            )


def _warn_of_uncolored(
    owners: list[_Party], links: list[_Party], free: int, report: Report
) -> None:
    protected = listed(party.name for party in owners + links if party.spec.mask)
    for party in owners + links:
        if protected and not party.spec.mask:
            report.warn(
                party.spec.table.place(),
                f"{party.name} has no colors, so its memory lies all over the cache and undoes "
                f"the coloring of {protected}; give it colors too (free: {format_colors(free)})",
            )


def _warn_of_link_colors(system: System, owners: list[_Party], report: Report) -> None:
    for link in system.links:
        peers = {"the root" if peer == "root" else f"cells.{peer}" for peer in link.spec.peers}
        for party in owners:
            common = link.spec.colors.mask & party.spec.mask & ~party.spec.shared
            if common and party.name not in peers:
                report.warn(
                    link.spec.table.place("colors"),
                    f"color {format_colors(common)} belongs to {party.name}, which is no peer, "
                    "and whose cache lines the link's traffic evicts; use a peer's colors",
                )


def _warn_of_split_l1(system: System, party: _Party, count: int, report: Report) -> None:
    """Where a way of the L1 is larger than a page, colors partition that cache too."""
    cpus = [cpu.node for index, cpu in enumerate(system.board.cpus) if index in party.cpus]
    parts = min(max((way_size(cpu, "d-") for cpu in cpus), default=0) // abi.PAGE_SIZE, count)
    if parts < 2:
        return
    used = len({color % parts for color in color_numbers(party.spec.mask)})
    if used < parts:
        report.warn(
            party.place,
            f"these colors also confine {party.name} to {used}/{parts} of its own L1 data cache; "
            f"give it a run of at least {parts} neighbouring colors",
        )


def _blocks(mask: int, first: int, size: int) -> list[int]:
    """Splits colors into aligned runs of a power of two, as Linux's buddy allocator does."""
    whole = all_colors(size) << first
    if mask & whole in (0, whole):
        return [whole] if mask & whole else []
    return _blocks(mask, first, size // 2) + _blocks(mask, first + size // 2, size // 2)


def _warn_of_uneven_root(colors: Colors, place: Place, report: Report) -> None:
    blocks = sorted(_blocks(colors.mask, 0, colors.count), key=int.bit_count)
    smallest = sum(block for block in blocks if block.bit_count() == blocks[0].bit_count())
    if smallest != colors.mask:
        report.warn(
            place,
            f"Linux hands out its smallest free blocks first, so it uses only color "
            f"{format_colors(smallest)} until those pages run out; give it aligned runs of one "
            f"length, a power of two, such as {format_colors(blocks[-1])} alone",
        )


def note_cost_of_root_colors(system: System, report: Report) -> None:
    """Call it once the reservation is known."""
    colors = system.root_colors
    if colors.uncolored:
        return
    place = system.spec.root.table.place("colors")
    _warn_of_uneven_root(colors, place, report)
    ram = linux_ram(system)
    kept = sum(colors.bytes_in(span) for span in ram)
    report.note(
        place,
        f"with {colors.mask.bit_count()} of {colors.count} colors Linux keeps about "
        f"{kept // MIB} MiB of its {total(ram) // MIB} MiB until disable. It has no huge "
        "pages, and large contiguous allocations fail unless they come from CMA; that area, the "
        "kernel and whatever else cannot move keep every color",
    )
