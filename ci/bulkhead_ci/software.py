# SPDX-License-Identifier: BSD-2-Clause
"""QEMU, kernels and other programs from Debian: each is fetched when first asked for."""

import functools
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import archive, host_programs
from .workspace import SetupError, cached, capture

NEWEST = "newest"
OLDEST_QEMU = 10
QEMU_SUITES = {str(OLDEST_QEMU): archive.NEW_RELEASE, NEWEST: archive.BACKPORTS}
KERNEL_FLAVOURS = {
    "6.1": "arm64",
    "6.12": "6.12-arm64",
    "6.12-rt": "6.12-rt-arm64",
    "6.12-16k": "6.12-arm64-16k",
    NEWEST: "arm64",
}
DEFAULT_KERNEL = "6.12"
# Each program, and its package.
LINTERS = {"clang-format": "clang-format-14", "clang-tidy": "clang-tidy-14", "cppcheck": "cppcheck"}


def debians_qemu(name: str) -> Path:
    """Returns qemu-system-aarch64 from one of QEMU_SUITES."""
    packages = [f"qemu-system-{part}/{QEMU_SUITES[name]}" for part in ("arm", "common", "data")]
    folder = host_programs.runnable(
        f"qemu-{name}", functools.partial(host_programs.unpack, packages)
    )
    return folder / "usr/bin/qemu-system-aarch64"


@functools.cache
def qemu() -> Path:
    """Returns qemu-system-aarch64: the host's if that is recent enough, or else Debian's."""
    if installed := shutil.which("qemu-system-aarch64"):
        version = re.search(r"version (\d+)", capture(installed, "--version"))
        if version and int(version[1]) >= OLDEST_QEMU:
            return Path(installed)
    return debians_qemu(str(OLDEST_QEMU))


def linters() -> Path:
    """Returns a folder with Debian 12's LINTERS, whose verdicts change from version to version."""

    def fill(folder: Path) -> None:
        host_programs.unpack(list(LINTERS.values()), folder, archive.RELEASE)
        programs = folder / "usr/bin"
        for name, package in LINTERS.items():
            if name != package:
                (programs / name).symlink_to(package)
        # Where cppcheck is not installed, it looks for its data beside itself.
        (data,) = folder.glob("usr/lib/*/cppcheck/cfg")
        (programs / "cfg").symlink_to(".." / data.relative_to(folder / "usr"))

    return host_programs.runnable("linters", fill) / "usr/bin"


def herd() -> Path:
    """Returns herd7, which has Arm's memory model in ../share/herdtools7/herd."""

    def fill(folder: Path) -> None:
        host_programs.unpack(["herdtools7"], folder, archive.NEXT_RELEASE)
        for program in (folder / "usr/bin").iterdir():
            if program.name != "herd7":
                program.unlink()

    return host_programs.runnable("herd", fill) / "usr/bin/herd7"


def cbmc() -> Path:
    """Returns a folder with CBMC's programs, and the SAT solver CaDiCaL."""

    def fill(folder: Path) -> None:
        host_programs.unpack(["cbmc", "minisat", "cadical"], folder)
        # Debian has MiniSat's library outside the folder that all the others are in.
        (libraries,) = folder.glob("usr/lib/*-linux-gnu")
        for library in folder.glob("usr/lib/libminisat.so.*"):
            library.rename(libraries / library.name)
        for program in (folder / "usr/bin").iterdir():
            if program.name not in ("cbmc", "goto-cc", "goto-instrument", "cadical"):
                program.unlink()

    return host_programs.runnable("cbmc", fill) / "usr/bin"


def vhost_user_back_ends() -> Path:
    """Returns a folder with bin/qemu-storage-daemon and libexec/virtiofsd, for the host."""
    fill = functools.partial(host_programs.unpack, ["virtiofsd", "qemu-utils"])
    return host_programs.runnable("vhost-user", fill) / "usr"


def arm64_package(name: str) -> Path:
    """Returns a folder with the files of an arm64 package, without its dependencies."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", name):
        raise SetupError(f"'{name}' is not the name of a Debian package")
    return cached(f"arm64-{name}", lambda folder: archive.unpack([archive.for_arm64(name)], folder))


def arm64_program(name: str) -> Path:
    """Like arm64_package, but with the shared libraries that the package needs."""

    def fill(folder: Path) -> None:
        packages = [name]
        for package in packages:
            needs = archive.dependencies(archive.for_arm64(package))
            packages += [n for n in needs if re.match(r"z?lib", n) and n not in packages]
        archive.unpack(map(archive.for_arm64, packages), folder)
        for unused in ("share/doc", "share/man", "share/locale", "lib/aarch64-linux-gnu/gconv"):
            shutil.rmtree(folder / "usr" / unused, ignore_errors=True)

    return cached(f"program-{name}", fill)


@dataclass(frozen=True)
class Kernel:
    folder: Path
    release: str

    @property
    def image(self) -> Path:
        beside_modules = self.folder / "usr/lib/modules" / self.release / "vmlinuz"
        return next(self.folder.glob("boot/vmlinuz-*"), beside_modules)

    @property
    def headers(self) -> Path:
        return self.folder / "usr/src" / f"linux-headers-{self.release}"

    @property
    def tools(self) -> Path:
        """The folder of its own compiler, which only the newest kernel has."""
        return self.folder / "usr/bin"

    @property
    def modules(self) -> Path:
        return next(self.folder.glob(f"**/lib/modules/{self.release}/kernel"))

    @property
    def device_trees(self) -> Path:
        return self.folder / "usr/lib" / f"linux-image-{self.release}"


def _relocate_headers(folder: Path) -> None:
    """Debian's makefile includes the common one from /usr/src: make it look beside itself."""
    for makefile in folder.glob("usr/src/linux-headers-*-arm64*/Makefile"):
        beside = "$(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)/"
        makefile.write_text(makefile.read_text().replace("/usr/src/", beside))


def _unpack_kernel(flavour: str, folder: Path) -> None:
    headers = archive.dependencies(f"linux-headers-{flavour}:arm64")[0]
    needs = archive.dependencies(f"{headers}:arm64")
    archive.unpack(
        [
            f"{headers.replace('headers', 'image')}:arm64",
            f"{headers}:arm64",
            *(need for need in needs if need.startswith(("linux-headers", "linux-kbuild"))),
        ],
        folder,
    )
    _relocate_headers(folder)


def _unpack_newest_kernel(flavour: str, folder: Path) -> None:
    """Its modules need the compiler that it was built with, and its tools that C library."""

    def needs(package: str, prefix: str) -> str:
        names = archive.dependencies(f"{package}:arm64/{archive.BACKPORTS}", archive.NEW_RELEASE)
        return next(name for name in names if name.startswith(prefix))

    headers = needs(f"linux-headers-{flavour}", "linux-headers")
    parts = ("headers", "base", "binary", "modules")
    own = [f"{headers.replace('headers', part)}:arm64" for part in parts]
    archive.unpack([*own, needs(headers, "linux-headers")], folder, archive.NEW_RELEASE)
    _relocate_headers(folder)

    gcc = needs(headers, "gcc-").removesuffix("-for-host")
    compiler = [
        f"{name}-aarch64-linux-gnu" for name in (gcc, gcc.replace("gcc", "cpp"), "binutils")
    ]
    host_programs.unpack([*compiler, "pahole", needs(headers, "linux-kbuild")], folder)
    (folder / "usr/bin/aarch64-linux-gnu-gcc").symlink_to(f"aarch64-linux-gnu-{gcc}")


def kernel(name: str) -> Kernel:
    """Returns one of Debian's kernels, with its headers and the host's tools to build modules."""
    if name == NEWEST:
        fill = functools.partial(_unpack_newest_kernel, KERNEL_FLAVOURS[name])
        folder = host_programs.runnable(f"linux-{name}", fill)
    else:
        fill = functools.partial(_unpack_kernel, KERNEL_FLAVOURS[name])
        folder = cached(f"linux-{name}-on-{archive.host_architecture()}", fill)
    (headers,) = folder.glob("usr/src/linux-headers-*-arm64*")
    return Kernel(folder, headers.name.removeprefix("linux-headers-"))
