# SPDX-License-Identifier: BSD-2-Clause
"""Wraps bytes in the formats that a cell can load."""

import struct
from dataclasses import dataclass

RAM = 0x4000_0000
KIB, MIB = 1 << 10, 1 << 20
ET_REL, ET_EXEC, ET_DYN = 1, 2, 3
PT_LOAD, PT_INTERP, PT_NOTE = 1, 3, 4
EM_ARM, EM_X86_64, EM_AARCH64 = 40, 62, 183

ELF_HEADER = struct.Struct("<4s4B8xHHIQQQI6H")
PROGRAM_HEADER = struct.Struct("<II6Q")


@dataclass
class Segment:
    physical: int
    content: bytes
    zeros: int = 0
    virtual: int | None = None
    alignment: int = 4096
    type: int = PT_LOAD


def elf(*segments, entry=None, type=ET_EXEC, machine=EM_AARCH64, bits=64, big_endian=False):
    entry = segments[0].physical if entry is None else entry
    identity = b"\x7fELF", bits // 32, 1 + big_endian, 1, 0
    sizes = ELF_HEADER.size, PROGRAM_HEADER.size, len(segments), 0, 0, 0
    file = ELF_HEADER.pack(*identity, type, machine, 1, entry, ELF_HEADER.size, 0, 0, *sizes)
    offset = len(file) + len(segments) * PROGRAM_HEADER.size
    for s in segments:
        addresses = s.physical if s.virtual is None else s.virtual, s.physical
        lengths = len(s.content), len(s.content) + s.zeros
        file += PROGRAM_HEADER.pack(s.type, 7, offset, *addresses, *lengths, s.alignment)
        offset += len(s.content)
    return file + b"".join(segment.content for segment in segments)


def kernel(code, text_offset, image_size):
    """Writes an arm64 Image's header over bytes 8 to 63."""
    return code[:8] + struct.pack("<QQ32x4s4x", text_offset, image_size, b"ARM\x64") + code[64:]
