# SPDX-License-Identifier: BSD-2-Clause
import tempfile
from pathlib import Path

import pytest

from virtio.daemon import Daemon


@pytest.fixture
def folder():
    """Unlike pytest's own, its path is short enough for sockets."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture
def daemon(folder):
    daemon = Daemon(folder)
    yield daemon
    daemon.close()
