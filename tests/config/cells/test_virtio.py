# SPDX-License-Identifier: BSD-2-Clause
"""The `virtio` key: records, notes, nodes and refusals."""

import pytest

from bulkhead_config import descriptor as abi
from bulkhead_config.board.devicetree import load_tree
from config.support import (
    CACHE,
    CELL,
    SECOND_CELL,
    assert_el2_accepts,
    dtc_complaints,
    irqs,
    run,
    virt,
)

DISK = '{ type = "block", path = "/srv/a.img" }'
READER = '{ type = "block", path = "/srv/a.img", read_only = true }'
NET = '{ type = "net", tap = "a0" }'
VSOCK = '{ type = "vsock", cid = 3 }'
SHARE = '{ type = "vhost-user", device = "fs", socket = "/run/share.sock", tag = "share" }'
DIRECT = 'interrupts = "direct"\n'


def virtio(*devices):
    return f"virtio = [{', '.join(devices)}]\n"


ALL = virtio(DISK, NET, '{ type = "rng" }', VSOCK, SHARE)


def notes(cell):
    return [abi.VirtioNote.unpack(note) for note in cell.notes_of(abi.NoteType.VIRTIO)]


def nodes(tree):
    return [node for node in tree.nodes if node.compatible("virtio,mmio")]


def test_devices_lie_in_virts_slots_in_the_order_of_the_file(build, gic):
    built = build(CELL + ALL, virt(gic))
    cell, theirs = built["a"], load_tree(virt(gic))
    assert [each.device_id for each in cell.all(abi.Virtio)] == [2, 1, 4, 19, 26]
    for slot, (record, node) in enumerate(
        zip(cell.all(abi.Virtio), nodes(built.tree("a")), strict=True)
    ):
        model = theirs.root.find(f"virtio_mmio@{0x0A000000 + slot * 0x200:x}")
        assert (node.name, set(node.properties)) == (model.name, set(model.properties))
        assert node.cells("reg") == model.cells("reg")
        assert node.cells("interrupts")[1] == model.cells("interrupts")[1] == record.irq - 32
    assert cell.all(abi.EmptySlots) and not irqs(cell)
    assert dtc_complaints(built.blob("a")) == []
    assert_el2_accepts(built.folder)


def test_notes_say_what_serves_each(build):
    disk, net, rng, vsock, share = notes(build(CELL + ALL)["a"])
    assert disk == abi.VirtioNote(abi.Backend.BLOCK, serial="a-0", source="/srv/a.img")
    assert net == abi.VirtioNote(abi.Backend.NET, mac=net.mac, source="a0")
    assert rng == abi.VirtioNote(abi.Backend.RNG)
    assert vsock == abi.VirtioNote(abi.Backend.VSOCK, cid=3)
    assert share == abi.VirtioNote(abi.Backend.VHOST_USER, tag="share", source="/run/share.sock")


def test_options_reach_the_descriptor_and_are_shown(build):
    built = build(
        CELL
        + virtio(
            '{ type = "Blk", path = "/a b", read_only = "yes", serial = "X", queue_size = 64 }',
            '{ type = "net", tap = "t", mac = "52-54-00-AB-cd-ef", vhost = false }',
            '"rng"',
        )
    )
    assert [each.queue_size for each in built["a"].all(abi.Virtio)] == [64, 256, 256]
    shown = " ".join(run("show", built.folder).output.split())
    assert "virtio-block at 0xa000000, interrupt 48, /a b, read-only, serial X;" in shown
    assert "interrupt 49, tap t, without vhost-net, MAC 52:54:00:ab:cd:ef;" in shown
    assert "note virtio: backend=2, tap t" in run("show", "--records", built.folder).output


def test_default_mac_is_local_and_its_own_and_outlasts_other_changes(build):
    alone = notes(build(CELL + virtio(NET))["a"])[0].mac
    built = build(SECOND_CELL + virtio(NET.replace("a0", "b0")) + CELL + virtio(DISK, NET))
    assert alone[0] == 2
    assert notes(built["a"])[1].mac == alone != notes(built["b"])[0].mac


@pytest.mark.parametrize("more", [DIRECT, 'colors = "0-3"\n' + CACHE])
def test_el2_has_room_for_the_most_and_largest(build, more):
    shares = (
        SHARE.replace("share", f"s{n}").replace("}", ", queue_size = 1024 }") for n in range(16)
    )
    assert_el2_accepts(build(CELL + virtio(*shares) + more).folder)


def test_direct_cell_takes_a_spare_for_each(build):
    built = build(CELL + DIRECT + ALL + SECOND_CELL + DIRECT + virtio('"rng"'))
    taken = [each.irq for name in "ab" for each in built[name].all(abi.Virtio)]
    assert len(set(taken)) == 6
    assert set(taken[:5]) < set(irqs(built["a"])) and taken[5] in irqs(built["b"])
    few = "[hypervisor]\nspare_irqs = [200, 201]\n"
    build(few + CELL + DIRECT + ALL).refused("virtio[1]", "no spare interrupt")


def test_devices_make_way_for_what_is_lent(build):
    slot = "regions = [{ physical = 0x0a000000, size = 0x1000, dma = false }]\nirqs = [48]\n"
    built = build(CELL + slot + virtio(DISK, NET))
    places = [(each.guest, each.irq) for each in built["a"].all(abi.Virtio)]
    assert places == [(0x0A010000, 50), (0x0A010200, 49)]
    assert built.said("virtio bus moves") and not built["a"].all(abi.EmptySlots)
    assert_el2_accepts(built.folder)


def test_empty_list_changes_nothing(build):
    assert build(CELL + virtio()).files == build(CELL).files


@pytest.mark.parametrize("kind", ["gpu", "balloon", "mem", "pmem", "iommu", "console", "9p"])
def test_kind_that_cannot_be_served_is_refused_by_name(build, kind):
    for device in f'type = "{kind}"', f'type = "vhost-user", device = "{kind}", socket = "/s"':
        built = build(CELL + virtio(f"{{ {device} }}"))
        built.refused("cells.a.virtio[0]", f"virtio-{kind} ")
        assert len(built.errors) == 1


@pytest.mark.parametrize(
    ("device", "words"),
    [
        ('path = "/a"', "type is missing"),
        ('type = "blok"', 'did you mean "block"'),
        ('type = "fs"', 'device = "fs"'),
        ('type = "block"', "path is missing"),
        ('type = "block", path = "a.img"', "on the board"),
        ('type = "block", path = "/a\\nb"', "control character"),
        ('type = "block", path = "/a", readonly = true', 'did you mean "read_only"'),
        (f'type = "block", path = "/a", serial = "{"x" * 21}"', "at most 20 bytes"),
        ('type = "net", tap = "sixteen-letters0"', "at most 15 bytes"),
        ('type = "net", tap = "tap%d"', "cannot name an interface"),
        ('type = "net", tap = "t", mac = "02:00:00"', "not a MAC address"),
        ('type = "net", tap = "t", mac = "01:00:5e:00:00:01"', "multicast"),
        ('type = "vsock", cid = 2', "the root's is 2"),
        ('type = "rng", queue_size = 100', "power of two from 16"),
        ('type = "net", tap = "t", queue_size = 16', "power of two from 32"),
        ('type = "vhost-user", device = "net", socket = "/s", queue_size = 16', "from 32"),
        ('type = "rng", path = "/dev/hwrng"', "unknown key"),
        ('type = "vhost-user", device = "fs", socket = "/s"', "tag is missing"),
        (f'type = "vhost-user", device = "rng", socket = "/{"s" * 107}"', "at most 107 bytes"),
    ],
)
def test_bad_device_is_refused_with_the_cause(build, device, words):
    build(CELL + virtio(f"{{ {device} }}")).refused("cells.a.virtio[0]", words)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (DISK, DISK.replace("/srv/", "//srv/./")),
        (DISK, READER),
        (READER, DISK),
        (NET, NET),
        (VSOCK, VSOCK),
        (SHARE, SHARE),
        tuple(f'{{ type = "net", tap = "{tap}", mac = "02:00:00:00:00:01" }}' for tap in "xy"),
    ],
)
def test_two_devices_cannot_have_one_thing(build, first, second):
    built = build(CELL + virtio(first) + SECOND_CELL + virtio(second))
    built.refused("cells.b.virtio[0]", "also belongs to cells.a.virtio[0] (line 4)")
    assert len(built.errors) == 1


def test_readers_share_an_image(build):
    assert build(CELL + virtio(READER, READER) + SECOND_CELL + virtio(READER)).output


def test_cell_has_one_vsock_device_and_16_in_all(build):
    build(CELL + virtio(VSOCK, VSOCK.replace("3", "4"))).refused("only one vsock")
    build(CELL + virtio(*['"rng"'] * 17)).refused("keep to 16")
