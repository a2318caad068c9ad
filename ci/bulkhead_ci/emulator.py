# SPDX-License-Identifier: BSD-2-Clause
"""A running QEMU, which ends with its time limit or with the process that started it."""

import ctypes
import os
import re
import select
import signal
import socket
import subprocess
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .console import Console

PR_SET_PDEATHSIG = 1
PANIC_GRACE_SECONDS = 2
MONITOR_PATIENCE_SECONDS = 10
STDIN = 0
END_OF_INPUT = b"\nexit\n"


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


@contextmanager
def raw_terminal() -> Iterator[None]:
    if not os.isatty(STDIN):
        yield
        return
    saved = termios.tcgetattr(STDIN)
    tty.setraw(STDIN, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(STDIN, termios.TCSADRAIN, saved)


class Emulator:
    def __init__(self, command: list[str], interactive: bool) -> None:
        self._interactive = interactive
        self._monitor, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [
                    command[0],
                    *("-serial", "mon:stdio"),
                    *("-chardev", f"socket,id=inspect,fd={theirs.fileno()}", "-mon", "inspect"),
                    *command[1:],
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                pass_fds=[theirs.fileno()],
                preexec_fn=_end_with_parent,
            )

    def __enter__(self) -> "Emulator":
        return self

    def __exit__(self, *_: object) -> None:
        with self._process, self._monitor:
            self._process.kill()

    def run(self, console: Console, time_limit: float) -> int | None:
        """Returns QEMU's exit status, or None if it ran out of time or the kernel panicked."""
        assert self._process.stdin and self._process.stdout
        output, keyboard = self._process.stdout.fileno(), self._process.stdin.fileno()
        deadline = time.monotonic() + time_limit
        typing = self._interactive
        while (remaining := deadline - time.monotonic()) > 0:
            # What is typed before the shell starts would be lost.
            sources = [output, STDIN] if typing and console.started else [output]
            patience = min(remaining, PANIC_GRACE_SECONDS) if console.panicked else remaining
            ready, _, _ = select.select(sources, [], [], patience)
            if not ready:
                break
            if STDIN in ready:
                typed = os.read(STDIN, 256)
                typing = bool(typed)
                with suppress(BrokenPipeError):
                    os.write(keyboard, typed or END_OF_INPUT)
            if output in ready:
                if not (data := os.read(output, 65536)):
                    return self._process.wait()
                console.feed(data)
        return None

    def describe_cpus(self) -> str:
        """Says where each CPU is, which is the first thing to know about a hang."""
        reply = b""
        self._monitor.settimeout(MONITOR_PATIENCE_SECONDS)
        with suppress(OSError):
            self._monitor.sendall(b"stop\ninfo registers -a\nquit\n")
            while data := self._monitor.recv(65536):
                reply += data
        states = re.findall(
            r"CPU#(\d+)\s+PC=(\w+).*?X30=(\w+).*?PSTATE=(\w+) .*?(EL\d)",
            reply.decode(errors="replace"),
            re.DOTALL,
        )
        return "".join(
            f"\n  CPU {cpu}: {level}, pc 0x{pc}, lr 0x{link}, pstate 0x{state}"
            for cpu, pc, link, state, level in states
        )
