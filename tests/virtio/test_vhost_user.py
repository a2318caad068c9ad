# SPDX-License-Identifier: BSD-2-Clause
"""The vhost front end, with a back end that does as each test says."""

import errno
import os
import struct

import pytest

from virtio import formats as f
from virtio.back_end import EVERYTHING, GET_BASE, GET_CONFIG, RESET_DEVICE, BackEnd
from virtio.daemon import RNG, VHOST_USER, Device
from virtio.formats import IOERR, OK, SECTOR, packet, status
from virtio.hypervisor import F_VERSION_1, UNTOUCHED, wait_until

DISK = {"features": EVERYTHING & ~f.F_RO, "config": struct.pack("<Q", 1 << 20)}
OLD, NEW = b"o" * SECTOR, b"n" * SECTOR
DONE = bytes([OK])
GONE = "its back end has closed the connection"
F_CTRL_VQ, F_CONFIG_WCE = 1 << 17, 1 << 11
F_GUEST_TSO = 3 << 7
VSOCK_EVENTS = 2


@pytest.fixture
def listen(folder):
    made = []

    def start(**options):
        made.append(BackEnd(folder / "socket", **options))
        return made[-1]

    yield start
    for back_end in made:
        back_end.close()


@pytest.fixture
def device_of(folder):
    return lambda number: Device(VHOST_USER, device_id=number, back_end=folder / "socket")


@pytest.fixture
def attach(listen, daemon, device_of):
    def start(number, **options):
        back_end = listen(**(DISK if number == f.BLOCK_ID else {}) | options)
        device = daemon.serve(device_of(number))
        back_end.await_start()
        return device, back_end

    return start


def test_missing_back_end_fails_the_start(daemon, device_of):
    assert "device 0: cannot connect to its back end" in daemon.launch(device_of(f.FS_ID))


@pytest.mark.parametrize(
    ("features", "words"),
    [(1 << 30, "older than virtio 1.0"), (F_VERSION_1, "gives no configuration")],
)
def test_unfit_back_end_fails_the_start(listen, daemon, device_of, features, words):
    listen(features=features)
    assert words in daemon.launch(device_of(f.BLOCK_ID))


def test_reply_of_the_wrong_size_fails_the_start(listen, daemon, device_of):
    back_end = listen()
    usual = back_end.handle
    back_end.handle = lambda kind, *rest: b"" if kind == GET_CONFIG else usual(kind, *rest)
    assert "wrong reply to vhost-user request 24" in daemon.launch(device_of(f.BLOCK_ID))


@pytest.mark.parametrize(("number", "feature"), [(f.NET_ID, F_CTRL_VQ), (f.BLOCK_ID, F_CONFIG_WCE)])
def test_features_that_would_make_a_guest_wait_are_withheld(attach, number, feature):
    device, back_end = attach(number)
    assert not (device.offered | back_end.accepted) & feature
    assert (device.offered >> 24, back_end.accepted >> 32) == (0, 1)


@pytest.mark.parametrize(("number", "kept"), [(f.NET_ID, 0), (f.RNG_ID, F_VERSION_1)])
def test_only_a_network_back_end_is_told_that_the_driver_lacks_virtio_1(attach, number, kept):
    device, back_end = attach(number)
    device.start(without=F_VERSION_1 | f.F_MRG_RXBUF)
    back_end.await_start(2)
    assert back_end.accepted & F_VERSION_1 == kept


def test_disk_request_has_its_header_and_status_apart(attach):
    disk, back_end = attach(f.BLOCK_ID)
    chain = f.post_read(disk, 5, SECTOR)
    request = back_end.pop()
    assert [part[1:] for part in request.parts] == [(16, False), (SECTOR, True), (1, True)]
    back_end.use(request, NEW + DONE, length=1)
    assert chain.wait().writable == NEW + DONE


def test_back_end_that_writes_nothing_shows_nothing_of_an_earlier_request(attach):
    disk, back_end = attach(f.BLOCK_ID)
    secret = f.post_write(disk, 0, 8 * OLD)
    back_end.use(back_end.pop(), DONE)
    assert status(secret) == OK
    chain = f.post_read(disk, 0, 8 * SECTOR)
    back_end.use(back_end.pop(), length=0xFFFFFFFF)
    assert chain.wait().writable == bytes(8 * SECTOR) + bytes([IOERR])


def test_length_beyond_the_buffer_is_cut(attach):
    rng, back_end = attach(f.RNG_ID)
    for data, length, expected in (b"x" * 64, 64, b"x" * 64), (b"y", 1 << 31, b"y" + bytes(63)):
        chain = rng.post(writable=64)
        back_end.use(back_end.pop(), data, length)
        assert (chain.wait().writable, chain.written) == (expected, 64)


def test_bad_requests_never_reach_the_back_end(attach):
    disk, back_end = attach(f.BLOCK_ID)
    assert f.write(disk, 1 << 20, NEW) == IOERR
    assert status(disk.post(b"short", 1)) == IOERR
    assert status(f.post_read(disk, 0, 65 << 20)) == IOERR
    assert not back_end.has_request()


def test_guest_cannot_make_the_shared_memory_grow(attach):
    disk, back_end = attach(f.BLOCK_ID)
    chains = [f.post_read(disk, 0, 24 << 20) for _ in range(3)]
    requests = [back_end.pop(), back_end.pop()]
    wait_until(lambda: chains[2].taken)
    assert not back_end.has_request()
    for request in requests:
        back_end.use(request)
    back_end.use(back_end.pop())
    chains[2].wait()
    assert os.fstat(back_end.memory_file).st_blocks * 512 < 1 << 20


def test_back_end_cannot_shrink_the_shared_memory(attach):
    _, back_end = attach(f.RNG_ID)
    with pytest.raises(PermissionError):
        os.ftruncate(back_end.memory_file, 0)


def test_write_is_held_back_while_an_older_one_has_the_same_bytes(attach):
    disk, back_end = attach(f.BLOCK_ID)
    f.post_write(disk, 0, 2 * OLD)
    older = back_end.pop()
    f.post_read(disk, 0, SECTOR)
    newer = f.post_write(disk, 1, NEW)
    assert back_end.pop().readable == f.header(f.IN)
    wait_until(lambda: newer.taken)
    assert not back_end.has_request()
    back_end.use(older, DONE)
    assert back_end.pop().readable == f.header(f.OUT, 1) + NEW


def test_reset_waits_for_old_writes_and_then_resets_the_back_end(attach):
    disk, back_end = attach(f.BLOCK_ID)
    old = f.post_write(disk, 0, OLD)
    request = back_end.pop()
    disk.start()
    new = f.post_write(disk, 0, NEW)
    wait_until(lambda: disk.known_epoch == disk.epoch)
    assert (new.taken, GET_BASE in back_end.log) == (0, False)
    back_end.use(request, DONE)
    back_end.await_start(2)
    assert RESET_DEVICE in back_end.log
    back_end.use(back_end.pop(), DONE)
    assert (status(new), old.done.is_set()) == (OK, False)


def test_new_back_end_gets_what_the_old_one_left_unfinished(attach, listen):
    disk, first = attach(f.BLOCK_ID)
    chains = [f.post_write(disk, sector, NEW) for sector in range(3)]
    first.use([first.pop() for _ in chains][1], DONE)
    first.close()
    assert wait_until(lambda: disk.problem) == GONE

    second = listen(**DISK)
    second.await_start()
    for sector in (0, 2):
        request = second.pop()
        assert request.readable == f.header(f.OUT, sector) + NEW
        second.use(request, DONE)
    assert [status(chain) for chain in chains] == [OK] * 3
    wait_until(lambda: not disk.problem)
    assert not disk.needs_reset


def test_back_end_that_returns_a_strange_request_is_connected_anew(attach):
    disk, back_end = attach(f.BLOCK_ID)
    chain = f.post_write(disk, 0, NEW)
    request = back_end.pop()
    request.head += 4
    back_end.use(request)
    back_end.await_start(2)
    back_end.use(back_end.pop(), DONE)
    assert status(chain) == OK
    assert "a request that it did not have" in wait_until(lambda: disk.problems)[0]


def test_new_back_end_without_the_guests_features_needs_a_reset(attach, listen):
    disk, first = attach(f.BLOCK_ID)
    first.close()
    listen(**DISK | {"features": DISK["features"] & ~f.F_FLUSH})
    assert f.flush(disk) == IOERR
    assert disk.needs_reset
    wait_until(lambda: "lacks features" in disk.problem)


def test_absent_back_end_holds_up_no_other_device_after_a_kill(listen, daemon, device_of):
    back_end, rng = listen(**DISK), Device(RNG)
    disk = daemon.serve(device_of(f.BLOCK_ID), rng)
    back_end.close()
    daemon.restart()
    chain = f.post_write(disk, 0, NEW)
    assert rng.post(writable=8).wait().written == 8
    back_end = listen(**DISK)
    back_end.await_start()
    back_end.use(back_end.pop(), DONE)
    assert status(chain) == OK


def test_buffers_of_one_packet_are_completed_together(attach):
    card, back_end = attach(f.NET_ID)
    first, second = card.post(writable=112), card.post(writable=112)
    back_end.use(back_end.pop(), packet(b"a" * 100, buffers=2))
    wait_until(lambda: b"a" in first.writable)
    assert not first.done.is_set()
    back_end.use(back_end.pop(), b"b")
    assert first.wait().call == second.wait().call
    assert (second.written, second.writable) == (1, b"b" + UNTOUCHED * 111)


def test_receive_buffers_too_small_for_the_longest_packet_are_reported(attach):
    card, back_end = attach(f.NET_ID)
    card.post(writable=1500)
    back_end.pop()
    card.start(without=F_GUEST_TSO)
    back_end.await_start(2)
    card.post(writable=128)
    back_end.pop()
    card.start()
    card.post(writable=256)
    assert "256 bytes are too small" in wait_until(lambda: card.problems)[0]
    assert "vhost = false" in card.problem


def test_packet_in_too_many_buffers_is_dropped_whole(attach):
    card, back_end = attach(f.NET_ID)
    with card.lock:
        buffers = [card.post(writable=256) for _ in range(100)]
    wait_until(lambda: buffers[-1].taken)
    with card.lock:
        buffers += [card.post(writable=256) for _ in range(31)]
    back_end.use(back_end.pop(), packet(bytes(244), buffers=130))
    for _ in range(129):
        back_end.use(back_end.pop(), packet(bytes(244), buffers=1))
    back_end.use(back_end.pop(), packet(b"next", buffers=1))
    assert [buffer.wait().written for buffer in buffers] == [0] * 130 + [16]


def test_vsock_packet_that_linux_would_not_complete_is_dropped(attach):
    vsock, back_end = attach(f.VSOCK_ID)
    longest = struct.pack("<24xI16x", 1 << 16) + bytes(1 << 16)
    too_long = vsock.post(longest + b"x", queue=f.TRANSMIT)
    vsock.post(longest, queue=f.TRANSMIT)
    assert back_end.pop(f.TRANSMIT).readable == longest
    assert too_long.wait().written == 0


@pytest.mark.parametrize("victim", ["daemon", "back end"])
def test_vsock_gets_a_transport_reset(attach, daemon, listen, victim):
    vsock, back_end = attach(f.VSOCK_ID, config=struct.pack("<Q", 9))
    assert vsock.config[:8] == struct.pack("<Q", 9)
    event = vsock.post(writable=4, queue=VSOCK_EVENTS)
    vsock.post(writable=4096)
    back_end.pop()
    assert not event.taken
    daemon.restart() if victim == "daemon" else back_end.close()
    assert (event.wait().writable, event.written) == (bytes(4), 4)
    assert not vsock.needs_reset


@pytest.mark.parametrize("victim", ["daemon", "back end"])
def test_file_system_that_lost_its_state_fails_until_a_reset(attach, daemon, listen, victim):
    share, back_end = attach(f.FS_ID)
    assert share.config[:40] == b"share".ljust(36, b"\0") + struct.pack("<I", 1)
    in_flight = f.post_fuse(share, f.FUSE_LOOKUP)
    back_end.pop(1)
    if victim == "daemon":
        daemon.kill()
    back_end.close()
    back_end = listen()
    if victim == "daemon":
        assert daemon.launch() == "ready"

    for chain in (in_flight, f.post_fuse(share, f.FUSE_LOOKUP)):
        assert f.fuse_answer(chain) == (errno.EIO, b"")
    assert share.needs_reset
    wait_until(lambda: "the guest's open files went" in share.problem)

    share.start()
    chain = f.post_fuse(share, f.FUSE_INIT)
    back_end.await_start()
    back_end.use(back_end.pop(1), struct.pack("<IiQ", 18, 0, 77) + b"ok", length=0)
    assert f.fuse_answer(chain) == (0, b"ok")
    wait_until(lambda: not share.problem)
