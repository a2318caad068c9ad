# SPDX-License-Identifier: BSD-2-Clause
"""The vhost front end, with Debian 13's qemu-storage-daemon and virtiofsd."""

import errno
import os
import random
import struct
import subprocess
from pathlib import Path

import pytest

from bulkhead_ci import software
from virtio import formats as f
from virtio.daemon import VHOST_USER, Device
from virtio.formats import OK, SECTOR
from virtio.hypervisor import wait_until

SIZE = 8 << 20
DATA = random.Random(1).randbytes(SIZE)
ACCEPTING = "00010000"  # among a socket's flags in /proc/net/unix


def is_listening(path):
    rows = (row.split() for row in Path("/proc/net/unix").read_text().splitlines())
    return any(row[-1] == str(path) and row[3] == ACCEPTING for row in rows)


@pytest.fixture
def run(folder):
    processes = []

    def start(program, *arguments):
        processes.append(subprocess.Popen([software.vhost_user_back_ends() / program, *arguments]))
        wait_until(lambda: is_listening(folder / "socket"))
        return processes[-1]

    yield start
    for process in processes:
        end(process)


def end(process):
    process.kill()
    process.wait()


@pytest.fixture
def storage(folder, run):
    (folder / "image").write_bytes(bytes(SIZE))
    return lambda: run(
        "bin/qemu-storage-daemon",
        f"--blockdev=file,node-name=disk,filename={folder}/image,discard=unmap",
        "--export=vhost-user-blk,id=disk,node-name=disk,writable=on,"
        f"addr.type=unix,addr.path={folder}/socket",
    )


@pytest.fixture
def files(folder, run):
    (folder / "share").mkdir()
    (folder / "share/file").write_bytes(DATA)
    options = f"--socket-path={folder}/socket", f"--shared-dir={folder}/share", "--sandbox=none"
    return lambda: run("libexec/virtiofsd", *options)


def attach(daemon, folder, number):
    return daemon.serve(Device(VHOST_USER, device_id=number, back_end=folder / "socket"))


def test_storage_daemon_serves_every_request_and_outlasts_resets(storage, daemon, folder):
    storage()
    disk = attach(daemon, folder, f.BLOCK_ID)
    assert f.capacity(disk) == SIZE
    assert (f.write(disk, 0, DATA), f.flush(disk)) == (OK, OK)
    for _ in range(3):
        for sector in range(50):
            f.post_read(disk, sector, SECTOR)
        disk.start()
        assert f.read(disk, 0, SIZE) == DATA
    assert f.status(disk.post(f.sector_range(f.WRITE_ZEROES, 0, 8), 1)) == OK
    assert (folder / "image").read_bytes() == bytes(4096) + DATA[4096:]
    assert f.status(disk.post(f.sector_range(f.DISCARD, 8, 8), 1)) == OK
    assert disk.post(f.header(f.GET_ID), 21).wait().writable.startswith(b"vhost_user_blk\0")


@pytest.mark.parametrize("victim", ["daemon", "back end"])
def test_storage_daemons_disk_loses_no_write_to_kills(storage, daemon, folder, victim):
    process = storage()
    disk = attach(daemon, folder, f.BLOCK_ID)
    expected, chance, chains = bytearray(SIZE), random.Random(2), []
    for _ in range(4):
        for _ in range(60):
            sector, data = chance.randrange(2048), chance.randbytes(chance.randint(1, 64) * SECTOR)
            expected[sector * SECTOR : sector * SECTOR + len(data)] = data
            chains.append(f.post_write(disk, sector, data))
        chains[-55].wait()
        if victim == "daemon":
            daemon.restart()
        else:
            end(process)
            process = storage()
    assert {f.status(chain) for chain in chains} == {OK}
    assert (folder / "image").read_bytes() == expected
    assert not disk.needs_reset


def call(share, *request, **options):
    error, body = f.fuse_answer(f.post_fuse(share, *request, **options))
    assert error == 0
    return body


def open_file(share):
    """Returns the file's node and handle, in a new mount."""
    call(share, f.FUSE_INIT, 0, struct.pack("<4I", 7, 31, 0, 0))
    (node,) = struct.unpack_from("<Q", call(share, f.FUSE_LOOKUP, 1, b"file\0"))
    opened = call(share, f.FUSE_OPEN, node, struct.pack("<II", os.O_RDWR, 0))
    return node, struct.unpack_from("<Q", opened)[0]


def read_file(share, size):
    node, handle = open_file(share)
    return call(share, f.FUSE_READ, node, struct.pack("<QQI20x", handle, 0, size), room=size)


def test_virtiofsd_reads_and_writes_across_resets(files, daemon, folder):
    files()
    share = attach(daemon, folder, f.FS_ID)
    node, handle = open_file(share)
    text = b"written" * 100_000
    call(share, f.FUSE_WRITE, node, struct.pack("<QQI20x", handle, 0, len(text)) + text)
    for _ in range(3):
        share.start()
        assert read_file(share, 1 << 20) == text + DATA[len(text) : 1 << 20]
    assert share.problems == []


def test_new_virtiofsd_serves_after_a_reset(files, daemon, folder):
    process = files()
    share = attach(daemon, folder, f.FS_ID)
    open_file(share)
    end(process)
    assert f.fuse_answer(f.post_fuse(share, f.FUSE_LOOKUP, 1, b"file\0")) == (errno.EIO, b"")
    assert share.needs_reset
    files()
    share.start()
    assert read_file(share, 4096) == DATA[:4096]
