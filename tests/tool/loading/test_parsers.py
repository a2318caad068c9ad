# SPDX-License-Identifier: BSD-2-Clause
"""The tool's image placement, tree editing and wording, on the host under ASan and UBSan."""

import functools
import gzip
import lzma
import re
import subprocess
import zlib

import pytest

from bulkhead_config.descriptor import Region, RegionFlag
from harness import SOURCE, built
from tool.cells import PRIVATE, cell, dtc, jailhouse_cell, tree, virtio_cell
from tool.images import (
    EM_ARM,
    EM_X86_64,
    ET_DYN,
    ET_REL,
    KIB,
    MIB,
    PT_INTERP,
    PT_NOTE,
    RAM,
    Segment,
    elf,
    kernel,
)
from tool.packing import fit, packed, uimage, zboot
from tool.probing import Initrd, Kernel, Layout, lay_out, probe

CODE = bytes(range(256))
PACKED = gzip.compress(CODE, mtime=0)


@pytest.fixture
def load(tmp_path):
    return functools.partial(lay_out, tmp_path)


def movable(*, zeros=0, alignment=4096, start=0):
    return elf(Segment(start, CODE, zeros, alignment=alignment), type=ET_DYN)


PLACES = {
    "raw": (16 * MIB, CODE, 512 * KIB),
    "raw in 1 MiB": (MIB, CODE, 512 * KIB),
    "kernel": (16 * MIB, kernel(CODE, 0, MIB), 2 * MIB),
    "kernel with an offset": (16 * MIB, kernel(CODE, 0x80000, MIB), 0x80000),
    "kernel with no size": (16 * MIB, kernel(CODE, 0x1000, 0), 512 * KIB),
    "kernel that just fits": (3 * MIB, kernel(CODE, 0, MIB), 2 * MIB),
    "kernel in a small cell": (3 * MIB, kernel(CODE, 0, MIB + 1), 0),
    "fixed ELF": (16 * MIB, elf(Segment(RAM + 0x123000, CODE)), 0x123000),
    "movable ELF": (16 * MIB, movable(), 512 * KIB),
    "movable ELF linked high": (16 * MIB, movable(start=0x7000_0040), 512 * KIB + 0x40),
    "movable ELF with large alignment": (16 * MIB, movable(alignment=2 * MIB), 2 * MIB),
    "movable ELF in a small cell": (MIB, movable(zeros=600 * KIB), 0),
}


@pytest.mark.parametrize("case", PLACES)
@pytest.mark.parametrize("base", [RAM, 0x8_8000_0000])
def test_image_starts_at_its_usual_place(load, case, base):
    size, image, offset = PLACES[case]
    base = RAM if case == "fixed ELF" else base
    layout = load(cell(size, base=base), image)
    assert layout.entry == base + offset
    assert layout.at(layout.entry)[64:] == CODE[64:]
    assert layout.at(layout.tree_address) == tree()
    if offset:
        assert layout.at(base) == tree()


TREE_PLACES = {
    "raw": (16 * MIB, [CODE], 8 * MIB),
    "raw in an odd size": (17 * MIB, [CODE], 10 * MIB),
    "raw in much RAM": (1024 * MIB, [CODE], 128 * MIB),
    "raw in 2 MiB": (2 * MIB, [CODE], 2 * MIB - 4096),
    "raw at the start": (16 * MIB, [CODE, RAM], 8 * MIB),
    "raw above the middle": (16 * MIB, [CODE, RAM + 11 * MIB], 12 * MIB),
    "a second image in the middle": (16 * MIB, [CODE, CODE, RAM + 8 * MIB], 10 * MIB),
    "kernel": (32 * MIB, [kernel(CODE, 0, MIB)], 16 * MIB),
    "kernel past the middle": (32 * MIB, [kernel(CODE, 0, 24 * MIB)], 26 * MIB),
    "initrd": (1024 * MIB, [Kernel(kernel(CODE, 0, MIB)), Initrd(CODE)], 130 * MIB),
    "raw with an initrd": (16 * MIB, ["-r", Kernel(CODE), Initrd(CODE)], 10 * MIB),
    "ELF": (16 * MIB, [elf(Segment(RAM + MIB, CODE))], 16 * MIB - 4096),
    "ELF at the start": (16 * MIB, [elf(Segment(RAM, CODE))], 16 * MIB - 4096),
}


@pytest.mark.parametrize("case", TREE_PLACES)
def test_tree_is_where_qemu_puts_it_or_else_at_the_top(load, case):
    size, sources, offset = TREE_PLACES[case]
    assert load(cell(size), *sources).tree_address == RAM + offset


def test_kaslr_seed_is_only_in_the_tree_that_linux_erases_it_from(load):
    layout = load(cell(), "-k", "0x1234", Kernel(kernel(CODE, 0, MIB)))
    assert b"kaslr-seed = <0x00 0x1234>" in dtc(layout.at(layout.tree_address), "dtb", "dts")
    assert layout.at(RAM) == tree()


@pytest.mark.parametrize("image", [kernel(CODE, 0, 1 << 30), PACKED, movable(), b"#!/bin/sh"])
def test_raw_image_is_taken_as_it_is(load, image):
    layout = load(cell(), "-r", image)
    assert (layout.entry, layout.at(layout.entry)) == (RAM + 512 * KIB, image)


def test_image_whose_header_holds_its_end_address_loads_where_it_is_linked(load):
    image = kernel(CODE, 0, RAM + MIB + len(CODE))
    layout = load(cell(), image)
    assert (layout.entry, layout.at(layout.entry)) == (RAM + MIB, image)
    assert load(cell(), image, RAM).entry == RAM


def test_second_tree_gives_way_when_segments_run_out(load):
    assert len(load(cell(), elf(*[Segment(RAM + MIB, CODE)] * 31)).pieces) == 32


def test_elf_is_loaded_and_entered_by_physical_addresses(load):
    high = 0xFFFF_8000_0000_0000
    image = elf(
        Segment(RAM + MIB, CODE, virtual=high),
        Segment(0, b"not loaded", type=PT_NOTE),
        Segment(0x1000, b"data", zeros=100, virtual=high + MIB),
        entry=high + 8,
    )
    layout = load(cell(regions=[Region(0, 0xA000_0000, MIB, PRIVATE)]), image)
    assert layout.entry == RAM + MIB + 8
    assert layout.pieces[:2] == [(RAM + MIB, CODE), (0x1000, b"data")]


def test_flat_inmate_keeps_its_heap_in_one_piece(load):
    inmate = built("inmates/hello.bin").read_bytes()
    assert load(cell(), inmate).tree_address == RAM + 16 * MIB - 4096


def test_device_tree_avoids_zeroed_memory_too(load):
    image = elf(Segment(RAM + 256, CODE), Segment(RAM + 15 * MIB, b"", zeros=MIB))
    assert load(cell(), image).tree_address == RAM + 15 * MIB - 4096


def test_first_image_starts_and_strings_may_patch_it(load):
    layout = load(cell(), "=text", RAM + MIB + 16, CODE, RAM + MIB, tree(), RAM + 2 * MIB)
    assert layout.entry == RAM + MIB
    assert layout.pieces[:3] == [
        (RAM + MIB, CODE),
        (RAM + 2 * MIB, tree()),
        (RAM + MIB + 16, b"text\0"),
    ]


@pytest.mark.parametrize(
    ("base", "size", "initrd", "entry", "start"),
    [
        (RAM, MIB, PACKED, RAM + 2 * MIB, RAM + 8 * MIB),
        (RAM + MIB, MIB, PACKED, RAM + 4 * MIB, RAM + 9 * MIB),
        (RAM, 9 * MIB + 1, PACKED, RAM + 2 * MIB, RAM + 11 * MIB + 64 * KIB),
        (RAM, MIB, bytes(8 * MIB + 1), RAM + 2 * MIB, RAM + 3 * MIB),
        (RAM, 13 * MIB, bytes(MIB + 1), RAM, RAM + 13 * MIB),
    ],
    ids=["usual", "odd base", "large kernel", "large initrd", "tight"],
)
def test_linux_is_aligned_and_told_where_its_initrd_is(load, base, size, initrd, entry, start):
    image = Kernel(gzip.compress(kernel(CODE, 0, size)))
    layout = load(cell(base=base), Initrd(initrd), "-c", "quiet", image)
    assert (layout.entry, layout.at(start)) == (entry, initrd)
    source = dtc(layout.at(layout.tree_address), "dtb", "dts").decode()
    assert f"linux,initrd-start = <0x00 {start:#x}>;" in source
    assert f"linux,initrd-end = <0x00 {start + len(initrd):#x}>;" in source
    assert 'bootargs = "quiet";' in source


def test_gzip_may_have_any_header_and_padding_and_only_the_first_image_is_unpacked(load):
    image = gzip.compress(kernel(CODE, 0, MIB))
    fields = b"\2\0xy" + b"name\0" + b"comment\0"
    header = image[:3] + b"\x1e" + image[4:10] + fields
    image = header + zlib.crc32(header).to_bytes(4, "little")[:2] + image[10:] + bytes(100)
    layout = load(cell(), image, PACKED, RAM + 8 * MIB)
    assert layout.pieces[:2] == [(RAM + 2 * MIB, kernel(CODE, 0, MIB)), (RAM + 8 * MIB, PACKED)]


def test_preloaded_data_goes_with_every_load(load):
    page = Region(0x9F0_0000, 0xA000_0000, 4096, PRIVATE)
    assert load(cell(regions=[page], preload=(page.guest, b"odd")), CODE).at(page.guest) == b"odd"


@pytest.mark.parametrize("reset", [0, 0x4000])
def test_jailhouse_inmate_gets_its_reset_address_and_command_line_and_no_tree(load, reset):
    layout = load(jailhouse_cell(reset), "-c", "a=1", CODE)
    assert layout == Layout(reset, 0, [(reset, CODE), (reset + 0x1000, b"a=1\0")])


@pytest.mark.parametrize("old", [None, "", "old and rather long"])
@pytest.mark.parametrize("new", ["", "a", "ab", "abc", "root=/dev/vda ü " * 300])
def test_command_line_changes_chosen_bootargs_and_nothing_else(load, old, new):
    edited = load(cell(bootargs=old), "-c", new, CODE).at(RAM)
    assert dtc(edited, "dtb", "dts", sort=True) == dtc(tree(new), "dtb", "dts", sort=True)


def at(offset, magic):
    return bytes(offset) + magic + bytes(1024)


def with_region(flags):
    return cell(regions=[Region(0, 0xA000_0000, MIB, flags)])


GOOD = Segment(RAM + MIB, CODE)
LINUX = Kernel(kernel(CODE, 0, MIB))
BAD_LOADS = {
    "empty": (cell(), [b""], "file0: the file is empty"),
    "missing": (cell(), ["nowhere"], "nowhere: cannot read it: No such file"),
    "folder": (cell(), ["."], "cannot read it: Is a directory"),
    "x86 ELF": (cell(), [elf(GOOD, machine=EM_X86_64)], "built for x86-64"),
    "Arm ELF": (cell(), [elf(GOOD, machine=EM_ARM, bits=32)], "built for 32-bit Arm"),
    "big-endian ELF": (cell(), [elf(GOOD, big_endian=True)], "big-endian"),
    "object file": (cell(), [elf(GOOD, type=ET_REL)], "link it first"),
    "Linux program": (cell(), [elf(Segment(0, b"/ld", type=PT_INTERP), GOOD)], "Linux program"),
    "ELF cut in its header": (cell(), [elf(GOOD)[:40]], "cut short"),
    "ELF cut in its table": (cell(), [elf(GOOD)[:100]], "cut short"),
    "ELF cut by one byte": (cell(), [elf(GOOD)[:-1]], "cut short"),
    "ELF that wraps": (cell(), [elf(Segment(2**64 - 8, CODE))], "damaged"),
    "entry outside": (cell(), [elf(GOOD, entry=RAM)], "entry point 0x40000000 is in none"),
    "unaligned entry": (cell(), [CODE, RAM + MIB + 2], "cannot start at 0x40100002"),
    "many segments": (cell(), [elf(*[GOOD] * 33)], "more than 32 segments"),
    "no segment for the tree": (cell(), [elf(*[GOOD] * 32)], "at most 32 segments"),
    "linked elsewhere": (cell(), [elf(Segment(0x80000, CODE))], "at 0x80000 do not fit"),
    "one byte too long": (cell(MIB), [bytes(512 * KIB + 1)], "RAM of motor, 1 MiB at 0x40000000"),
    "zeros too long": (cell(MIB), [movable(zeros=MIB)], "give the cell more memory"),
    "kernel too large": (cell(), [kernel(CODE, 0, 17 * MIB)], "give the cell more memory"),
    "bogus size": (cell(), [kernel(CODE, 0, RAM + MIB)], "load it with --raw"),
    "kernel that wraps": (cell(), [kernel(CODE, 2**64 - RAM - 8, MIB)], "do not fit"),
    "no room for the tree": (cell(MIB), [bytes(MIB), RAM], "no room for the device tree"),
    "store too small": (cell(room=4096), [bytes(4096)], "file0: too large"),
    "in shared RAM": (with_region(PRIVATE | RegionFlag.SHARED), [CODE, 0], "do not fit"),
    "in a device": (with_region(PRIVATE | RegionFlag.DEVICE), [CODE, 0], "do not fit"),
    "two in one place": (cell(), [CODE, CODE], "file1: at 0x40080000 it overlaps file0"),
    "fixed ELF moved": (cell(), [elf(GOOD), RAM], "leave out -a"),
    "movable ELF unaligned": (cell(), [movable(), RAM + 8], "multiple of 4 KiB"),
    "address that wraps": (cell(), [CODE, 2**64 - 4], "beyond any RAM"),
    "string alone": (cell(), ["=text", RAM], "no image to start"),
    "string outside": (cell(), [CODE, "=text", RAM + 16 * MIB - 4], "the string: its 5 bytes"),
    "gzip cut short": (cell(), [PACKED[:-1]], "gzip file is cut short or damaged"),
    "gzip damaged": (
        cell(),
        [PACKED[:40] + b"?" + PACKED[41:]],
        "gzip file is cut short or damaged",
    ),
    "gzip of nothing": (cell(), [gzip.compress(b"")], "the file is empty"),
    "raw file as Linux": (cell(), [Kernel(CODE)], "not an arm64 Linux kernel"),
    "vmlinux": (cell(), [Kernel(elf(GOOD))], "not an arm64 Linux kernel"),
    "Linux with no tree": (jailhouse_cell(), [LINUX], "Linux needs a device tree"),
    "empty initrd": (cell(), [LINUX, Initrd()], "file1: the file is empty"),
    "initrd too large": (
        cell(4 * MIB),
        [LINUX, Initrd(bytes(3 * MIB + 1))],
        "fit after the kernel",
    ),
    "x86 kernel": (cell(), [at(0x202, b"HdrS")], "kernel for x86"),
    "Arm kernel": (cell(), [at(0x24, bytes.fromhex("18286f01"))], "kernel for 32-bit Arm"),
    "RISC-V kernel": (cell(), [at(0x38, b"RSC\x05")], "kernel for RISC-V"),
    "descriptor": (cell(), [cell().encode()], "it is a descriptor"),
    "long Jailhouse command line": (jailhouse_cell(), ["-c", "x" * 256, CODE], "at most 255"),
    "descriptor cut short": (cell().encode()[:-1], [CODE], "cut short"),
    "descriptor with a tail": (cell().encode() + b"\n", [CODE], "more follows"),
    "not a descriptor": (b"[cells.motor]\n", [CODE], "not a Bulkhead descriptor"),
}


@pytest.mark.parametrize("case", BAD_LOADS)
def test_bad_load_is_refused_with_cause_and_remedy(load, case):
    descriptor, sources, cause = BAD_LOADS[case]
    message = load(descriptor, *sources)
    assert cause in message
    assert re.fullmatch(r".+: .+; .+", message)


def test_every_refusal_has_its_own_cause_and_a_remedy():
    headers = "".join(header.read_text() for header in SOURCE.glob("include/bulkhead/*.h"))
    codes = re.findall(r"BULKHEAD_REFUSED_(\w+) =\s+(\w+),", headers)
    messages = {name: probe("explain", code, "1", "2").stderr for name, code in codes}
    messages["unknown"] = probe("explain", "9999", "1", "2").stderr
    assert len(set(messages.values())) == len(messages) > 60
    for name, message in messages.items():
        assert re.fullmatch(r"thing: [^%]+; [^%]+", message), name
        assert ("does not know" in message) == (name == "unknown"), name


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        ("9999 1 2", r"does not know \(0x1, 0x2\); .* from one build$"),
        ("22 21 64", "built without supervision"),
        ("22 26 64", "built without bandwidth budgets"),
        ("22 28 64", "built without ITS filtering"),
        ("22 31 64", "built without SMMU support"),
        ("22 33 64", "built without PCI lending"),
        ("22 7 64", "built without the debug UART"),
        ("22 39 64", "record of type 39"),
        ("69 0x80000000000000f1 0", "motor already has the colors 0,4-7,63;"),
        ("136 0x1010a 0x18", "01:01.2 of host 1 from 00:03.0;"),
    ],
)
def test_refusal_names_the_feature_or_the_resource(refusal, words):
    assert re.search(words, probe("explain", *refusal.split()).stderr)


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        *(("number", text, RAM) for text in ("0x40000000", "0X4000_0000", "1073741824")),
        ("number", "010", 10),
        ("number", "0xFFFFffffFFFFffff", 2**64 - 1),
        *(("number", text, None) for text in ("", "0x", "-1", "1 ", "12a", "0x1" + "0" * 16)),
        *(("duration", text, 1500) for text in ("1.5", "1.5s", "1500ms", "0.025m")),
        *(("duration", text, 86_400_000) for text in ("1d", "24h", "1440min", "86400 sec")),
        ("duration", "3000\u00b5s", 3),
        ("duration", "0", 0),
        ("duration", "2000us", 2),
        *(("rate", text, 1536 * KIB) for text in ("1.5MB/s", "1.5 MiB/s", "1536kB/s", "1.5M/s")),
        *(("rate", text, None) for text in ("200", "200MB", "200Mb/s", "MB/s", "-1MB/s")),
        *(("duration", text, None) for text in ("", ".", "-1", "nan", "1e3", "0x10", "5 days")),
    ],
)
def test_numbers_are_read_exactly_or_not_at_all(kind, text, value):
    assert probe(kind, text).stdout == ("" if value is None else f"{value}\n")


def write_fuzzing_seeds(folder):
    images = [image for _, image, _ in PLACES.values()]
    images += [PACKED, lzma.compress(CODE, preset=0), packed(CODE, "zstd"), zboot(PACKED, "gzip")]
    images += [uimage(PACKED, "-C", "gzip"), fit(CODE, initrd=CODE), fit(CODE, "-E")]
    for index, descriptor in enumerate([cell(preload=(RAM + MIB, CODE[:8])), jailhouse_cell()]):
        for number, image in enumerate(images):
            (folder / f"seed-{index}-{number}").write_bytes(descriptor.encode() + image)
    (folder / "seed-virtio").write_bytes(virtio_cell().encode() + CODE)


def test_parsers_survive_fuzzing(tmp_path):
    write_fuzzing_seeds(tmp_path)
    command = [built("tests/tool/fuzz"), "-seed=1", "-runs=50000", "-max_len=2048", "."]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr[-4000:]
    assert "Done 50000 runs" in result.stderr
