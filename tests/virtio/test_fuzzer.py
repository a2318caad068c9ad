# SPDX-License-Identifier: BSD-2-Clause
"""A short, seeded run of the daemon's fuzzer."""

import re

from harness import built
from host.fuzzing import fuzz

RUNS = 1000


def test_daemon_survives_fuzzing(tmp_path):
    built("tests/virtio/fuzz")
    result = fuzz("daemon", tmp_path / "corpus", "-seed=1", f"-runs={RUNS}")
    assert result.returncode == 0, result.stderr[-6000:]
    assert int(re.search(r"Done (\d+) runs", result.stderr)[1]) >= RUNS
