# SPDX-License-Identifier: BSD-2-Clause
"""Bad cell descriptors, images and commands are refused with the cause, and change nothing."""

import copy
import re

import pytest

from bulkhead_config.descriptor import (
    CellGic,
    Cpu,
    Donation,
    Irqs,
    Item,
    Region,
    RegionFlag,
    Uart,
)
from harness import boot
from qemu.commands import CODES, ENABLE, FOR_EVER, PRELUDE, board_tree, check_refused, descriptors
from tool.images import EM_X86_64, MIB, RAM, Segment, elf

pytestmark = pytest.mark.either_gic

PAGE = 4096
RESERVATION, HYPERVISOR, BUSY = 0xB000_0000, 0xB200_0000, 0xB400_0000
GICD, GUEST = 0x800_0000, 0x6000_0000
SYSTEM = f"""
[reservation]
address = {RESERVATION:#x}
size = "256MiB"

[hypervisor]
address = {HYPERVISOR:#x}
memory = "2MiB"

[cells.busy]
cpus = [3]
memory = "4MiB"
address = {BUSY:#x}
irqs = [150]

[cells.spare]
cpus = [2]
memory = "4MiB"
address = 0xb8000000
"""
MEMORY = RegionFlag.READ | RegionFlag.WRITE
DEVICE = MEMORY | RegionFlag.DEVICE


def add(*records):
    return lambda cell, busy: cell.records.extend(records)


def change(kind, **fields):
    return lambda cell, busy: vars(cell.first(kind) if kind else cell).update(fields)


def drop(kind):
    return lambda cell, busy: cell.records.remove(cell.first(kind))


def straddle(edge, flags=MEMORY):
    """Adds a region with one page on each side of an address."""
    return add(Region(GUEST, edge - PAGE, 2 * PAGE, flags))


def over_donation(whose):
    def forge(cell, busy):
        donation = (busy if whose == "busy" else cell).first(Donation)
        cell.records.append(Region(GUEST, donation.physical + donation.size - PAGE, PAGE, MEMORY))

    return forge


def other_gic(cell, busy):
    cell.first(CellGic).version ^= 1


def page_at(base):
    return f"{base:#x}-{base + PAGE - 1:#x}"


# name: (the forgery, the hypervisor's refusal, the words)
FORGERIES = {
    "hypervisor's first page": (
        straddle(HYPERVISOR),
        "MEMORY_TAKEN",
        f"{page_at(HYPERVISOR)} belongs to the hypervisor",
    ),
    "hypervisor's last page": (
        straddle(HYPERVISOR + 2 * MIB),
        "MEMORY_TAKEN",
        f"{page_at(HYPERVISOR + 2 * MIB - PAGE)} belongs to the hypervisor",
    ),
    "hypervisor's page, shared": (
        straddle(HYPERVISOR, MEMORY | RegionFlag.SHARED),
        "MEMORY_TAKEN",
        "belongs to the hypervisor",
    ),
    "hypervisor's page as a device": (
        straddle(HYPERVISOR, DEVICE),
        "MEMORY_TAKEN",
        "belongs to the hypervisor",
    ),
    "donation over the hypervisor": (
        change(Donation, physical=HYPERVISOR + 2 * MIB - PAGE),
        "MEMORY_TAKEN",
        "belongs to the hypervisor",
    ),
    "GIC's first page": (
        straddle(GICD, DEVICE),
        "MEMORY_TAKEN",
        f"{page_at(GICD)} belongs to the interrupt controller",
    ),
    "other cell's first page": (straddle(BUSY), "MEMORY_TAKEN", f"{page_at(BUSY)} belongs to busy"),
    "other cell's page, shared": (
        straddle(BUSY, MEMORY | RegionFlag.SHARED),
        "MEMORY_TAKEN",
        "belongs to busy",
    ),
    "other cell's donation": (over_donation("busy"), "MEMORY_TAKEN", "belongs to"),
    "own donation": (over_donation("own"), "PHYSICAL_OVERLAP", "physical range .* twice"),
    "Linux's last page": (straddle(RESERVATION), "MEMORY_UNRESERVED", "0xaffff000-.* is outside"),
    "Linux's page as a device": (straddle(RAM, DEVICE), "DEVICE_IN_RAM", "is RAM"),
    "donation in Linux": (change(Donation, physical=RAM), "MEMORY_UNRESERVED", "is outside"),
    "page beyond RAM": (straddle(0xC000_0000), None, "outside the memory|belongs to"),
    "physical wrap": (straddle(2**64), "BAD_RANGE", "0xfffffffffffff000"),
    "guest wrap": (
        add(Region(2**64 - PAGE, RESERVATION, 2 * PAGE, MEMORY)),
        "BAD_RANGE",
        "0xfffffffffffff000",
    ),
    "size that wraps": (change(Region, size=2**64 - PAGE), "BAD_RANGE", "beyond the address"),
    "donation that wraps": (change(Donation, physical=2**64 - PAGE), "BAD_RANGE", "beyond the"),
    "empty region": (add(Region(GUEST, RESERVATION, 0, MEMORY)), "BAD_RANGE", "is empty"),
    "unaligned region": (change(Region, physical=0xB800_0010), "BAD_RANGE", "unaligned"),
    "guest overlap": (add(Region(RAM, RESERVATION, PAGE, MEMORY)), "GUEST_OVERLAP", "two things"),
    "UART over RAM": (change(Uart, guest=RAM), "GUEST_OVERLAP", "two things"),
    "small donation": (change(Donation, tables_size=PAGE), "DONATION_TOO_SMALL", "and needs"),
    "taken CPU": (change(Cpu, index=3, mpidr=3), "CPU_TAKEN", "CPU 3 belongs to busy"),
    "absent CPU": (change(Cpu, index=4, mpidr=4), "CPU_ABSENT", "no CPU 4 .* has 4"),
    "other board's CPU": (change(Cpu, mpidr=0x200), "CPU_MISMATCH", "0x200.* another board"),
    "other board's GIC": (other_gic, "GIC_VERSION", "another board"),
    "taken interrupt": (add(Irqs(149, 2)), "IRQ_TAKEN", "interrupt 150 belongs to busy"),
    "absent interrupt": (add(Irqs(1000, 1)), "IRQ_ABSENT", "no interrupt 1000"),
    "Linux's interrupt": (add(Irqs(34, 1)), "IRQ_IN_USE", "Linux is using interrupt 34"),
    "taken name": (change(None, name="busy"), "NAME_TAKEN", "busy exists already"),
    "root's name": (change(None, name="root"), None, "root"),
    "name with a slash": (change(None, name="../x"), "BAD_NAME", "name is not allowed"),
    "endless name": (change(None, name="x" * 32), "BAD_NAME", "name is not allowed"),
    "newer format": (change(None, version=2), "FORMAT_VERSION", "version 2.* update Bulkhead"),
    "newer record": (add(Item(999, bytes(8))), "UNKNOWN_RECORD", "type 999.* update Bulkhead"),
    "short record": (add(Item(Region.TYPE, bytes(8))), "BAD_RECORD", "region record at offset"),
    "no donation": (drop(Donation), "MISSING_RECORD", "no donation record"),
    "no CPU": (drop(Cpu), "MISSING_RECORD", "no CPU record"),
}

# name: (the command, the words). `busy` is running, and `spare` does not exist.
WRONG_COMMANDS = {
    "enable twice": ("enable system.cell", "enabled already"),
    "disable with a cell": ("disable", "busy still exists; run `bulkhead cell destroy busy`"),
    "create twice": ("cell create busy.cell", "busy exists already"),
    "run twice": ("cell run busy.cell hello.elf", "busy exists already"),
    "create from the system": ("cell create system.cell", "this is a system descriptor"),
    "create from an image": ("cell create hello.elf", "not a Bulkhead descriptor"),
    "create from nothing": ("cell create absent.cell", "absent.cell: cannot read it"),
    "damaged notes": ("cell create damaged.cell", "checksum is wrong"),
    "trailing bytes": ("cell create long.cell", "more follows"),
    "last CPU": ("cell create greedy.cell", "Linux's last online CPU"),
    "start twice": ("cell start busy", "busy: the cell is running"),
    "load while running": ("cell load busy hello.elf", "busy: the cell is running"),
    "image too large": ("cell run spare.cell large.elf", "do not fit .* give the cell more memory"),
    "image for x86": ("cell run spare.cell x86.elf", "built for x86-64"),
    "missing image": ("cell run spare.cell absent.elf", "absent.elf: cannot read it"),
    "entry that cannot run": ("cell run spare.cell data.elf", "not in executable memory"),
    **{
        f"{verb} an absent cell": (f"cell {verb} spare", "spare: there is no such cell")
        for verb in ("start", "shutdown", "restart", "destroy", "wait", "console", "list", "stats")
    },
    **{
        f"{verb} the root": (f"cell {verb} root", "the root cell is this Linux")
        for verb in ("start", "shutdown", "restart", "destroy", "wait")
    },
    "load the root": ("cell load root hello.elf", "the root cell is this Linux"),
}
# Likewise, once `spare` has been created.
TOO_SOON = {
    "start before load": ("cell start spare", "nothing is loaded"),
    "restart before load": ("cell restart spare", "nothing is loaded"),
    "shutdown before start": ("cell shutdown spare", "the cell is not running"),
    "wait before start": ("cell wait spare", "has not been started"),
}

MALFORMED = {
    "unreadable segment": "EFAULT",
    "segment outside RAM": f"hypervisor {CODES['IMAGE_OUTSIDE_RAM']}",
    "segment that wraps": f"hypervisor {CODES['IMAGE_OUTSIDE_RAM']}",
    "sizes that wrap": f"driver {CODES['IMAGE_TOO_LARGE']}",
    "too many segments": f"driver {CODES['TOO_MANY_SEGMENTS']}",
    "unaligned entry": f"hypervisor {CODES['BAD_ENTRY']}",
    "entry outside RAM": f"hypervisor {CODES['BAD_ENTRY']}",
    "garbled hash": "EINVAL",
    "endless goal": "EINVAL",
    "unknown state of a goal": "EINVAL",
    "creation with half the checks": "EINVAL",
    "unknown request": "ENOTTY",
    "unreadable request": "EFAULT",
    "unreadable descriptor": "EFAULT",
    "unknown flag": "EINVAL",
    "other instance": f"driver {CODES['NO_SUCH_CELL']}",
    "endless name": f"driver {CODES['NO_SUCH_CELL']}",
    "short request": "ENOTTY",
    "unused new field": "done",
    "used new field": "E2BIG",
    "without privilege": "EPERM",
}


@pytest.fixture(scope="module")
def cells(gic):
    return descriptors(SYSTEM, board_tree(gic=gic))


def forged(cells, forge):
    cell = copy.deepcopy(cells["spare"])
    # An added region must not be refused merely for lack of page tables.
    cell.first(Donation).tables_size += 16 * PAGE
    forge(cell, cells["busy"])
    return cell.encode()


@pytest.fixture(scope="module")
def run(gic, cells):
    spare = cells["spare"].encode()
    data_page = cells["spare"].all(Region)[-1].guest
    files = {
        "damaged.cell": spare[:-20] + bytes([spare[-20] ^ 1]) + spare[-19:],
        "long.cell": spare + b"\n",
        "greedy.cell": forged(cells, add(Cpu(0, 0), Cpu(1, 1))),
        "large.elf": elf(Segment(RAM + MIB, bytes(4), zeros=3 * MIB)),
        "x86.elf": elf(Segment(RAM + MIB, bytes(4)), machine=EM_X86_64),
        "data.elf": elf(Segment(data_page + PAGE - 4, bytes(4))),
    }
    steps = {"enable": f"{ENABLE}; bulkhead cell run busy.cell {FOR_EVER}"}
    for index, (name, (forge, _, _)) in enumerate(FORGERIES.items()):
        files[f"forged{index}.cell"] = forged(cells, forge)
        steps[name] = f"attempt cell create forged{index}.cell"
    steps |= {name: f"attempt {command}" for name, (command, _) in WRONG_COMMANDS.items()}
    steps |= {
        "cuts": "unchanged ./requests cuts create spare.cell",
        "flips": "unchanged ./requests flips create spare.cell",
        "create": "bulkhead cell create spare.cell",
        **{name: f"attempt {command}" for name, (command, _) in TOO_SOON.items()},
        "load": "bulkhead cell load spare hello.elf -c first",
        "failed load": "attempt cell load spare large.elf",
        "malformed": "unchanged ./requests malformed spare",
        "start": """
            bulkhead cell start spare
            bulkhead cell wait spare --timeout 100
            bulkhead cell console spare
            state_is busy running
            destroy_all
            bulkhead disable
        """,
    }
    add_files = ["tests/tool/requests"]
    return boot(steps, gic=gic, system=SYSTEM, files=files, add=add_files, prelude=PRELUDE)


def results(step):
    return dict(re.findall(r"^(.+): (.+)$", step.output, re.MULTILINE))


@pytest.mark.parametrize("case", FORGERIES)
def test_hypervisor_itself_refuses_a_forged_descriptor(run, case):
    _, code, words = FORGERIES[case]
    check_refused(run[case], words, "hypervisor", code)


@pytest.mark.parametrize("case", WRONG_COMMANDS | TOO_SOON)
def test_wrong_command_is_refused_and_changes_nothing(run, case):
    check_refused(run[case], (WRONG_COMMANDS | TOO_SOON)[case][1])


def test_descriptor_cut_at_any_byte_is_refused(run, cells):
    whole = cells["spare"].encode()
    records_size = int.from_bytes(whole[20:24], "little")
    assert results(run["cuts"]) == {
        str(size): f"{'hypervisor' if 0 < size < records_size else 'driver'} {CODES['TRUNCATED']}"
        for size in range(len(whole))
    }


def test_descriptor_damaged_at_any_byte_is_refused(run, cells):
    flips = results(run["flips"])
    assert len(flips) == len(cells["spare"].encode())
    assert {result.split()[0] for result in flips.values()} == {"hypervisor", "driver"}


@pytest.mark.parametrize("case", MALFORMED)
def test_malformed_request_gets_its_error(run, case):
    assert results(run["malformed"])[case] == MALFORMED[case]


def test_failed_loads_leave_the_earlier_image_and_the_neighbour_whole(run):
    check_refused(run["failed load"], "do not fit")
    assert "Command line: first" in run["start"].output
