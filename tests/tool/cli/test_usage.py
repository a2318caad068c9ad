# SPDX-License-Identifier: BSD-2-Clause
"""The tool's command line, in a host build under ASan and UBSan. None of this reaches a driver."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from harness import SOURCE, built
from tool.cells import cell

SANITIZED = {**os.environ, "ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


def bulkhead(line, **how):
    command = [built("tests/tool/bulkhead"), *shlex.split(line)]
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **how}
    return subprocess.run(command, env=SANITIZED, text=True, check=False, **how)


def commands():
    return re.findall(
        r"^  bulkhead ((?:cell |link )?[a-z]+)", bulkhead("--help").stdout, re.MULTILINE
    )


@pytest.mark.parametrize("line", ["--help", "-h", "help", "cell --help"])
def test_help_goes_to_standard_output(line):
    result = bulkhead(line)
    assert (result.returncode, result.stderr) == (0, "")
    assert "bulkhead cell run NAME.cell [IMAGE] [-c CMDLINE]" in result.stdout


def test_every_command_and_option_has_help_and_is_in_the_manual():
    manual = (SOURCE / "docs/commands.md").read_text()
    assert len(commands()) >= 15
    for command in commands():
        result = bulkhead(f"{command} --help")
        assert result.returncode == 0
        assert result.stdout.startswith(f"usage: bulkhead {command}")
        assert f"`bulkhead {command}" in manual
        for option in re.findall(r"--[a-z]+", result.stdout):
            assert option in manual


def test_version_names_the_release():
    assert re.match(r"bulkhead \d+\.\d+\.\d+\n", bulkhead("--version").stdout)


WRONG_USAGE = {
    "": "Commands:",
    "cell": "Commands:",
    "enabel": 'no command "enabel"',
    "cell strat a": 'no command "cell strat"',
    "start a": 'no command "start"; did you mean `bulkhead cell start`?',
    "cell selftest": "did you mean `bulkhead selftest`?",
    "cell run a -cmdline quiet": "unknown option -cmdline; write --cmdline",
    "selftest -duration=5": "write --duration=5",
    "enable": "system.cell is missing",
    "enable a b": 'unexpected argument "b"',
    "disable now": 'unexpected argument "now"',
    "cell start": "NAME is missing",
    "cell start a --json": "unknown option --json",
    "cell list -x": "unknown option -x",
    "cell load a": "IMAGE is missing",
    "cell load a -a 0 image": "must come after",
    "cell load a image -a": "-a needs a value",
    "cell load a image -a 1 -a 2": "image has two addresses",
    "cell load a image -a 4z": '"4z" is not an address',
    "cell load a image -s text": "needs -a ADDRESS",
    "cell load a" + " image" * 33: "at most 32",
    "cell linux a -i initrd": "KERNEL is missing",
    "cell linux a Image initrd": 'unexpected argument "initrd"',
    "cell linux a Image -i one -i two": "only one initrd",
    "cell wait a --timeout": "--timeout needs a value",
    "cell wait a --timeout=soon": '"soon" is not a time',
    "up": "DIR is missing",
    "up folder --json": "--json needs --check",
    "status --json --prometheus": "and not both",
    "status --until later": "--until takes ok or problem",
    "status --timeout 5": "--timeout needs --until",
    "cell dump a --failure 3": "--failure takes first or last",
    "down folder": 'unexpected argument "folder"',
    "cell bandwidth a fast": "neither a rate such as 200MB/s nor a number",
    "cell bandwidth a 1 2": 'unexpected argument "2"',
    "cell bandwidth a --period 0": "not a time above zero",
    "cell stats --count 0": "not a number above zero",
    "cell dump a -o": "-o needs a value",
    "selftest --cpu last": "not a CPU's number",
    "selftest --duration forever": '"forever" is not a time',
}


@pytest.mark.parametrize("line", WRONG_USAGE, ids=lambda line: line[:40])
def test_wrong_usage_exits_with_2_and_says_why(line):
    result = bulkhead(line)
    assert (result.returncode, result.stdout) == (2, "")
    assert WRONG_USAGE[line] in result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cell run motor.cell", "no default image"),
        ("cell run -c quiet motor.cell -- -odd", "-odd: cannot read it"),
        ("cell run /dev/zero image", "not a Bulkhead descriptor"),
        ("cell run /dev/null image", "cut short, at 0 of"),
        ("enable motor.cell", "this is a cell descriptor"),
        ("cell start motor.cell", "takes a cell's name, not its descriptor"),
        ("up motor.cell", "there is no such folder"),
        ("up .", "./system.cell: cannot read it"),
        ("selftest motor.cell", "this is a cell descriptor"),
        ("cell destroy ../x", "there is no such cell"),
    ],
)
def test_bad_files_and_names_are_refused_before_the_driver_is_asked(tmp_path, line, cause):
    (tmp_path / "motor.cell").write_bytes(cell().encode())
    result = bulkhead(line, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


def test_check_that_fails_at_once_still_prints_one_line_of_json(tmp_path):
    result = bulkhead("up --check --json 'a \"folder'", cwd=tmp_path)
    (line,) = result.stdout.splitlines()
    report = json.loads(line)
    (check,) = report.pop("checks")
    assert (result.returncode, check["name"], check["result"]) == (1, "files", "fail")
    assert check["text"].startswith('a "folder: there is no such folder')
    assert report == {
        "ok": False,
        "reboot": False,
        "new_boot_arguments": False,
        "boot_arguments": None,
        "down": False,
        "plan": None,
        "stops": [],
    }


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        result = bulkhead("--help", stdout=full)
    assert result.returncode == 1
    assert "cannot write the output" in result.stderr


def test_config_runs_its_neighbour_or_else_the_one_on_the_path(tmp_path):
    def install(folder):
        program = tmp_path / folder / "bulkhead-config"
        program.write_text(f'#!/bin/sh\necho {folder} "$#" "$@"; exit 7\n')
        program.chmod(0o755)

    def run():
        command = [tmp_path / "tool/bulkhead", "config", "build", "a b", "--help", "-o"]
        environment = {**SANITIZED, "PATH": str(tmp_path / "path")}
        result = subprocess.run(
            command, env=environment, capture_output=True, text=True, check=False
        )
        return result.returncode, result.stdout + result.stderr

    for folder in ("tool", "path"):
        (tmp_path / folder).mkdir()
    shutil.copy(built("tests/tool/bulkhead"), tmp_path / "tool")
    status, said = run()
    assert status == 1 and "neither beside this tool nor on PATH" in said
    install("path")
    assert run() == (7, "path 4 build a b --help -o\n")
    install("tool")
    assert run() == (7, "tool 4 build a b --help -o\n")
