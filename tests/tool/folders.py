# SPDX-License-Identifier: BSD-2-Clause
"""Builds the folders that the tests of updates move between, by hand or at random."""

import copy
import hashlib
import random
from dataclasses import dataclass
from pathlib import Path

from bulkhead_config import descriptor as abi
from config.support import run

CPUS = (1, 2, 3)
CELL_NAMES = "abcd"
LINK_NAMES = "xyz"


@dataclass(frozen=True)
class Folder:
    path: Path
    system: abi.Descriptor
    cells: dict[str, abi.Descriptor]
    images: dict[str, str]  # the hash of each cell's, if it has one

    @classmethod
    def read(cls, path):
        cells = {f.stem: abi.Descriptor.decode(f.read_bytes()) for f in sorted(path.glob("*.cell"))}
        images = {f.stem: hashlib.sha256(f.read_bytes()).hexdigest() for f in path.glob("*.image")}
        return cls(path, cells.pop("system"), cells, images)


def records(descriptor, kind):
    return [record for record in descriptor.records if isinstance(record, kind)]


def build(path, text, board, keep=None):
    """Images are looked for beside the folder. `keep` is a Folder whose placement stays."""
    source = path.with_suffix(".toml")
    source.write_text(text)
    options = ["--keep", keep.path] if keep else []
    result = run("build", source, "--board", board, "-o", path, *options)
    assert result.status == 0, text + result.stderr
    return Folder.read(path)


def _mutate(cells, links, generator):
    name, link = generator.choice(CELL_NAMES), generator.choice(LINK_NAMES)
    free = [[cpu] for cpu in CPUS if all(cell["cpus"] != [cpu] for cell in cells.values())]
    what = generator.choice(["image", "image", "link", "link", "shape", "cpu", "cell"])
    if name not in cells and free:
        cells[name] = {"cpus": generator.choice(free), "memory": "1MiB", "image": "edition-0"}
    elif what == "link" and link in links and generator.random() < 0.5:
        del links[link]
    elif what == "link" and cells:
        peers = generator.sample(["root", *cells], 2)
        links[link] = {"peers": peers, "size": generator.choice(["16KiB", "32KiB"])}
    elif name not in cells or what == "cell":
        cells.pop(generator.choice(list(cells)))
    elif what == "cpu" and free:
        cells[name]["cpus"] = generator.choice(free)
    elif what == "shape":
        key, value = generator.choice([("critical", True), ("memory", "2MiB"), ("image", None)])
        cells[name][key] = value
    else:
        cells[name]["image"] = f"edition-{generator.randrange(3)}"
    for each in [n for n in links if not {"root", *cells} >= set(links[n]["peers"])]:
        del links[each]


def _tables(kind, tables):
    return "".join(
        f"[{kind}.{name}]\n"
        + "".join(f"{k} = {v!r}\n".replace("True", "true") for k, v in table.items() if v)
        for name, table in tables.items()
    )


def random_family(place, count, seed, board, head, cell_extras=None):
    """Systems that descend from one another by a few changes, so that any two may share cells.

    They need the images edition-0 to edition-2 in `place`. `head` starts each system file.
    """
    generator, family = random.Random(seed), []
    while len(family) < count:
        parent, cells, links = generator.choice(family[-4:]) if family else (None, {}, {})
        cells, links = copy.deepcopy((cells, links))
        for _ in range(generator.randint(1, 3) if parent else 5):
            _mutate(cells, links, generator)
        whole = {name: cell | (cell_extras or {}) for name, cell in cells.items()}
        text = head + _tables("cells", whole) + _tables("links", links)
        # Now and then a system is placed afresh, so that cells and links trade their memory.
        keep = parent if generator.random() < 0.85 else None
        family.append((build(place / str(len(family)), text, board, keep), cells, links))
    return [folder for folder, _, _ in family]
