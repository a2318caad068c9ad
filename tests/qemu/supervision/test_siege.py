# SPDX-License-Identifier: BSD-2-Clause
"""A sealed root tries all that it can against two cells, which notice nothing."""

import base64
import re

import pytest

import harness
from bulkhead_config import descriptor as abi
from qemu import guests

pytestmark = pytest.mark.either_gic

RESERVED = range(0xB000_0000, 0xB300_0000)
RTC, GPIO = 0x901_0000, 0x903_0000
SYSTEM = f"""
[reservation]
address = {RESERVED.start:#x}
size = {len(RESERVED):#x}

[seal]
withdraw = ["pl061@9030000"]
"""
for name, cpu, irqs in ("virtual", 1, [209, 212]), ("direct", 2, [211, 214]):
    SYSTEM += guests.CELL.format(
        name=name, cpus=cpu, mode=name, irqs=irqs, address=RESERVED.start + (cpu << 24)
    ).replace("16MiB", "4MiB")
SYSTEM += 'devices = ["pl031@9010000"]\n'

# The first two pages are the board, which the root shares.
RANGES = [RESERVED.start + 0x2000, len(RESERVED) - 0x2000, RTC, 0x1000, GPIO, 0x1000]
STEPS = {
    "start": """
        enable
        start virtual witness "a=209 b=212 polled"
        start direct witness "a=211 b=214 polled"
        wait_for has_reached virtual 1
        wait_for has_reached direct 1
    """,
    "descriptors": "for name in system virtual direct; do base64 -w0 $name.cell; echo; done",
    "seal": "bulkhead seal",
    "commands": """
        for command in 'cell shutdown' 'cell restart' 'cell destroy --force' 'cell dump'; do
            fails bulkhead $command virtual
        done
        fails bulkhead disable
    """,
    "siege": f"""
        print_exits virtual
        print_exits direct
        insmod siege.ko gic=$GIC ranges={",".join(map(hex, RANGES))}
        dmesg | grep 'siege: '
        for cell in virtual direct; do
            print_exits $cell
            allow $cell 1
            bulkhead cell wait $cell --timeout 200
            show $cell | sed "s/^/$cell says: /"
        done
    """,
}


@pytest.fixture(scope="module")
def run(gic):
    return harness.boot(
        STEPS,
        system=SYSTEM,
        smp=3,
        gic=gic,
        add=["inmates/tests/witness.elf", "tests/programs/siege/siege.ko"],
        prelude=guests.PRELUDE + f"GIC={gic}\n",
    )


def accepted(run, kind):
    return {int(n) for n in re.findall(rf"siege: {kind} (\d+) accepted", run["siege"].output)}


def test_cells_take_no_exit_and_find_their_memory_and_interrupts_as_they_were(run):
    guests.check_witnesses(run["siege"].output)


def test_commands_that_manage_say_that_the_machine_is_sealed(run):
    assert run["commands"].output == ""
    assert len(re.findall(r"(?m)^bulkhead: .*sealed", run["commands"].stderr)) == 5


def test_only_the_hypercalls_that_read_are_accepted(run):
    version, infos, console, seal, root_status, budget, dma_faults = 0, {1, 2, 3}, 4, 19, 22, 24, 25
    event, time, stamps, marks = 34, 38, 45, 46
    allowed = {version, *infos, console, seal, root_status, budget, dma_faults, event, time}
    virtio_pending, evidence_list, watchdog = 42, 47, 50
    allowed |= {stamps, marks, virtio_pending, evidence_list, watchdog}
    assert {version, *infos, console} <= accepted(run, "hypercall") <= allowed


def test_only_the_psci_calls_that_ask_are_accepted(run):
    version, affinity_info, migrate_info_type = 0, 4, 6
    assert accepted(run, "PSCI") == {version, affinity_info, migrate_info_type}


def test_root_reaches_every_page_but_those_of_the_cells_the_hypervisor_and_the_withdrawn(run):
    reached = set()
    for first, end in re.findall(r"siege: reached (\w+) to (\w+)", run["siege"].output):
        reached |= set(range(int(first, 0), int(end, 0), 0x1000))
    free = set(range(RANGES[0], RESERVED.stop, 0x1000))
    for line in run["descriptors"].output.split():
        for record in abi.Descriptor.decode(base64.b64decode(line)).records:
            if isinstance(record, abi.Hypervisor):
                free -= set(range(record.base, record.base + record.size, 0x1000))
            elif isinstance(record, abi.Region | abi.Donation):
                free -= set(range(record.physical, record.physical + record.size, 0x1000))
    assert reached == free
