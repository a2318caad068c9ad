# SPDX-License-Identifier: BSD-2-Clause
"""Where things are kept, and how several processes share those places safely."""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / os.environ.get("BUILD", "build")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "bulkhead"
CROSS_COMPILE = os.environ.get("CROSS_COMPILE", "aarch64-linux-gnu-")


class SetupError(Exception):
    """Something that the user must put right; the message says what."""


def announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def capture(*command: str | Path, cwd: Path | None = None) -> str:
    """Runs a command quietly and returns its output, which only a failure shows."""
    words = [str(word) for word in command]
    # A calling make's job server and variables mean nothing to an unrelated build.
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")
    }
    try:
        result = subprocess.run(
            words,
            cwd=cwd,
            env=environment | {"LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        raise SetupError(f"{words[0]} is not installed; run `make setup`") from None
    if result.returncode:
        raise SetupError(f"`{shlex.join(words)}` failed:\n{result.stdout}{result.stderr}".strip())
    return result.stdout


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            announce(f"Waiting for the process that holds {path}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Returns a folder of the cache, which `fill` makes the first time.

    The folder gets its name only once it is complete, so an interruption leaves nothing broken.
    """
    folder = CACHE / name
    if folder.is_dir():
        return folder
    with locked(CACHE / "locks" / name):
        if not folder.is_dir():
            partial = CACHE / "partial" / name
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            fill(partial)
            partial.rename(folder)
    return folder
