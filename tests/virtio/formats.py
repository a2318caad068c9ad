# SPDX-License-Identifier: BSD-2-Clause
"""The requests of block, network and file-system devices, as a guest's driver makes them."""

import struct

SECTOR = 512
BLOCK_ID, NET_ID, RNG_ID, VSOCK_ID, FS_ID = 2, 1, 4, 19, 26
IN, OUT, FLUSH, GET_ID, DISCARD, WRITE_ZEROES = 0, 1, 4, 8, 11, 13
OK, IOERR, UNSUPP = range(3)
F_RO, F_FLUSH, F_DISCARD = 1 << 5, 1 << 9, 1 << 13
RECEIVE, TRANSMIT = 0, 1
F_CSUM, F_GUEST_CSUM, F_HOST_TSO4, F_MRG_RXBUF = 1 << 0, 1 << 1, 1 << 11, 1 << 15
NET_HEADER = struct.Struct("<BBHHHHH")
FUSE_LOOKUP, FUSE_OPEN, FUSE_READ, FUSE_WRITE, FUSE_INIT = 1, 14, 15, 16, 26


def header(kind, sector=0):
    return struct.pack("<IIQ", kind, 0, sector)


def post_read(disk, sector, size):
    return disk.post(header(IN, sector), size + 1)


def post_write(disk, sector, data):
    return disk.post(header(OUT, sector) + data, 1)


def status(chain):
    return chain.wait().writable[-1]


def read(disk, sector, size):
    chain = post_read(disk, sector, size)
    assert (status(chain), chain.written) == (OK, size + 1)
    return bytes(chain.writable[:-1])


def write(disk, sector, data):
    return status(post_write(disk, sector, data))


def flush(disk):
    return status(disk.post(header(FLUSH), 1))


def sector_range(kind, sector, count, flags=0):
    return header(kind) + struct.pack("<QII", sector, count, flags)


def capacity(disk):
    return struct.unpack_from("<Q", disk.config)[0] * SECTOR


def packet(frame, flags=0, gso=0, header_size=0, segment=0, start=0, offset=0, buffers=0):
    return NET_HEADER.pack(flags, gso, header_size, segment, start, offset, buffers) + frame


def post_fuse(share, operation, node=1, body=b"", room=4096):
    head = struct.pack("<IIQQ16x", 40 + len(body), operation, 77, node)
    return share.post(head + body, 16 + room, queue=1)


def fuse_answer(chain):
    """Returns its errno and its body."""
    size, error, unique = struct.unpack_from("<IiQ", chain.wait().writable)
    assert (size, unique) == (chain.written, 77)
    return -error, bytes(chain.writable[16:size])
