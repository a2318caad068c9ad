# SPDX-License-Identifier: BSD-2-Clause
"""Links: their memory, their interrupts, and the PCI bus that they sit on."""

import struct

import pytest

from bulkhead_config import descriptor as abi
from config.support import CELL, SECOND_CELL, assert_el2_accepts, dtc_complaints, irqs, run, virt

CELLS = CELL + SECOND_CELL


def link(name="x", peers='["root", "a"]', size='"1MiB"', more=""):
    return f"[links.{name}]\npeers = {peers}\nsize = {size}\n{more}\n"


def test_peers_get_the_same_link_with_their_own_id_and_interrupt(build, gic):
    built = build(
        CELLS + link(peers='["b", "root", "", "a"]', more='common_size = "8KiB"'), virt(gic)
    )
    ends = [built[name].first(abi.Link) for name in ("b", "system", "a")]
    assert [end.id for end in ends] == [0, 1, 3]
    assert {(end.label, end.common_size, end.output_size) for end in ends} == {
        ("x", 8192, 63 * 4096)
    }
    assert len({end.physical for end in ends}) == 1
    assert len({end.irq for end in ends}) == 3
    assert irqs(built["a"]) == [ends[2].irq]
    assert_el2_accepts(built.folder)


def test_root_that_is_no_peer_still_lists_the_link(build):
    built = build(CELLS + link(peers='["a", "b"]', more='protocol = "Ethernet"'))
    end = built["system"].first(abi.Link)
    assert (end.id, end.irq, end.protocol) == (abi.NOT_A_PEER, 0, 0x4201)
    assert "x: a, b" in run("show", built.folder).output


def test_cells_tree_routes_each_slot_to_its_interrupt(build):
    built = build(CELLS + link() + link("y"))
    bridge = built.tree("a").root.find(f"pci@{built['a'].first(abi.Pci).ecam:x}")
    routes = bridge.cells("interrupt-map")
    ends = built["a"].all(abi.Link)
    assert (routes[::8], routes[6::8]) == ([0, 0x800], [end.irq - 32 for end in ends])
    assert dtc_complaints(built.blob("a")) == []
    assert built["b"].all(abi.Pci) == []


def test_appending_a_link_or_a_cell_moves_nothing(build):
    alone = build(CELL, output="alone")
    linked = build(CELL + link(), output="linked")
    longer = build(CELL + link() + SECOND_CELL + 'interrupts = "direct"')
    assert alone["a"].all(abi.Region) == linked["a"].all(abi.Region)
    assert alone["a"].first(abi.Donation) == linked["a"].first(abi.Donation)
    assert longer.files["a.cell"] == linked.files["a.cell"]
    assert_el2_accepts(longer.folder, linked.folder / "system.cell")


def test_jailhouse_inmate_finds_its_bus_and_interrupts(build):
    inmate = build(CELL + 'abi = "jailhouse"\n' + link() + link("y"))["a"]
    region = inmate.notes_of(abi.NoteType.PRELOAD)[0][8:]
    ecam, base = struct.unpack_from("<Q32xI", region, 56)
    assert (ecam, inmate.first(abi.Pci).window) == (inmate.first(abi.Pci).ecam, 0xFF000000)
    assert [end.irq for end in inmate.all(abi.Link)] == [base + 32, base + 33]


def test_links_share_an_interrupt_when_spares_run_out(build):
    built = build('hypervisor.spare_irqs = "200-201"\n' + CELL + link() + link("y"))
    assert [end.irq for end in built["a"].all(abi.Link)] == [201, 201]
    assert_el2_accepts(built.folder)
    build("hypervisor.spare_irqs = 200\n" + CELL + link()).refused("links.x", "spare_irqs")


def test_el2_accepts_the_most_links(build):
    links = "".join(link(f"l{n}") for n in range(abi.MAX_LINKS))
    build(CELL + links).refused("hypervisor.memory")
    assert_el2_accepts(build('hypervisor.memory = "3MiB"\n' + CELL + links).folder)
    build(CELL + links + link()).refused("25 links", "24")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (link(peers='["rot", "a"]'), [":8: links.x.peers", 'did you mean "root"']),
        (link(peers='["a", "a"]'), ["twice"]),
        (link(peers='["a"]'), ["2 to 16"]),
        (link(size='"8KiB"'), [":9: links.x.size", "12 KiB to 1 GiB"]),
        (link(size='"2GiB"'), ["links.x.size", "1 GiB"]),
        (link(size='"5000"'), ["4 KiB"]),
        (link(more='common_size = "1MiB"'), ["links.x.size"]),
        (link(peers='["root", "a", "b"]', more='protocol = "ethernet"'), ["two peers"]),
        (link(more='protocol = "ethernt"'), ['did you mean "ethernet"']),
        (link(more="address = 0xbfe00000"), ["links.x.address", "the hypervisor"]),
        (link(name='"a b"'), ["cannot be a name"]),
    ],
)
def test_bad_link_is_refused(build, text, words):
    build(CELLS + text).refused(*words)
