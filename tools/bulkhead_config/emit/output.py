# SPDX-License-Identifier: BSD-2-Clause
"""Writes files all together or not at all, and never over an input or a file of the user's."""

import errno
import hashlib
import os
import re
import stat
import tempfile
from pathlib import Path

from bulkhead_config import descriptor as abi
from bulkhead_config.base.files import starts_with
from bulkhead_config.base.problems import RefusedError, listed

MANIFEST = "manifest.txt"
SYSTEM_FILE = "system.cell"
_CELLS_FILE = re.compile(r"[\w-]+\.(cell|image|initrd)")
_MOST_LINKS = 40


def _has_content(path: Path, content: bytes) -> bool:
    return starts_with(path, content) and path.stat().st_size == len(content)


def _same_file(one: Path, other: Path) -> bool:
    """Sees through hard and symbolic links, even if the file does not exist yet."""
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _earlier_files(folder: Path) -> list[str]:
    """The files that the last build wrote here. None if the manifest is not a build's."""
    manifest = folder / MANIFEST
    names = manifest.read_text("utf-8-sig", "replace").split() if manifest.is_file() else []
    # An empty or short manifest is ours too: a power cut during a build can leave one.
    is_ours = SYSTEM_FILE in names or "#begin" in names or _has_content(manifest, b"")
    return [MANIFEST, *names] if is_ours else []


def _is_left_over(folder: Path, name: str) -> bool:
    """Whether a file is still the last build's. One newer than the manifest is the user's."""
    path = folder / name
    if not _CELLS_FILE.fullmatch(name) or path.is_symlink() or not path.is_file():
        return False
    if path.suffix == ".cell":
        return starts_with(path, abi.MAGIC)
    return path.stat().st_mtime_ns <= (folder / MANIFEST).stat().st_mtime_ns


def _is_foreign(path: Path, earlier: list[str]) -> bool:
    """Whether a file exists that no build wrote."""
    if not os.path.lexists(path) or path.is_dir() or path.name in earlier:
        return False
    return not (path.suffix == ".cell" and starts_with(path, abi.MAGIC))


def _write_folder(folder: Path, files: dict[str, bytes], inputs: list[Path]) -> None:
    def is_input(name: str) -> bool:
        return any(_same_file(folder / name, each) for each in inputs)

    earlier = _earlier_files(folder)
    users = [n for n in [*files, MANIFEST] if is_input(n) or _is_foreign(folder / n, earlier)]
    if clashes := [n for n in users if n == MANIFEST or not _has_content(folder / n, files[n])]:
        whose = "an input of this build" if is_input(clashes[0]) else "no file of an earlier build"
        raise RefusedError(
            f"{folder / clashes[0]} is {whose}, and would be overwritten; nothing was changed, so "
            f"move {listed(clashes)} away or choose another folder"
        )
    # An image that is already in place stays the user's: no later build may remove it.
    own = {n: data for n, data in files.items() if n not in users or not _is_copy(n)}
    own[MANIFEST] = _manifest(list(own), files)
    stale = [n for n in earlier if n not in files and _is_left_over(folder, n) and not is_input(n)]
    with tempfile.TemporaryDirectory(prefix=".building-", dir=folder) as scratch:
        _replace(folder, Path(scratch), own, stale)


def _manifest(names: list[str], files: dict[str, bytes]) -> bytes:
    """The names, and in comments the hash of all that `up` reads. See load/manifest.h of the tool.

    A comment is one word, so that a reader that splits at white space finds no name within it.
    """
    hashes = [
        f"#sha256:{name}:{hashlib.sha256(content).hexdigest()}"
        for name, content in files.items()
        if _CELLS_FILE.fullmatch(name)
    ]
    return "".join(f"{line}\n" for line in ("#begin", *names, *hashes, "#end")).encode()


def _is_copy(name: str) -> bool:
    return name.endswith((".image", ".initrd"))


def write_folder(folder: Path, files: dict[str, bytes], inputs: list[Path]) -> None:
    """Writes a build's files, and removes those of cells that are gone."""
    try:
        _follow(folder)
        folder.mkdir(parents=True, exist_ok=True)
        _write_folder(folder, files, inputs)
    except OSError as error:
        raise RefusedError(
            f"cannot write to {folder}: {error.strerror} ({error.filename}); nothing was changed, "
            "so correct that or choose another folder"
        ) from error


def _follow(path: Path) -> Path:
    """Follows symbolic links, but refuses another user's link or pipe, which could be a trap."""
    for _ in range(_MOST_LINKS):
        try:
            status = path.lstat()
        except FileNotFoundError:
            return path
        is_link = stat.S_ISLNK(status.st_mode)
        if (is_link or stat.S_ISFIFO(status.st_mode)) and status.st_uid not in (0, os.geteuid()):
            what = "symbolic link" if is_link else "pipe"
            raise RefusedError(f"{path} is another user's {what}; choose another path")
        if not is_link:
            return path
        path = path.parent / path.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))


def write_files(files: list[tuple[Path, bytes]], inputs: list[Path]) -> None:
    """Writes the outputs that the command line names."""
    for index, (path, _) in enumerate(files):
        if _is_stream(path):
            continue
        if any(_same_file(path, each) for each in inputs):
            raise RefusedError(f"{path} is an input, and would be overwritten; choose another path")
        if any(_same_file(path, other) for other, _ in files[:index]):
            raise RefusedError(f"{path} is named for two outputs; give each its own file")
    for path, content in files:
        _write_file(path, content)


def _is_stream(path: Path) -> bool:
    """Whether it is something like a terminal or a pipe, which cannot be replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def _write_file(path: Path, content: bytes) -> None:
    try:
        target = _follow(path)
        if _is_stream(path):
            path.write_bytes(content)
            return
        with tempfile.TemporaryDirectory(prefix=".building-", dir=target.parent) as scratch:
            _replace(target.parent, Path(scratch), {target.name: content}, [])
    except OSError as error:
        raise RefusedError(f"cannot write {path}: {error.strerror}; choose another path") from error


def _replace(folder: Path, scratch: Path, files: dict[str, bytes], stale: list[str]) -> None:
    """Renames the new files into place and the stale ones away. A failure undoes every step."""
    for name, content in files.items():
        if (folder / name).is_dir():
            raise IsADirectoryError(0, "a folder is in the way", name)
        with (scratch / name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    moved: list[tuple[Path, Path]] = []
    try:
        for name in dict.fromkeys([*stale, *files]):
            steps = []
            if (folder / name).is_file():
                steps.append((folder / name, scratch / f"{name}.old"))
            if name in files:
                steps.append((scratch / name, folder / name))
            for source, target in steps:
                source.replace(target)
                moved.append((source, target))
    except BaseException:
        for source, target in reversed(moved):
            target.replace(source)
        raise
