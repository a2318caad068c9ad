# SPDX-License-Identifier: BSD-2-Clause
"""Writes a planned system down as the files of an output folder."""

from . import descriptor as abi
from . import reservation
from .mailbox import mailbox_content
from .model import Cell, End, Link, System
from .problems import RefusedError
from .spans import format_size, runs

SYSTEM_FILE = "system.cell"


def _note(kind: abi.NoteType, text: str) -> abi.Item:
    return abi.Item(kind, text.encode())


def _link(link: Link, end: End | None, guest: int) -> abi.Link:
    spec = link.spec
    name = spec.name.encode().ljust(abi.NAME_SIZE, b"\0")
    whole = name, link.physical, spec.common_size, spec.output_size, len(spec.peers), spec.protocol
    return abi.Link(*whole, guest, end.id, end.slot, end.irq) if end else abi.Link(*whole)


def system_descriptor(system: System) -> abi.Descriptor:
    board, gic = system.board, system.board.gic
    result = abi.Descriptor(abi.Kind.SYSTEM, "root")
    frames = [
        field for span in [gic.distributor, *gic.interfaces] for field in (span.base, span.size)
    ]
    own = system.hypervisor
    result.records = [
        *(abi.Cpu(cpu.mpidr, index) for index, cpu in enumerate(board.cpus)),
        *(abi.Ram(bank.base, bank.size) for bank in board.ram),
        *(abi.Reservation(span.base, span.size) for span in system.reservations),
        abi.Hypervisor(own.base, own.size, address_bits=board.address_bits),
        abi.Gic(gic.version, gic.maintenance_irq, gic.timer_irqs[-1], 0, *frames),
        *(abi.Redistributors(span.base, span.size, gic.stride) for span in gic.redistributors),
        *([system.debug_uart] if system.debug_uart else []),
    ]
    for link in system.links:
        end = next((end for end in system.root_ends if end.link is link), None)
        result.records.append(_link(link, end, link.physical))
    result.notes = [
        _note(abi.NoteType.BOOT_ARGUMENTS, reservation.boot_arguments(system)),
        _note(abi.NoteType.BOARD, board.model),
    ]
    return result


def _image_file(cell: Cell) -> str:
    return f"{cell.spec.name}.image"


def cell_descriptor(system: System, cell: Cell) -> abi.Descriptor:
    board = system.board
    result = abi.Descriptor(abi.Kind.CELL, cell.spec.name)
    delivery = abi.Delivery.DIRECT if cell.spec.direct else abi.Delivery.VIRTUAL
    result.records = [
        *(abi.Cpu(board.cpus[index].mpidr, index) for index in cell.spec.cpus),
        *(
            abi.Region(each.guest_span.base, each.physical_span.base, each.size, int(each.flags))
            for each in cell.mappings
        ),
        cell.donation,
        abi.CellGic(board.gic.version, delivery, cell.distributor.base, cell.per_cpu.base),
        *(abi.Irqs(run.base, run.size) for run in runs(cell.irqs)),
        *([cell.uart] if cell.uart else []),
        *([cell.pci] if cell.pci else []),
        *(_link(end.link, end, end.guest) for end in cell.ends),
    ]
    result.notes = [
        abi.Item(abi.NoteType.DEVICE_TREE, cell.tree),
        _note(abi.NoteType.BOARD, board.model),
    ]
    if cell.image:
        result.notes.append(_note(abi.NoteType.IMAGE, _image_file(cell)))
    result.notes += [
        _note(abi.NoteType.DEVICE, loan.device.node.path)
        for loan in cell.loans
        if not loan.spec.shared
    ]
    if cell.mailbox:
        guest, timeout = cell.mailbox.guest_span.base, cell.spec.shutdown_timeout_ms
        if cell.spec.jailhouse:
            result.records.append(
                abi.Mailbox(guest, abi.Abi.JAILHOUSE, timeout, cell.reset_address)
            )
        else:
            result.records.append(abi.Mailbox(guest, abi.Abi.NATIVE, timeout))
        content = guest.to_bytes(8, "little") + mailbox_content(cell, board.gic.version)
        result.notes.append(abi.Item(abi.NoteType.PRELOAD, content))
    return result


def check_size(descriptor: abi.Descriptor) -> None:
    records = abi.HEADER.size + sum(len(record.encode()) for record in descriptor.records)
    if records > abi.MAX_RECORDS_SIZE:
        raise RefusedError(
            f"the CPUs, regions, links and ranges of interrupts take {records} bytes of a "
            f"descriptor's {abi.MAX_RECORDS_SIZE}; use fewer, longer ranges"
        )
    if sum(len(note.encode()) for note in descriptor.notes) > abi.MAX_NOTES_SIZE:
        limit = format_size(abi.MAX_NOTES_SIZE)
        raise RefusedError(f"its device tree is larger than {limit}; shorten its fragment")


def files(system: System) -> dict[str, bytes]:
    result = {SYSTEM_FILE: system_descriptor(system).encode()}
    for cell in system.cells:
        result[f"{cell.spec.name}.cell"] = cell_descriptor(system, cell).encode()
        if cell.image:
            result[_image_file(cell)] = cell.image.content
    result["boot-arguments.txt"] = (reservation.boot_arguments(system) + "\n").encode()
    result["reserved-memory.dtso"] = reservation.overlay_source(system).encode()
    result["reserved-memory.dtbo"] = reservation.overlay_blob(system)
    return result
