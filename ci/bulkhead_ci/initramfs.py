# SPDX-License-Identifier: BSD-2-Clause
"""The root cell's file system: BusyBox, a few of the kernel's modules, and the user's files."""

import copy
import lzma
import re
import stat
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from . import software
from .workspace import SOURCE, SetupError

GUEST = SOURCE / "ci/guest"
WORK = "work"
USUAL_MODULES = ("virtio_pci", "virtio_blk", "virtio_mmio")


class Initramfs:
    """A cpio archive in the "newc" format. A later file replaces an earlier one of its name."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, bytes]] = {}
        for folder in ("dev", "proc", "sys", "tmp", "mnt", "sbin", "usr/bin", "usr/sbin", WORK):
            self._add(folder, stat.S_IFDIR | 0o755, b"")
        self.copy(GUEST / "mounts", "etc/mounts")
        self._set_init("init")
        busybox = next(software.arm64_package("busybox-static").glob("**/bin/busybox"))
        self.copy(busybox, "bin/busybox")

    def _set_init(self, script: str) -> None:
        self.write("init", (GUEST / script).read_bytes(), executable=True)

    def with_init(self, script: str) -> "Initramfs":
        other = copy.deepcopy(self)
        other._set_init(script)
        return other

    def _add(self, name: str, mode: int, content: bytes) -> None:
        for parent in reversed(PurePosixPath(name).parents[:-1]):
            self._entries.setdefault(str(parent), (stat.S_IFDIR | 0o755, b""))
        self._entries[name] = (mode, content)

    def write(self, name: str, content: bytes, executable: bool = False) -> None:
        self._add(name, stat.S_IFREG | (0o755 if executable else 0o644), content)

    def copy(self, source: Path, name: str) -> None:
        """Adds a file, or a folder with all that it holds."""
        if not source.is_dir():
            self.write(name, source.read_bytes(), bool(source.stat().st_mode & stat.S_IXUSR))
            return
        if name:
            self._add(name, stat.S_IFDIR | 0o755, b"")
        for child in sorted(source.iterdir()):
            child_name = str(PurePosixPath(name, child.name))
            # A library and the link beside it would otherwise take twice the room.
            to_sibling = child.is_symlink() and "/" not in str(child.readlink())
            if to_sibling or (child.is_symlink() and (child.is_dir() or not child.exists())):
                self._add(child_name, stat.S_IFLNK | 0o777, bytes(child.readlink()))
            else:
                self.copy(child, child_name)

    def add_modules(self, kernel: software.Kernel, names: Iterable[str]) -> None:
        """Makes these modules, and those they need, available to modprobe."""
        files = {_module_name(path.name): path for path in kernel.modules.glob("**/*.ko*")}
        built_in = (kernel.modules.parent / "modules.builtin").read_text()
        built_in_names = {_module_name(Path(line).name) for line in built_in.splitlines()}
        folder = f"lib/modules/{kernel.release}"
        needs: dict[str, list[str]] = {}

        def add(name: str) -> list[str]:
            if name not in files:
                raise SetupError(f"Linux {kernel.release} has no module named {name}")
            if name not in needs:
                module = files[name].read_bytes()
                module = lzma.decompress(module) if files[name].suffix == ".xz" else module
                self.write(f"{folder}/{name}.ko", module)
                depends = re.search(rb"\0depends=([\w,-]+)\0", module)
                direct = map(_module_name, depends[1].decode().split(",") if depends else [])
                needs[name] = [each for need in direct for each in (need, *add(need))]
            return needs[name]

        for name in set(map(_module_name, names)) - built_in_names:
            add(name)
        listing = "".join(
            f"{name}.ko:{''.join(f' {need}.ko' for need in needs[name])}\n" for name in needs
        )
        self.write(f"{folder}/modules.dep", listing.encode())
        self.write(f"{folder}/modules.builtin", built_in.encode())

    def unpack(self, folder: Path) -> None:
        """Writes the files into a folder, from which a disk can be made."""
        for name, (mode, content) in self._entries.items():
            path = folder / name
            if stat.S_ISDIR(mode):
                path.mkdir(parents=True, exist_ok=True)
            elif stat.S_ISLNK(mode):
                path.symlink_to(content.decode())
            else:
                path.write_bytes(content)
                path.chmod(stat.S_IMODE(mode))

    def save(self, path: Path) -> None:
        entries = [*self._entries.items(), ("TRAILER!!!", (0, b""))]
        with path.open("wb") as file:
            for inode, (name, (mode, content)) in enumerate(entries, 1):
                label = name.encode(errors="surrogateescape") + b"\0"
                fields = (inode, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(label), 0)
                header = b"070701" + b"".join(b"%08x" % field for field in fields)
                for part in (header + label, content):
                    file.write(part + bytes(-len(part) % 4))


def _module_name(file_name: str) -> str:
    return file_name.split(".")[0].replace("-", "_")
