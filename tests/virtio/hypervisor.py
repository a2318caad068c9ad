# SPDX-License-Identifier: BSD-2-Clause
"""One virtio device as the driver shows it to the daemon, and as a test drives it like a guest."""

import errno
import mmap
import os
import struct
import threading
import time
from dataclasses import dataclass, field

PATIENCE = 60
AREA_SIZE = 2 << 20
QUEUE_SIZE = 256
UNTOUCHED = b"\xee"
DRIVER_OK, NEEDS_RESET = 0x04, 0x40
F_VERSION_1 = 1 << 32
STORE, FINISH, FETCH = range(3)
PREPARE, ATTACH, INFO, FAIL, TRANSFER = range(0x80, 0x85)

CHAIN = struct.Struct("<HHIIIII")
PIECE = struct.Struct("<HHIIIII")
CALL = struct.Struct("<Q10I")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)
    return result


class RefusalError(Exception):
    """Its argument is an errno."""


@dataclass(eq=False)
class Chain:
    queue: int
    id: int
    readable: bytes
    writable: bytearray
    taken: int = 0  # how often
    handed_out: bool = False
    written: int | None = None
    call: int | None = None  # the number of the call that completed it
    done: threading.Event = field(default_factory=threading.Event)

    def wait(self):
        assert self.done.wait(PATIENCE), "the request was never completed"
        return self


class Port:
    def __init__(self):
        self.file = os.memfd_create("area")
        os.ftruncate(self.file, AREA_SIZE)
        self.area = mmap.mmap(self.file, AREA_SIZE)
        self.lock = threading.RLock()  # a test holds it to post several chains at once
        self.events = []
        self.chains = []  # in flight or available, oldest first
        self.epoch, self.status, self.features = 1, 0, 0
        self.offered = self.config = self.queue_sizes = None
        self.served = self.destroyed = False
        self.calls = 0
        self.known_epoch = None  # the latest that the daemon has asked about

    def close(self):
        self.area.close()
        for file in (self.file, *self.events):
            os.close(file)

    def _signal(self, which):
        if self.events:
            os.eventfd_write(self.events[which], 1)

    def start(self, without=0):
        """Resets the device, and drives it with all the features that it offers but those."""
        with self.lock:
            self.chains = []
            self.epoch += 1
            self.status, self.features = DRIVER_OK, (self.offered | F_VERSION_1) & ~without
            self._signal(1)

    def destroy(self):
        with self.lock:
            self.destroyed = True
            self._signal(1)

    def post(self, readable=b"", writable=0, queue=0):
        with self.lock:
            used = {chain.id for chain in self.chains if chain.queue == queue}
            number = next(n for n in range(self.queue_sizes[queue]) if n not in used)
            chain = Chain(queue, number, bytes(readable), bytearray(UNTOUCHED * writable))
            self.chains.append(chain)
            self._signal(0)
        return chain

    @property
    def needs_reset(self):
        return bool(self.status & NEEDS_RESET)

    def ioctl(self, number, argument, files):
        with self.lock:
            if self.destroyed:
                raise RefusalError(errno.ENODEV)
            if number == ATTACH:
                return self._attach(files)
            calls = {PREPARE: self._prepare, INFO: self._info, FAIL: self._fail}
            return calls.get(number, self._transfer)(argument)

    def _attach(self, files):
        for file in self.events:
            os.close(file)
        self.events = files
        for chain in self.chains:
            chain.handed_out = False
        return b""

    def _prepare(self, argument):
        features, _, _, *sizes = struct.unpack_from("<QII8H", argument)
        if self.status and features != self.offered:
            raise RefusalError(errno.EBUSY)
        self.offered, self.queue_sizes, self.config = features, sizes, argument[32:]
        return b""

    def _info(self, argument):
        self.known_epoch = self.epoch
        state = self.epoch, self.features, self.status, 0, self.offered is not None, 0
        head = struct.pack("<QQ8I24x", *state, 3, QUEUE_SIZE, AREA_SIZE, 0)
        return (head + struct.pack("<IHH", QUEUE_SIZE, 0, self.served)).ljust(len(argument), b"\0")

    def _check_epoch(self, epoch):
        if epoch != self.epoch or not self.status:
            raise RefusalError(errno.ESTALE)

    def _fail(self, argument):
        self._check_epoch(*struct.unpack_from("<Q", argument))
        self.status |= NEEDS_RESET
        return b""

    def _transfer(self, argument):
        epoch, pieces, piece_count, *take, _, _, _ = CALL.unpack(argument)
        self._check_epoch(epoch)
        self.calls += 1
        for index in range(piece_count):
            self._carry_out(*PIECE.unpack_from(self.area, pieces + index * PIECE.size))
        return CALL.pack(epoch, pieces, piece_count, *take, *self._take(*take), 0)

    def _carry_out(self, queue, number, action, start, size, data, written):
        (chain,) = (c for c in self.chains if (c.queue, c.id) == (queue, number) and c.handed_out)
        if action == FETCH:
            self.area[data : data + size] = chain.readable[start : start + size]
            return
        assert max(start + size, written) <= len(chain.writable)
        chain.writable[start : start + size] = self.area[data : data + size]
        if action == FINISH:
            self.chains.remove(chain)
            chain.written, chain.call = written, self.calls
            chain.done.set()

    def _take(self, queues, entries, most, data, size):
        count = more = used = 0
        for chain in sorted(self.chains, key=lambda chain: chain.queue):
            if chain.handed_out or not queues >> chain.queue & 1:
                continue
            if count == most or used == size:
                more |= 1 << chain.queue
                continue
            copy = chain.readable[: size - used]
            self.area[data + used : data + used + len(copy)] = copy
            sizes = len(chain.readable), len(chain.writable), data + used, len(copy)
            where = entries + count * CHAIN.size
            CHAIN.pack_into(self.area, where, chain.queue, chain.id, 0, *sizes)
            chain.handed_out = self.served = True
            chain.taken += 1
            count += 1
            used += len(copy) + -len(copy) % 16
        return count, more
