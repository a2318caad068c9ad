# SPDX-License-Identifier: BSD-2-Clause
"""The built-in disk, and what all the daemon's devices have in common."""

import errno
import os
import random
import threading

import pytest

from virtio import formats as f
from virtio.daemon import BLOCK, RNG, Device
from virtio.formats import IOERR, OK, SECTOR, UNSUPP, flush, header, read, status, write
from virtio.hypervisor import AREA_SIZE, PATIENCE, UNTOUCHED, RefusalError, wait_until

SIZE = 1 << 20
SECTORS = SIZE // SECTOR
CONTENT = random.Random(1).randbytes(SIZE)
OLD, NEW = b"o" * SECTOR, b"n" * SECTOR


@pytest.fixture(autouse=True)
def slow_requests(monkeypatch):
    monkeypatch.setenv("CLOCK", "races")


@pytest.fixture
def quick_disk(monkeypatch, daemon, image):
    """It has come to take the most requests at once."""
    monkeypatch.setenv("CLOCK", "stands")
    disk = daemon.serve(Device(BLOCK, image.fileno()))
    for _ in range(4):
        read(disk, 0, SECTOR)
    return disk


@pytest.fixture
def image(folder, daemon):
    with (folder / "image").open("w+b", buffering=0) as file:
        file.write(CONTENT)
        yield file
        daemon.stop()


@pytest.fixture
def disk(daemon, image):
    return daemon.serve(Device(BLOCK, image.fileno()))


def content(image):
    return os.pread(image.fileno(), 2 * SIZE, 0)


class Gate:
    """Holds up the first call, until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, *_):
        if not self.reached.is_set():
            self.reached.set()
            self.opened.wait(PATIENCE)


def hold_a_write(disk, sector, data):
    disk.before_write = gate = Gate()
    chain = f.post_write(disk, sector, data)
    assert gate.reached.wait(PATIENCE)
    return gate, chain


def refuse(number):
    def raising(*_):
        raise RefusalError(number)

    return raising


def test_reads_and_writes_of_any_size_reach_the_right_bytes(disk, image):
    assert f.capacity(disk) == SIZE
    expected, chance = bytearray(CONTENT), random.Random(2)
    for count in (0, 1, 8, 127, 128, 129, 255, 256, 257, 513, SECTORS):
        sector, data = chance.randint(0, SECTORS - count), chance.randbytes(count * SECTOR)
        assert write(disk, sector, data) == OK
        expected[sector * SECTOR : (sector + count) * SECTOR] = data
        assert read(disk, sector, len(data)) == data
    assert content(image) == expected


def test_huge_request_needs_no_more_memory(daemon, image):
    image.truncate(48 << 20)
    disk = daemon.serve(Device(BLOCK, image.fileno()))
    assert read(disk, 0, 48 << 20) == CONTENT.ljust(48 << 20, b"\0")
    assert daemon.shared_bytes() <= AREA_SIZE


BAD = {
    "read past the end": (header(f.IN, SECTORS - 1), 2 * SECTOR + 1, IOERR),
    "write past the end": (header(f.OUT, SECTORS) + NEW, 1, IOERR),
    "sector whose offset wraps": (header(f.OUT, 1 << 55) + NEW, 1, IOERR),
    "last sector of all": (header(f.OUT, (1 << 64) - 1) + 2 * NEW, 1, IOERR),
    "part of a sector": (header(f.OUT) + NEW[1:], 1, IOERR),
    "short header": (header(f.OUT)[:15], 1, IOERR),
    "read with data": (header(f.IN) + NEW, SECTOR + 1, IOERR),
    "write with room": (header(f.OUT) + NEW, 2, IOERR),
    "unknown type": (header(99), 1, UNSUPP),
    "discard past the end": (f.sector_range(f.DISCARD, SECTORS - 1, 2), 1, IOERR),
    "discard that unmaps": (f.sector_range(f.DISCARD, 0, 8, flags=1), 1, UNSUPP),
    "zeroes with unknown flags": (f.sector_range(f.WRITE_ZEROES, 0, 8, flags=2), 1, UNSUPP),
    "zeroes with half a range": (f.sector_range(f.WRITE_ZEROES, 0, 8)[:-1], 1, IOERR),
    "zeroes with two ranges": (f.sector_range(f.WRITE_ZEROES, 0, 8) + bytes(16), 1, UNSUPP),
}


def test_bad_request_gets_a_status_and_changes_nothing(disk, image):
    for name, (readable, writable, expected) in BAD.items():
        answer = disk.post(readable, writable).wait().writable
        assert answer == UNTOUCHED * (writable - 1) + bytes([expected]), name
    assert disk.post(header(f.OUT) + NEW).wait().written == 0
    assert content(image) == CONTENT


def test_read_only_disk_refuses_every_change(daemon, image):
    disk = daemon.serve(Device(BLOCK, image.fileno(), read_only=True))
    assert disk.offered & (f.F_RO | f.F_DISCARD) == f.F_RO
    assert write(disk, 0, NEW) == IOERR
    for kind in (f.DISCARD, f.WRITE_ZEROES):
        assert status(disk.post(f.sector_range(kind, 0, 8), 1)) == IOERR
    assert read(disk, 0, SIZE) == CONTENT


def test_id_is_padded_with_zeros(disk):
    read(disk, 0, SECTOR)
    assert disk.post(header(f.GET_ID), 21).wait().writable == b"serial-7".ljust(21, b"\0")


@pytest.mark.parametrize("flags", [0, 1], ids=["kept", "unmapped"])
def test_zeroes_cover_exactly_their_range(disk, image, flags):
    assert status(disk.post(f.sector_range(f.WRITE_ZEROES, 3, 301, flags), 1)) == OK
    assert content(image) == CONTENT[: 3 * SECTOR] + bytes(301 * SECTOR) + CONTENT[304 * SECTOR :]


def test_discard_and_zeroes_work_on_tmpfs(daemon):
    with open(os.memfd_create("image"), "r+b", buffering=0) as image:
        image.write(CONTENT)
        disk = daemon.serve(Device(BLOCK, image.fileno()))
        assert status(disk.post(f.sector_range(f.WRITE_ZEROES, 0, SECTORS // 2), 1)) == OK
        assert status(disk.post(f.sector_range(f.DISCARD, SECTORS // 2, SECTORS // 2), 1)) == OK
        assert content(image) == bytes(SIZE)
        assert os.fstat(image.fileno()).st_blocks == SECTORS // 2


def test_image_that_ends_within_a_sector_is_padded_and_one_cut_short_fails(daemon, image):
    image.truncate(1000)
    disk = daemon.serve(Device(BLOCK, image.fileno()))
    assert read(disk, 0, f.capacity(disk)) == CONTENT[:1000] + bytes(24)
    image.truncate(100)
    assert f.post_read(disk, 0, SECTOR).wait().writable == UNTOUCHED * SECTOR + bytes([IOERR])


def test_full_file_system_is_an_io_error_with_a_reason(disk):
    disk.before_write = refuse(errno.ENOSPC)
    assert write(disk, 0, NEW) == IOERR
    assert wait_until(lambda: disk.problem) == "cannot write its image: No space left on device"
    assert read(disk, 0, SECTOR) == CONTENT[:SECTOR]


def test_no_flush_succeeds_after_one_failed_until_a_reset(disk):
    disk.before_sync = refuse(errno.EIO)
    assert flush(disk) == IOERR
    disk.before_sync = lambda: None
    assert flush(disk) == IOERR
    disk.start()
    assert flush(disk) == OK
    wait_until(lambda: disk.problems[1:] == [""])


@pytest.mark.parametrize(("without", "syncs"), [(0, 0), (f.F_FLUSH, 1)])
def test_write_is_synced_only_for_a_driver_that_cannot_flush(daemon, image, without, syncs):
    disk, seen = daemon.serve(Device(BLOCK, image.fileno()), without=without), []
    disk.before_sync = lambda: seen.append(content(image)[:SECTOR])
    assert write(disk, 0, NEW) == OK
    assert seen == [NEW] * syncs


def test_long_flush_holds_up_neither_reads_nor_other_devices(daemon, image):
    rng = Device(RNG)
    disk = daemon.serve(Device(BLOCK, image.fileno()), rng)
    disk.before_sync = gate = Gate()
    flushing = disk.post(header(f.FLUSH), 1)
    assert gate.reached.wait(PATIENCE)
    assert read(disk, 0, SECTOR) == CONTENT[:SECTOR]
    for _ in range(20):
        disk.post(header(f.FLUSH), 1)
    assert rng.post(writable=32).wait().written == 32
    assert not flushing.done.is_set()
    gate.opened.set()
    assert status(flushing) == OK


def test_write_waits_for_an_older_one_to_the_same_bytes(disk):
    gate, old = hold_a_write(disk, 0, 2 * OLD)
    new = f.post_write(disk, 1, NEW)
    assert write(disk, 2, NEW) == OK
    assert (new.taken, new.done.is_set()) == (1, False)
    gate.opened.set()
    assert old.wait().call < new.wait().call
    assert read(disk, 0, 3 * SECTOR) == OLD + 2 * NEW


def test_write_from_before_a_reset_neither_overtakes_nor_completes(disk, image):
    gate, old = hold_a_write(disk, 0, OLD)
    disk.start()
    chains = [f.post_read(disk, 0, SECTOR), f.post_write(disk, 1, NEW)]
    wait_until(lambda: chains[1].taken)
    gate.opened.set()
    assert [status(chain) for chain in chains] == [OK, OK]
    assert chains[0].writable[:-1] == OLD
    assert content(image)[: 2 * SECTOR] == OLD + NEW
    assert not old.done.is_set()


def test_requests_in_flight_at_a_kill_complete_once_and_in_order(daemon, disk):
    gate, old = hold_a_write(disk, 0, OLD)
    new = f.post_write(disk, 0, NEW)
    wait_until(lambda: new.taken)
    daemon.restart()
    gate.opened.set()
    assert [(status(chain), chain.taken) for chain in (old, new)] == [(OK, 2)] * 2
    assert read(disk, 0, SECTOR) == NEW


def test_quick_requests_are_completed_together_but_never_wait_for_a_later_flush(quick_disk):
    quick_disk.before_sync = gate = Gate()
    with quick_disk.lock:
        reads = [f.post_read(quick_disk, sector, SECTOR) for sector in range(15)]
        flushing = quick_disk.post(header(f.FLUSH), 1)
    assert b"".join(chain.wait().writable[:-1] for chain in reads) == CONTENT[: 15 * SECTOR]
    assert len({chain.call for chain in reads}) == 1
    gate.opened.set()
    assert status(flushing) == OK


@pytest.mark.parametrize("pace", ["disk", "quick_disk"])
def test_full_queue_of_overlapping_writes_ends_as_if_made_in_turn(pace, request, image):
    disk = request.getfixturevalue(pace)
    expected, chance, chains = bytearray(CONTENT), random.Random(3), []
    for number in range(250):
        sector, data = chance.randrange(64), bytes([number]) * SECTOR * chance.randint(1, 16)
        expected[sector * SECTOR : sector * SECTOR + len(data)] = data
        chains.append(f.post_write(disk, sector, data))
    assert {status(chain) for chain in chains} == {OK}
    assert content(image) == expected


@pytest.mark.parametrize("destroyed", [False, True], ids=["stopped", "destroyed"])
def test_ending_daemon_finishes_its_write_and_then_syncs(daemon, disk, image, destroyed):
    seen = []
    disk.before_sync = lambda: seen.append(content(image)[:SECTOR])
    gate, _ = hold_a_write(disk, 0, NEW)
    disk.destroy() if destroyed else daemon.process.stdin.close()
    gate.opened.set()
    assert daemon.process.wait(PATIENCE) == 0
    assert seen == [NEW]


def test_rng_fills_only_what_it_reports(daemon):
    rng = daemon.serve(Device(RNG))
    small, empty, large = (rng.post(b"ignored", size).wait() for size in (64, 0, 1 << 20))
    assert (small.written, empty.written, large.written) == (64, 0, 4096)
    assert len(set(large.writable[:4096])) > 200
    assert small.writable != large.writable[:64]
    assert set(large.writable[4096:]) == set(UNTOUCHED)
