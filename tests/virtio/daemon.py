# SPDX-License-Identifier: BSD-2-Clause
"""Runs the virtio daemon on the host, under ASan and UBSan, and answers its ioctls."""

import contextlib
import errno
import socket
import struct
import subprocess
import threading
from pathlib import Path

from harness import built
from virtio.hypervisor import PATIENCE, Port, RefusalError, wait_until

BLOCK, NET, RNG, VSOCK, VHOST_USER = range(5)
WRITE, SYNC = 1, 2
TUNSETOFFLOAD, TUNSETVNETHDRSZ = 0x400454D0, 0x400454D8
FAILED = 2


class Device(Port):
    def __init__(self, kind, file=-1, read_only=False, device_id=0, back_end="-"):
        super().__init__()
        self.backing = file
        self.words = f"{kind} {self.file} {file} {int(read_only)} {device_id} {back_end}"
        self.problems = []
        self.offloads = self.header_size = None
        # A test may replace these, to block or to raise a RefusalError.
        self.before_write = lambda offset: None
        self.before_sync = lambda: None

    @property
    def problem(self):
        return self.problems[-1] if self.problems else ""

    def answer(self, request, file, argument, files):
        if file == self.file:
            return self.ioctl(request & 0xFF, argument, files)
        if request == WRITE:
            self.before_write(*struct.unpack("<q", argument))
        elif request == SYNC:
            self.before_sync()
        elif request == TUNSETOFFLOAD:
            (self.offloads,) = struct.unpack("<I", argument)
        elif request == TUNSETVNETHDRSZ:
            (self.header_size,) = struct.unpack("<I", argument)
        return b""


class Daemon:
    def __init__(self, folder):
        self.path = Path(folder, "driver")
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind(str(self.path))
        self.listener.listen(64)
        self.devices, self.threads, self.faults = [], [], []
        self.process = None
        self.said = []
        self._spawn(self._accept)

    def _spawn(self, function, *arguments):
        self.threads.append(threading.Thread(target=function, args=arguments, daemon=True))
        self.threads[-1].start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._spawn(self._serve, self.listener.accept()[0], self.process)

    def _answer(self, message, files):
        request, file = struct.unpack_from("<Ii", message)
        device = next(each for each in self.devices if file in (each.file, each.backing))
        try:
            return 0, device.answer(request, file, message[8:], files)
        except RefusalError as refusal:
            return refusal.args[0], b""
        except Exception as fault:
            self.faults.append(fault)
            return errno.EINVAL, b""

    def _serve(self, connection, process):
        with connection, contextlib.suppress(OSError):
            while (received := socket.recv_fds(connection, 2048, 2))[0]:
                # A call ends with the process that made it.
                if process.returncode is not None:
                    return
                status, reply = self._answer(*received[:2])
                connection.send(struct.pack("<Ii", 0, status) + reply)

    def _listen(self, process):
        for line in process.stdout:
            number, _, problem = line.rstrip("\n").partition(" ")
            if number.isdigit():
                self.devices[int(number)].problems.append(problem)
            else:
                self.said.append(line.strip())

    def launch(self, *devices):
        """Returns "ready", or why the daemon failed."""
        self.devices += devices
        self.said = []
        files = [file for each in self.devices for file in (each.file, each.backing) if file >= 0]
        command = [built("tests/virtio/daemon"), self.path, *(each.words for each in self.devices)]
        # It waits for the first line, so that its calls find `process` set.
        self.process = subprocess.Popen(
            ["sh", "-c", 'read -r _ && exec "$@"', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=files,
            text=True,
        )
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        self._spawn(self._listen, self.process)
        return wait_until(lambda: self.said)[0]

    def serve(self, *devices, without=0):
        """Starts the daemon and then the guest's drivers, and returns the first device."""
        assert self.launch(*devices) == "ready"
        for device in devices:
            device.start(without)
        return devices[0]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()

    def restart(self):
        self.kill()
        assert self.launch() == "ready"

    def stop(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)

    def shared_bytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.partition("RssShmem:")[2].split()[0])

    def close(self):
        try:
            status = self.stop()
        finally:
            self.process.kill()
            self.listener.shutdown(socket.SHUT_RDWR)
            self.listener.close()
        for thread in self.threads:
            thread.join(PATIENCE)
        for device in self.devices:
            device.close()
        assert self.faults == []
        assert status == (0 if self.said == ["ready"] else FAILED), self.said
