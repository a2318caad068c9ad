# SPDX-License-Identifier: BSD-2-Clause
"""`make install`, and the files that it puts in place."""

import os
import platform
import re
import shlex
import shutil
import tomllib

import pytest
from elftools.elf.elffile import ELFFile

from bulkhead_ci import software
from harness import BUILD, SOURCE, built
from install.shell import attempt, copy_source, make, run

PREFIX = "opt/R&D"
FILES = """
    bin/bulkhead lib/bulkhead/bulkhead.bin lib/bulkhead/inmates/hello.elf
    lib/bulkhead/sdk/libinmate.a include/bulkhead/endpoint.h
    lib/systemd/system/bulkhead-health.service lib/systemd/system/bulkhead-recovery.service
    lib/systemd/system/bulkhead-files.target
    lib/systemd/system/bulkhead.service lib/udev/rules.d/60-bulkhead.rules
    share/man/man8/bulkhead.8 share/man/man1/bulkhead-config.1 share/doc/bulkhead/docs/install.md
    share/bash-completion/completions/bulkhead share/bash-completion/completions/bulkhead-config
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "the board's root"
    make("install", f"DESTDIR={folder}", f"PREFIX=/{PREFIX}")
    return folder


def modules_in(root, kernel):
    folder = root / "lib/modules" / software.kernel(kernel).release / "updates"
    return {file.name.split(".")[0] for file in folder.iterdir()}


def test_everything_is_in_its_place(root):
    assert {folder.name for folder in root.iterdir()} == {"etc", "lib", "opt"}
    assert [name for name in FILES.split() if not (root / PREFIX / name).is_file()] == []
    assert os.access(root / PREFIX / "bin/bulkhead", os.X_OK)
    assert modules_in(root, software.DEFAULT_KERNEL) == {"bulkhead", "bulkhead-link"}


def test_service_names_the_prefix_and_not_destdir(root):
    unit = (root / PREFIX / "lib/systemd/system/bulkhead.service").read_text()
    start = re.search("^ExecStart=(.*)", unit, re.MULTILINE)[1]
    assert shlex.split(start)[:3] == [f"/{PREFIX}/bin/bulkhead", "up", "/etc/bulkhead"]
    assert "@" not in unit


def test_linux_program_builds_with_the_installed_headers(root, tmp_path):
    (tmp_path / "moved").symlink_to(root / PREFIX)
    command = (
        "aarch64-linux-gnu-gcc -fsyntax-only -Iinmates/examples tools/examples/control-panel.c"
    )
    flags = run(
        "pkg-config", "--cflags", "bulkhead", PKG_CONFIG_PATH=tmp_path / "moved/share/pkgconfig"
    )
    assert run(*command.split(), *shlex.split(flags)) == ""


@pytest.mark.skipif(platform.machine() == "aarch64", reason="it would install")
def test_host_that_is_no_board_is_left_alone(tmp_path):
    result = attempt("make", "install-tool", f"PREFIX={tmp_path}")
    assert result.returncode != 0
    assert "Set DESTDIR" in result.stdout
    assert list(tmp_path.iterdir()) == []


def test_board_installs_for_the_kernel_that_runs(tmp_path):
    uname = tmp_path / "uname"
    uname.write_text('#!/bin/sh\n[ "$1" = -m ] && echo aarch64 || echo 6.6.0-vendor\n')
    uname.chmod(0o755)
    result = attempt("make", "-n", "install", PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert "KDIR=/lib/modules/6.6.0-vendor/build has no Makefile" in result.stdout


def test_man_pages_say_what_the_programs_do(tmp_path):
    run(
        BUILD / "venv/bin/python",
        "packaging/man/generate.py",
        built("tests/tool/bulkhead"),
        tmp_path,
    )
    for name in "bulkhead.8", "bulkhead-config.1":
        kept = (SOURCE / "packaging/man" / name).read_text()
        assert kept == (tmp_path / name).read_text(), "run `make man`"
    page = (tmp_path / "bulkhead.8").read_text()
    usage = run(built("tests/tool/bulkhead"), "--help")
    assert page.count(r"\fBbulkhead ") == len(re.findall(r"^  bulkhead [a-z]", usage, re.MULTILINE))


COMPLETIONS = {
    "bulkhead di": {"disable"},
    "bulkhead ce": {"cell"},
    "bulkhead cell sta": {"start", "stats"},
    "bulkhead cell start ": {"motor", "root"},
    "bulkhead cell list m": {"motor"},
    "bulkhead cell wait motor --t": {"--timeout"},
    "bulkhead cell run ": set(),  # bash then offers files
    "bulkhead config b": {"build"},
    "bulkhead-config ch": {"check"},
    "bulkhead-config build system.toml --o": {"--output"},
}


@pytest.mark.parametrize("line", COMPLETIONS)
def test_completion(tmp_path, line):
    for cell in "motor", "root":
        (tmp_path / "cells" / cell).mkdir(parents=True)
    words = line.split(" ")
    script = f"""
        . packaging/completion/bulkhead
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        read -r _ _ function _ < <(complete -p {words[0]})
        $function
        echo "${{COMPREPLY[*]}}"
    """
    path = f"{built('tests/tool/bulkhead').parent}:{BUILD}/venv/bin:{os.environ['PATH']}"
    offered = run("bash", "-c", script, PATH=path, BULKHEAD_SYSFS=tmp_path)
    assert set(offered.split()) == COMPLETIONS[line]


def test_every_part_names_one_release():
    top, tools = (
        tomllib.loads((SOURCE / folder / "pyproject.toml").read_text()) for folder in (".", "tools")
    )
    assert top["project"] == tools["project"]
    header = (SOURCE / "include/bulkhead/ioctl.h").read_text()
    assert f'#define BULKHEAD_RELEASE "{top["project"]["version"]}"' in header


def test_build_names_the_package_of_each_library_that_the_toolchain_lacks(tmp_path):
    options = f"BUILD={tmp_path}", "FETCH_LIBRARIES=no", "CPPFLAGS=-nostdinc"
    result = attempt("make", "-s", f"{tmp_path}/tools/objects/main.o", *options)
    assert result.returncode != 0
    assert "they are: libfdt-dev liblzma-dev libmd-dev zlib1g-dev libzstd-dev." in result.stdout


def snapshot(folder):
    return {file: file.lstat().st_mtime_ns for file in folder.rglob("*")}


@pytest.mark.slow
def test_builds_as_yocto_does(tmp_path):
    """Offline, beside the source, and with a compiler whose name carries tuning and hardening."""
    source = copy_source(tmp_path / "source")
    before = snapshot(source)
    make("tool-libraries", "FETCH_LIBRARIES=yes")
    sysroot = shutil.copytree(BUILD / "tools/libraries", tmp_path / "sysroot")
    tuning = "-mcpu=cortex-a72+crypto -mbranch-protection=standard -fstack-protector-strong"
    run(
        "make",
        "-j2",
        "install",
        f"BUILD={tmp_path}/build",
        f"DESTDIR={tmp_path}/root",
        f"KERNEL_SRC={software.kernel('6.1').headers}",
        "STATIC=no",
        "PYTHON=absent-python",
        cwd=source,
        CC=f"aarch64-linux-gnu-gcc {tuning} -O2 -D_FORTIFY_SOURCE=2 -Wformat-security",
        CPPFLAGS=f"-I{sysroot}/include",
        CFLAGS=f"-O2 -g -ffile-prefix-map={source}=/usr/src/debug",
        LDFLAGS=f"-L{sysroot} -Wl,-z,now,-rpath,/from/ldflags",
        XDG_CACHE_HOME=tmp_path / "cache",
    )
    assert snapshot(source) == before
    assert not (tmp_path / "cache").exists(), "something was downloaded"
    assert modules_in(tmp_path / "root", "6.1") == {"bulkhead", "bulkhead-link"}

    installed = tmp_path / "root/usr/local"
    with (installed / "bin/bulkhead").open("rb") as file:
        tool = ELFFile(file)
        assert b"/from/ldflags" in tool.get_section_by_name(".dynstr").data()
        assert tool.get_section_by_name(".dynsym").get_symbol_by_name("__stack_chk_fail")
    assert bytes(source) not in (installed / "bin/bulkhead").read_bytes()
    image = (installed / "lib/bulkhead/bulkhead.bin").read_bytes()
    assert image == built("hypervisor/bulkhead.bin").read_bytes(), "the flags reached EL2"
