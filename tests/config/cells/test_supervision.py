# SPDX-License-Identifier: BSD-2-Clause
"""Watchdogs, restarts, safe states and the seal."""

import pytest

from bulkhead_config import descriptor as abi
from config.support import CELL, assert_el2_accepts, dtc_complaints, irqs, toy

MOTOR = CELL + 'devices = ["gpio", "left"]\nshared_devices = ["serial0"]\n'
MOTOR += 'regions = [{ name = "fpga", physical = 0x20000000, guest = 0x30000000, size = "4KiB" }]\n'


def test_one_line_gives_a_running_watchdog_that_the_cells_tree_describes(build):
    built = build(CELL + 'watchdog = "50ms"')
    assert built["a"].first(abi.Watchdog) == abi.Watchdog(0x090C0000, 50_000, 30_000_000, 34)
    node = built.tree("a").root.find("watchdog@90c0000")
    assert node.compatible("arm,sbsa-gwdt")
    assert node.cells("reg") == [0, 0x090C0000, 0, 0x1000, 0, 0x090C1000, 0, 0x1000]
    assert node.cells("interrupts") == [0, 2, 4]
    assert dtc_complaints(built.blob("a")) == []
    assert_el2_accepts(built.folder)


@pytest.mark.parametrize(
    ("startup", "expected"), [('"off"', 0), ("false", 0), ('"1.5 s"', 1_500_000)]
)
def test_watchdog_can_be_set_in_full(build, startup, expected):
    keys = f'timeout = "1500µs", startup = {startup}, locked = true, address = 0x1000, irq = 40'
    watchdog = build(CELL + f"watchdog = {{ {keys} }}")["a"].first(abi.Watchdog)
    assert watchdog == abi.Watchdog(0x1000, 1500, expected, 40, abi.WATCHDOG_LOCKED)


def test_evidence_is_private_after_the_seal_unless_the_cell_says_otherwise(build):
    assert build(CELL + "evidence_when_sealed = false")["a"].all(abi.Options) == []
    built = build(CELL + "evidence_when_sealed = true")
    assert built["a"].first(abi.Options).options == abi.Option.SEALED_EVIDENCE
    assert_el2_accepts(built.folder)


def test_direct_cells_watchdog_takes_a_spare_interrupt_or_does_without(build):
    direct = CELL + 'interrupts = "direct"\nwatchdog = "1s"'
    cell = build("hypervisor.spare_irqs = [200, 201]\n" + direct)["a"]
    assert (cell.first(abi.Watchdog).irq, irqs(cell)) == (201, [200, 201])
    assert build("hypervisor.spare_irqs = 200\n" + direct)["a"].first(abi.Watchdog).irq == 0


def test_roots_watchdog_lies_in_the_hypervisors_memory_beyond_its_bridge(build):
    built = build('[root]\nwatchdog = "10s"\n' + CELL)
    address = built["system"].first(abi.Hypervisor).base + abi.ECAM_SIZE + abi.PCI_WINDOW_SIZE
    assert built["system"].first(abi.Watchdog) == abi.Watchdog(address, 10_000_000)
    assert_el2_accepts(built.folder)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [("", 3), ("restart_limit = 7", 7), ('restart_limit = "unlimited"', abi.UNLIMITED_RESTARTS)],
)
def test_restarts_have_a_limit(build, limit, expected):
    assert (
        build(CELL + f'on_failure = "restart"\n{limit}')["a"].first(abi.Restart).limit == expected
    )


def test_safe_state_is_written_by_device_region_or_address(mended):
    writes = """safe_state = [
        { device = "gpio", offset = 0x3fc, value = 0x10, mask = 0xf0 },
        { device = "left", offset = 8, value = 0, width = 8 },
        { device = "fpga", offset = 1, value = 0xff, width = 1 },
        { address = 0x10006002, value = 1, width = 2 },
    ]"""
    built = mended(MOTOR + writes, toy())
    assert built["a"].all(abi.SafeWrite) == [
        abi.SafeWrite(0x100063FC, 0x10, 0xFFFFFF0F, 4),
        abi.SafeWrite(0x10008008, 0, 0, 8),
        abi.SafeWrite(0x30000001, 0xFF, 0, 1),
        abi.SafeWrite(0x10006002, 1, 0, 2),
    ]
    assert_el2_accepts(built.folder)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('device = "right", offset = 0, value = 0', "does not have /bus@10000000/pwm@8010"),
        ('device = "left", offset = 16, value = 0', "beyond the 0x10 bytes"),
        ('device = "left", reg = 1, offset = 0, value = 0', "counts them from 0"),
        ('device = "serial0", offset = 0, value = 0', "not as a shared one"),
        ('device = "gpio", offset = 2, value = 0', "not aligned"),
        ('device = "gpio", value = 0', "give device and offset"),
        ('device = "gpio", offset = 0', "value is missing"),
        ("address = 0x10008010, value = 0", "not among the registers"),
        ("address = 0x40000000, value = 0", "not among the registers"),
        ("address = 0x10006000, value = 256, width = 1", "does not fit"),
        ("address = 0x10006000, value = 3, mask = 1", "does not cover"),
        ("address = 0x10006000, value = 0, width = 32", "1, 2, 4 or 8"),
    ],
)
def test_safe_write_that_is_not_to_the_cells_own_register_is_refused(build, keys, cause):
    build(MOTOR + f"safe_state = [{{ {keys} }}]", toy()).refused(":7: cells.a.safe_state[0]", cause)


def test_seal_states_what_the_root_keeps_and_loses(build):
    seal = '[seal]\nallow = ["poweroff", "Reset"]\n'
    seal += 'withdraw = ["clocks", "syscon", "left", { physical = 0x20000000, size = "8KiB" }]\n'
    built = build(seal + CELL, toy())
    system = built["system"]
    assert (
        system.first(abi.Options).options == abi.Option.SEALED_POWER_OFF | abi.Option.SEALED_RESET
    )
    assert [(each.base, each.size) for each in system.all(abi.Withdrawal)] == [
        (0x10003000, 0x1000),
        (0x10008000, 0x1000),
        (0x20000000, 0x2000),
    ]
    # The clocks have users, so their driver stays and goes on reading.
    assert system.all(abi.WriteWithdrawal) == [abi.WriteWithdrawal(0x10002000, 0x1000)]
    assert system.texts(abi.NoteType.WITHDRAWN)[0] == "/bus@10000000/syscon@3000"
    assert system.texts(abi.NoteType.WITHDRAWN)[-1] == "/bus@10000000/pwm@8010"
    assert not built.said("warning")
    straddling = build(
        'seal.withdraw = "left"', toy("&right { reg = <0x8010 0x1000>; };"), output="b"
    )
    assert straddling.said("warning", "some registers of /bus@10000000/pwm@8010")
    assert_el2_accepts(built.folder)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CELL + "watchdog = 50", ["cells.a.watchdog:", "lacks its unit"]),
        (CELL + 'watchdog = "10us"', ['"1ms" or more']),
        (CELL + "watchdog = { locked = true }", ["timeout is missing"]),
        (CELL + 'watchdog = { timeout = "1s", irq = 33 }\nuart_irq = 33', ["one of its own"]),
        (
            CELL
            + 'watchdog = { timeout = "1s", address = 0x40000000 }\nguest_address = 0x40000000',
            ["overlap"],
        ),
        ('root.watchdog = { timeout = "1s", startup = "1s" }', ["startup: unknown key"]),
        (CELL + "restart_limit = 2", ['needs on_failure = "restart"']),
        (CELL + 'on_failure = "restart"\nrestart_limit = 0', ["no number of restarts"]),
        (CELL + 'on_failure = "reboot"', ['"stop" or "restart"']),
        (CELL + "safe_state = [0]", ["is not a write"]),
        ('seal.allow = "disable"', ['"power_off" or "reset"']),
        ('seal.withdraw = "gic"', ["GIC"]),
        ('seal.withdraw = { phys = 0x20000000, size = "4KiB" }', ["physical is missing"]),
        ('seal.withdraw = { physical = 0x80000000, size = "4KiB" }', ["overlap RAM"]),
        ('seal.withdraw = "right"\n' + MOTOR, ["registers of cells.a.devices[1]"]),
    ],
)
def test_impossible_supervision_is_refused(build, text, words):
    build(text, toy()).refused(*words)


@pytest.mark.parametrize("line", ['watchdog = "{}"', 'watchdog = {{ timeout = "{}" }}'])
@pytest.mark.parametrize(("given", "mended"), [("500ms", "1s"), ("2.5s", "3s")])
def test_roots_watchdog_is_in_whole_seconds(build, line, given, mended):
    build("root." + line.format(given)).refused("whole seconds", f'write "{mended}"')
    assert build("root." + line.format(mended)).status == 0
