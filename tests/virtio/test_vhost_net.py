# SPDX-License-Identifier: BSD-2-Clause
"""A card on vhost-net. A pipe stands for the tap: without a reader, it polls as a deleted one."""

import os
import struct

import pytest

from virtio.daemon import NET, Device
from virtio.formats import TRANSMIT, packet
from virtio.hypervisor import wait_until

GET_FEATURES, SET_VRING_ERR = 0x8008AF00, 0x4008AF22
DELETED = "its tap has been deleted"


class Card(Device):
    """Its vhost-net completes nothing, like Linux's once the tap has gone."""

    def __init__(self, tap):
        super().__init__(NET, tap, back_end="vhost-net")
        self.errors = {}

    def answer(self, request, file, argument, files):
        if request == GET_FEATURES:
            return struct.pack("<Q", (1 << 64) - 1)
        if request == SET_VRING_ERR:
            self.errors[argument[0]] = os.fdopen(files[0], "wb")
        return super().answer(request, file, argument, files)

    def close(self):
        for file in self.errors.values():
            file.close()
        super().close()


@pytest.mark.parametrize("event", ["ring error", "reset", "restart"])
def test_deleted_tap_is_reported_and_packets_are_dropped(daemon, event):
    reader, tap = os.pipe()
    card = daemon.serve(Card(tap))
    stuck = card.post(packet(bytes(60)), queue=TRANSMIT)
    wait_until(lambda: stuck.taken)
    assert not card.problem
    os.close(reader)

    if event == "ring error":
        os.eventfd_write(card.errors[TRANSMIT].fileno(), 1)
        stuck.wait()
    elif event == "reset":
        card.start()
    else:
        daemon.restart()
    assert card.post(packet(bytes(60)), queue=TRANSMIT).wait().written == 0
    assert wait_until(lambda: card.problem) == DELETED
    os.close(tap)
