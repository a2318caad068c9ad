# SPDX-License-Identifier: BSD-2-Clause
"""A vhost-user back end that answers the protocol, and leaves each request to the test."""

import contextlib
import mmap
import os
import socket
import struct
import threading
from dataclasses import dataclass

from virtio.hypervisor import wait_until

GET_FEATURES, SET_FEATURES, SET_MEM_TABLE, SET_NUM, SET_ADDR, GET_BASE = 1, 2, 5, 8, 9, 11
SET_CALL, GET_PROTOCOL_FEATURES, GET_CONFIG, RESET_DEVICE = 13, 15, 24, 34
EVERYTHING = (1 << 64) - 1
NEXT, WRITE = 1, 2


@dataclass
class Ring:
    size: int
    descriptors: int = 0
    used: int = 0
    available: int = 0
    call: int = -1
    next: int = 0


@dataclass
class Request:
    ring: Ring
    head: int
    parts: list  # of (offset, size, whether it is writable)
    readable: bytes


class BackEnd:
    def __init__(self, path, features=EVERYTHING, config=b""):
        self.path, self.features, self.config = path, features, config
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(path))
        self.listener.listen()
        self.connection = self.memory = self.memory_file = self.accepted = None
        self.log, self.files, self.rings = [], [], {}
        self.base = self.starts = 0
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self.thread.start()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                self.connection = self.listener.accept()[0]
                with self.connection, contextlib.suppress(OSError):
                    while self._answer():
                        pass

    def _answer(self):
        head, files, *_ = socket.recv_fds(self.connection, 12, 8)
        if not head:
            return False
        request, _, size = struct.unpack("<III", head)
        self.files += files
        reply = self.handle(request, self.connection.recv(size) if size else b"", files)
        self.log.append(request)
        if reply is not None:
            self.connection.send(struct.pack("<III", request, 5, len(reply)) + reply)
        return True

    def handle(self, request, payload, files):
        if request == GET_FEATURES:
            # The front end asks again when it has set everything up.
            self.starts += bool(self.log) and self.log[-1] in (12, 18)
            return struct.pack("<Q", self.features)
        if request in (GET_PROTOCOL_FEATURES, GET_BASE):
            return struct.pack("<Q", EVERYTHING)
        if request == GET_CONFIG:
            return (payload[:12] + self.config).ljust(len(payload), b"\0")
        if request == SET_FEATURES:
            (self.accepted,) = struct.unpack("<Q", payload)
        elif request == SET_MEM_TABLE:
            self.base, size = struct.unpack_from("<QQ", payload, 8)
            self.memory_file, self.memory = files[0], mmap.mmap(files[0], size)
        elif request == SET_NUM:
            index, size = struct.unpack("<II", payload)
            self.rings[index] = Ring(size)
        elif request == SET_ADDR:
            index, _, *parts, _ = struct.unpack("<II4Q", payload)
            ring = self.rings[index]
            ring.descriptors, ring.used, ring.available = (part - self.base for part in parts)
        elif request == SET_CALL:
            self.rings[payload[0]].call = files[0]
        return None

    def await_start(self, count=1):
        wait_until(lambda: self.starts >= count)

    def _read(self, layout, offset):
        return struct.unpack_from(layout, self.memory, offset)

    def has_request(self, index=0):
        ring = self.rings[index]
        return self._read("<H", ring.available + 2) != (ring.next,)

    def pop(self, index=0):
        wait_until(lambda: self.has_request(index))
        ring, parts, flags = self.rings[index], [], NEXT
        (head,) = (following,) = self._read("<H", ring.available + 4 + ring.next % ring.size * 2)
        ring.next += 1
        while flags & NEXT:
            address, size, flags, following = self._read("<QIHH", ring.descriptors + 16 * following)
            parts.append((address - self.base, size, bool(flags & WRITE)))
        readable = (self.memory[at : at + size] for at, size, writable in parts if not writable)
        return Request(ring, head, parts, b"".join(readable))

    def use(self, request, data=b"", length=None):
        left = data
        for offset, size, writable in request.parts:
            if writable:
                self.memory[offset : offset + len(left[:size])] = left[:size]
                left = left[size:]
        ring = request.ring
        (index,) = self._read("<H", ring.used + 2)
        entry = request.head, len(data) if length is None else length
        struct.pack_into("<II", self.memory, ring.used + 4 + index % ring.size * 8, *entry)
        # Unlike pack_into, this does not clear the bytes first.
        memoryview(self.memory)[ring.used + 2 : ring.used + 4].cast("H")[0] = index + 1
        os.eventfd_write(ring.call, 1)

    def close(self):
        if self.listener.fileno() < 0:
            return
        self.path.unlink()
        for each in filter(None, (self.listener, self.connection)):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()
        for file in self.files:
            os.close(file)
