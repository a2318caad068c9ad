# SPDX-License-Identifier: BSD-2-Clause
"""The message channel, on the host under ASan and UBSan. The cases are in channel.c."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import built

CASES = re.findall(r"^\tCASE\((\w+)\)", Path(__file__).with_name("channel.c").read_text(), re.M)


@pytest.mark.parametrize("case", CASES)
def test_channel(case):
    command = [built("tests/link/channel"), case]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr
