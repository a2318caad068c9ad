# SPDX-License-Identifier: BSD-2-Clause
"""The built-in network card. A pair of sockets stands for the tap."""

import random
import socket

import pytest

from virtio import formats as f
from virtio.daemon import NET, Device
from virtio.formats import RECEIVE, TRANSMIT, packet
from virtio.hypervisor import F_VERSION_1, PATIENCE, UNTOUCHED, wait_until

FRAME = bytes(range(100))
LONG = random.Random(1).randbytes(65000)
NEEDS_CSUM, TCPV4, UDP = 1, 1, 3
SEGMENTED = {"flags": NEEDS_CSUM, "gso": TCPV4, "segment": 1448, "start": 34, "offset": 16}
TUN_F_ALL_OF_TCP = 0xF


@pytest.fixture
def plug(daemon):
    """Gives a function that starts a card, and returns it with the root's end of its tap."""
    tap, wire = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    wire.settimeout(PATIENCE)

    def start(without=0):
        card = daemon.serve(Device(NET, tap.fileno()), without=without)
        settle(card, wire)
        return card, wire

    with tap, wire:
        yield start


def send(card, data):
    assert card.post(data, queue=TRANSMIT).wait().written == 0


def settle(card, wire):
    """Also shows that no other packet has come out since the last."""
    send(card, packet(b"the next packet"))
    assert wire.recv(1 << 17) == packet(b"the next packet")


def received(chain):
    assert set(chain.wait().writable[chain.written :]) <= set(UNTOUCHED)
    return bytes(chain.writable[: chain.written])


def test_card_has_its_address_and_two_queues(plug):
    card, _ = plug()
    assert card.config[:6] == bytes([2, 0, 0, 0, 0, 7])
    assert card.queue_sizes[:3] == [256, 256, 0]


@pytest.mark.parametrize(("without", "offloads"), [(0, TUN_F_ALL_OF_TCP), (f.F_GUEST_CSUM, 0)])
def test_tap_gets_only_the_offloads_that_the_guest_takes(plug, without, offloads):
    assert plug(without)[0].offloads == offloads


def test_driver_from_before_virtio_1_gets_the_short_header(plug):
    card, wire = plug()
    assert card.header_size == 12
    card.start(without=F_VERSION_1 | f.F_MRG_RXBUF)
    shortest = bytes(10) + FRAME[:14]
    send(card, shortest)
    assert (card.header_size, wire.recv(100)) == (10, shortest)
    wire.send(bytes(10) + FRAME)
    assert received(card.post(writable=1536)) == bytes(10) + FRAME


def test_packets_leave_whole_and_in_order(plug):
    card, wire = plug()
    packets = [packet(FRAME), packet(LONG, **SEGMENTED), packet(LONG[::-1], **SEGMENTED)]
    for each in packets:
        card.post(each, queue=TRANSMIT)
    for each in packets:
        assert wire.recv(1 << 17) == each


def test_bad_packet_is_completed_and_dropped(plug):
    card, wire = plug(without=f.F_HOST_TSO4)
    for bad in (
        b"",
        packet(FRAME[:13]),
        packet(LONG * 2),
        packet(FRAME, flags=NEEDS_CSUM, start=90, offset=9),
        packet(FRAME, header_size=101),
        packet(FRAME, **SEGMENTED),
        packet(FRAME, **SEGMENTED | {"gso": UDP}),
    ):
        send(card, bad)
    settle(card, wire)


def test_packets_arrive_in_order_as_buffers_are_posted(plug):
    card, wire = plug()
    for number in range(600):
        if number % 100 == 0:
            buffers = [card.post(writable=1536, queue=RECEIVE) for _ in range(100)]
        wire.send(packet(FRAME + b"%d" % number, buffers=9))
        assert received(buffers.pop(0)) == packet(FRAME + b"%d" % number, buffers=1)


def test_long_packet_waits_for_enough_buffers_and_gets_them_in_one_call(plug):
    card, wire = plug()
    buffers = [card.post(writable=1536) for _ in range(10)]
    wire.send(packet(LONG))
    settle(card, wire)
    assert not buffers[0].done.is_set()
    buffers += [card.post(writable=1536) for _ in range(33)]
    assert b"".join(map(received, buffers)) == packet(LONG, buffers=43)
    assert len({buffer.call for buffer in buffers}) == 1


def test_packet_that_cannot_fit_is_dropped_and_not_cut(plug):
    card, wire = plug(without=f.F_MRG_RXBUF)
    useless, buffer = card.post(writable=11), card.post(writable=1536)
    wire.send(packet(LONG))
    wire.send(packet(FRAME))
    assert (received(useless), received(buffer)) == (b"", packet(FRAME, buffers=1))


def test_reset_drops_the_packets_that_were_queued_before_it(plug):
    card, wire = plug()
    wire.send(packet(b"for the old guest"))
    card.start()
    settle(card, wire)
    wire.send(packet(FRAME))
    assert received(card.post(writable=1536)) == packet(FRAME, buffers=1)


def test_buffers_and_queued_packets_outlast_a_kill(daemon, plug):
    card, wire = plug()
    buffer = card.post(writable=1536)
    wait_until(lambda: buffer.taken)
    daemon.kill()
    wire.send(packet(FRAME))
    card.post(packet(FRAME[::-1]), queue=TRANSMIT)
    assert daemon.launch() == "ready"
    assert received(buffer) == packet(FRAME, buffers=1)
    assert wire.recv(1 << 17) == packet(FRAME[::-1])
