# SPDX-License-Identifier: BSD-2-Clause
from concurrent.futures import ThreadPoolExecutor

import pytest

from bulkhead_ci import workspace


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "CACHE", tmp_path)


def test_interrupted_download_leaves_nothing_broken():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        workspace.cached("thing", interrupted)
    folder = workspace.cached("thing", lambda folder: (folder / "whole").touch())
    assert [file.name for file in folder.iterdir()] == ["whole"]


def test_simultaneous_users_share_one_download():
    fills = []
    with ThreadPoolExecutor(8) as pool:
        folders = set(pool.map(lambda _: workspace.cached("thing", fills.append), range(8)))
    assert (len(folders), len(fills)) == (1, 1)
