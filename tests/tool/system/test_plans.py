# SPDX-License-Identifier: BSD-2-Clause
"""The planner of `up`, against a model of the driver that refuses what the real one would."""

import itertools
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pytest

from bulkhead_config import descriptor as abi
from config.support import toy
from harness import built
from tool.folders import build, random_family, records

HEAD = '[reservation]\nsize = "32MiB"\n[hypervisor]\nmemory = "2MiB"\n'


@dataclass(frozen=True)
class Cell:
    descriptor: int  # the number of the folder that it is from
    image: int = -1  # likewise
    traits: str = "m"  # as planner.c takes them


class Model:
    """A running system. It never changes: each step returns another."""

    def __init__(self, folders, system, cells):
        self.folders, self.system, self.cells = folders, system, cells

    @classmethod
    def running(cls, folders, number, **traits):
        folder = folders[number]
        cells = {
            name: Cell(number, number, traits.get(name, "mr"))
            if name in folder.images
            else Cell(number)
            for name in folder.cells
        }
        return cls(folders, number, cells)

    def question(self, wanted):
        cells = (f"{n} {c.descriptor} {c.image} {c.traits}" for n, c in self.cells.items())
        return f"{wanted} {self.system} {' '.join(cells)}\n"

    def descriptor(self, name):
        return self.folders[self.cells[name].descriptor].cells[name]

    def view_of(self, name):
        if name not in self.cells:
            return None
        cell = self.cells[name]
        image = self.folders[cell.image].images[name] if cell.image >= 0 else None
        return self.descriptor(name), image, cell.traits

    def view(self):
        return self.folders[self.system].system, {name: self.view_of(name) for name in self.cells}

    def links_of(self, name):
        """The system's records of the links that a cell is a peer of."""
        own = {link.name: link.physical for link in records(self.descriptor(name), abi.Link)}
        links = records(self.folders[self.system].system, abi.Link)
        found = [link for link in links if own.get(link.name) == link.physical]
        assert len(found) == len(own), f"{name} has a link that the system lacks"
        return found

    def check_apart(self):
        links = records(self.folders[self.system].system, abi.Link)
        spans, cpus = [(link.physical, link.physical + 4096) for link in links], []
        for descriptor in map(self.descriptor, self.cells):
            memory = records(descriptor, (abi.Region, abi.Donation))
            spans += [(each.physical, each.physical + each.size) for each in memory]
            cpus += [cpu.index for cpu in records(descriptor, abi.Cpu)]
        assert len(set(cpus)) == len(cpus)
        assert all(a[1] <= b[0] for a, b in itertools.pairwise(sorted(spans)))

    def after(self, step, wanted):
        verb, name = step.split(":")
        after = Model(self.folders, self.system, dict(self.cells))
        cell = self.cells.get(name)
        if verb == "update":
            after.system = wanted
            assert all(self.links_of(each) == after.links_of(each) for each in self.cells)
        elif verb == "create":
            assert not cell
            has_image = name in self.folders[wanted].images
            after.cells[name] = Cell(wanted, wanted, "mr") if has_image else Cell(wanted)
            after.links_of(name)
        elif verb == "stop":
            after.cells[name] = replace(cell, traits=cell.traits.replace("r", "u"))
        else:
            assert "r" not in cell.traits
            if verb == "destroy":
                del after.cells[name]
            elif verb == "load":
                after.cells[name] = replace(cell, image=wanted, traits="mu")
            else:
                after.cells[name] = replace(cell, traits="mr")
        if verb in ("update", "create"):
            after.check_apart()
        return after


@contextmanager
def planner_for(folders):
    command = [built("tests/tool/planner"), *(folder.path for folder in folders)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:

        def plan(model, wanted):
            it.stdin.write(model.question(wanted))
            it.stdin.flush()
            return it.stdout.readline().strip()

        yield plan
    assert it.returncode == 0


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    place = tmp_path_factory.mktemp("plans")
    for number in range(3):
        (place / f"edition-{number}").write_bytes(bytes([number]) * 1024)
    return place


@pytest.fixture(scope="module")
def family(place):
    folders = random_family(place, 20, 1, toy(), HEAD)
    with planner_for(folders) as plan:
        yield folders, plan


def finish(model, wanted, plan):
    for step in plan(model, wanted).split():
        model = model.after(step, wanted)
    return model


def test_plan_that_is_cut_short_anywhere_is_finished_or_reversed_by_the_next(family):
    folders, plan = family
    verbs = Counter()
    for old, new in itertools.permutations(range(len(folders)), 2):
        model = Model.running(folders, old)
        goals = {each: Model.running(folders, each).view() for each in (old, new)}
        for step in plan(model, new).split():
            model = model.after(step, new)
            verbs[step.split(":")[0]] += 1
            for wanted, view in goals.items():
                assert finish(model, wanted, plan).view() == view, (old, new, step, wanted)
        assert model.view() == goals[new] and plan(model, new) == ""
    assert len(verbs) == 6 and min(verbs.values()) > 20, verbs


def test_cell_that_two_systems_share_is_never_touched(family):
    folders, plan = family
    shared = 0
    for old, new in itertools.product(range(len(folders)), repeat=2):
        before, after = Model.running(folders, old), Model.running(folders, new)
        touched = {step.split(":")[1] for step in plan(before, new).split()}
        for name in before.cells:
            if before.view_of(name) == after.view_of(name) and (
                before.links_of(name) == after.links_of(name)
            ):
                shared += old != new
                assert name not in touched, (old, new)
    assert shared > 50


def cell(name, cpu, edition=0, more=""):
    image = f'image = "edition-{edition}"'
    return f'[cells.{name}]\ncpus = [{cpu}]\nmemory = "1MiB"\n{image}\n{more}\n'


A, B, C = cell("a", 1), cell("b", 2, more="critical = true"), cell("c", 3)
LINK = '[links.x]\npeers = ["root", "c"]\nsize = "16KiB"\n'
SYSTEMS = {
    "three": A + B + C + LINK,
    "new images": (A + B + C).replace("edition-0", "edition-1") + LINK,
    "without a": B + C + LINK,
    "without c": A + B,
    "d for a": cell("d", 1) + B + C + LINK,
    "d for linux": cell("d", 0) + B + C + LINK,
    "larger a": A.replace("1MiB", "2MiB") + B + C + LINK,
    "watched root": '[root]\nwatchdog = "10s"\n' + A + B + C + LINK,
}


@pytest.fixture(scope="module")
def from_three(place):
    folders = []
    for name, text in SYSTEMS.items():
        folders.append(build(place / name, HEAD + text, toy(), folders[0] if folders else None))
    with planner_for(folders) as plan:
        yield lambda to, **traits: plan(Model.running(folders, 0, **traits), [*SYSTEMS].index(to))


def test_critical_cell_stops_last_and_starts_first(from_three):
    assert from_three("new images") == (
        "stop:c stop:a stop:b load:b start:b load:a start:a load:c start:c"
    )


def test_cell_with_the_lock_is_asked_first(from_three):
    assert from_three("new images", b="mrl").startswith("stop:b ")
    assert from_three("without a", a="mrl") == "stop:a destroy:a"


def test_lock_of_a_cell_that_stays_bars_all_but_new_images(from_three):
    assert "the cell b has locked" in from_three("without a", b="mrl")
    assert from_three("three", a="mu", b="mrl") == "start:a"


def test_stopped_cell_stays_stopped_unless_it_changes(from_three):
    assert from_three("three", a="m") == ""
    assert "load:a start:a" in from_three("new images", a="m")


def test_cell_made_by_hand_stays_if_it_can(from_three):
    assert from_three("three", a="r") == from_three("without a", a="r") == ""


@pytest.mark.parametrize(
    ("to", "name", "cause"),
    [
        ("new images", "a", "the folder has other images"),
        ("larger a", "a", "the folder has another cell of that name"),
        ("d for a", "a", "clashes with the folder: CPU 1 also belongs to d"),
        ("d for linux", "a", "clashes with the folder: "),
        ("without c", "c", "the folder removes or replaces one of its links"),
    ],
)
def test_cell_made_by_hand_that_is_in_the_way_is_refused(from_three, to, name, cause):
    answer = from_three(to, **{name: "r"})
    assert answer.startswith(f"refused: {name}: it was made by hand, and {cause}"), answer


def test_change_of_the_root_needs_down(from_three):
    assert "run `bulkhead down` first" in from_three("watched root")
