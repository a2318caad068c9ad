# SPDX-License-Identifier: BSD-2-Clause
"""`build` keeps an earlier build's placement, so that an edit changes only what it must."""

import copy
import itertools
import random

import pytest

from bulkhead_config import descriptor as abi
from bulkhead_config.base.spans import MIB
from bulkhead_config.board.board import load_board
from config.descriptors.test_random_features import BOARDS as FEATURE_BOARDS
from config.descriptors.test_random_features import FeatureAuthor
from config.descriptors.test_random_systems import BOARDS, Author, toml
from config.support import assert_el2_accepts, contents, reservations, run, toy, virt
from harness import SOURCE

OF_LINKS = (abi.Link, abi.StateTable, abi.LinkColors)
THREE = {
    "cells": {
        "first": {"cpus": 1, "memory": "16MiB", "interrupts": "direct"},
        "motor": {"cpus": 2, "memory": "16MiB", "interrupts": "direct", "watchdog": "1s"},
        "vision": {"cpus": 3, "memory": "16MiB"},
    },
    "links": {
        "early": {"peers": ["root", "first"], "size": "1MiB"},
        "control": {"peers": ["root", "motor"], "size": "1MiB"},
    },
}


@pytest.fixture
def system():
    return copy.deepcopy(THREE)


@pytest.fixture
def rebuild(build):
    """Builds a system into `output`, and keeps the placement of another result."""

    def again(system, earlier, board=None, output="new"):
        return build(toml(system), board, "--keep", earlier.folder, output=output)

    return again


def fixed_records(built):
    return [record for record in built["system"].records if not isinstance(record, OF_LINKS)]


def link_records(built):
    return {link.label: link for link in built["system"].all(abi.Link)}


def without_first(system):
    del system["cells"]["first"], system["links"]["early"]
    return system


def test_removing_the_first_cell_and_adding_one_with_a_link_moves_nothing(build, rebuild, system):
    before = build(toml(system))
    without_first(system)["cells"]["fourth"] = {"cpus": 1, "memory": "32MiB"}
    system["links"] = {"late": {"peers": ["fourth", "root"], "size": "2MiB"}} | system["links"]
    after, fresh = rebuild(system, before), build(toml(system), output="fresh")
    for name in "motor.cell", "vision.cell", "boot-arguments.txt":
        assert after.files[name] == before.files[name]
    assert fresh.files["motor.cell"] != before.files["motor.cell"]
    assert link_records(after)["control"] == link_records(before)["control"]
    assert fixed_records(after) == fixed_records(before)
    assert not after.stderr and f"Kept the placement of the earlier build in {before.folder}" in (
        after.output
    )
    assert_el2_accepts(after.folder)


def test_rebuilding_into_the_same_folder_keeps_unless_told_otherwise(build, system, tmp_path):
    before = build(toml(system)).files
    fresh = build(toml(without_first(system)), output="fresh").files
    command = "build", tmp_path / "system.toml", "--board", virt(), "-o", tmp_path / "out"
    assert run(*command).output
    assert contents(tmp_path / "out")["motor.cell"] == before["motor.cell"]
    assert "Kept" not in run(*command, "--fresh").output
    assert contents(tmp_path / "out") == fresh


def test_a_cell_too_large_for_the_reservation_grows_it_and_says_so(build, rebuild, system):
    before = build(toml(system))
    system["cells"]["first"]["memory"] = "512MiB"
    after = rebuild(system, before)
    assert after.said("warning", "the reservation changes", "`bulkhead down`, and a reboot;")
    assert after.files["motor.cell"] == before.files["motor.cell"]
    checked = run("check", after.folder.with_name("system.toml"), "--board", virt())
    assert checked.output and not checked.stderr
    assert_el2_accepts(after.folder)


def test_check_says_what_keeping_would_cost(build, system, tmp_path):
    before = build(toml(system))
    (tmp_path / "new.toml").write_text(toml(system | {"root": {"watchdog": "1s"}}))
    checked = run("check", tmp_path / "new.toml", "--board", virt(), "--keep", before.folder)
    assert checked.said("warning", "needs `bulkhead down`", "the root's watchdog")


def test_the_file_wins_and_what_has_to_move_is_named(build, rebuild, system):
    before = build(toml(system))
    motor = before["motor"]
    system["cells"]["vision"] |= {
        "address": motor.first(abi.Region).physical,
        "irqs": motor.first(abi.Uart).irq,
    }
    system["cells"] = {"vision": system["cells"].pop("vision")} | system["cells"]
    after = rebuild(system, before)
    assert after.said("cells.motor.memory", "cannot keep 0x", "cells.vision", "is put there")
    assert after.said("cells.motor", f"cannot keep interrupt {motor.first(abi.Uart).irq}")
    assert after.files["first.cell"] == before.files["first.cell"]
    assert_el2_accepts(after.folder)


def test_a_fixed_reservation_with_no_gap_large_enough_is_packed_anew(build, rebuild, system):
    system["reservation"] = {"size": "112MiB"}
    before = build(toml(system))
    del without_first(system)["cells"]["vision"]
    system["cells"]["large"] = {"cpus": 1, "memory": "56MiB", "image_store": "1MiB"}
    after = rebuild(system, before)
    assert after.said("warning", "nothing keeps its place", "cells.large", "does not fit")
    assert after.files == build(toml(system), output="fresh").files


def test_the_last_colored_cell_and_the_last_pci_function_can_go(build, rebuild, system):
    board = virt(smmu=True)
    system["cells"]["first"]["pci_devices"] = ["00:02.0"]
    before = build(toml(system), board)
    assert fixed_records(rebuild(without_first(system), before, board)) == fixed_records(before)

    cpus = [cpu.node.path for cpu in load_board(toy(), None).cpus]
    cache = "cache-unified; cache-level = <2>; cache-size = <0x100000>; cache-sets = <1024>;"
    board = toy(
        '/ { cpus { last: l2 { compatible = "cache"; cache-line-size = <64>; '
        + cache
        + " }; }; };"
        + "".join(f"&{{{path}}} {{ next-level-cache = <&last>; }};" for path in cpus)
    )
    system = copy.deepcopy(THREE)
    system["cells"]["first"]["colors"] = "0-7"
    before = build(toml(system), board)
    assert before["system"].all(abi.Cache)
    assert fixed_records(rebuild(without_first(system), before, board)) == fixed_records(before)


def test_a_shared_region_stays_when_its_first_user_gains_another(build, rebuild, system):
    def region(name):
        return {"name": name, "size": "1MiB", "shared": True}

    for name in "first", "vision":
        system["cells"][name]["regions"] = [region("frames")]
    before = build(toml(system))
    system["cells"]["first"]["regions"].insert(0, region("other"))
    assert rebuild(system, before).files["vision.cell"] == before.files["vision.cell"]


def test_another_boards_or_a_damaged_build_is_not_kept(build, rebuild, system, tmp_path):
    other = build(toml(system), virt(memory="4G"), output="other")
    after = rebuild(system, other)
    assert after.said("warning", "another board") and after.files == build(toml(system)).files

    command = "build", tmp_path / "system.toml", "--board", virt(), "-o", tmp_path / "out"
    for name, words in ("motor", "motor is placed anew"), ("system", "everything is placed anew"):
        file = tmp_path / f"out/{name}.cell"
        file.write_bytes(file.read_bytes()[:100])
        result = run(*command)
        assert result.output and result.said("warning", words, "cut short")
    run(*command, "--keep", tmp_path / "nowhere").refused("nowhere/system.cell", "check the path")


@pytest.mark.parametrize(
    "stored",
    sorted(SOURCE.glob("tests/compatibility/f96862b/*/built")),
    ids=lambda p: p.parent.name,
)
def test_a_folder_of_the_released_version_is_kept(stored, tmp_path):
    source = stored.with_name("system.toml")
    assert run("build", source, "-o", tmp_path / "new", "--keep", stored).output
    for old in stored.glob("*.cell"):
        before, after = (
            abi.Descriptor.decode(path.read_bytes()) for path in (old, tmp_path / "new" / old.name)
        )
        for kind in abi.Reservation, abi.Hypervisor, abi.Region, abi.Link:
            assert before.all(kind) == after.all(kind), (old.name, kind)


def plain_cell(rng, cpu):
    cell = {"cpus": [cpu], "memory": rng.choice([MIB, 3 * MIB, 8 * MIB, 16 * MIB, 200 * MIB])}
    return cell | rng.choice([{}, {"interrupts": "direct", "watchdog": "1s"}])


def edit(rng, system, cpus, number):
    """Makes one random change, of a kind that pins nothing new."""
    cells, links = system["cells"], system.setdefault("links", {})
    free = sorted(set(range(1, cpus)) - {cpu for cell in cells.values() for cpu in cell["cpus"]})
    kind, name = rng.choice(["add", "remove", "resize", "link", "unlink"]), rng.choice([*cells])
    if kind == "add" and len(free) > 1:
        cells[f"new{number}"] = plain_cell(rng, rng.choice(free))
    elif kind == "remove" and len(cells) > 1:
        del cells[name]
        system["links"] = {n: link for n, link in links.items() if name not in link["peers"]}
    elif kind == "resize" and "address" not in cells[name]:
        cells[name]["memory"] = rng.choice([MIB, 5 * MIB, 24 * MIB])
    elif kind == "link":
        links[f"new{number}"] = {"peers": rng.sample(["root", *cells], 2), "size": MIB}
    elif kind == "unlink" and links:
        del links[rng.choice([*links])]
    for table in "cells", "links":
        system[table] = dict(rng.sample([*system[table].items()], len(system[table])))
    return dict(rng.sample([*system.items()], len(system)))


def in_tables(system):
    """With a table for each cell and link, since they are placed in the order of their lines."""
    parts = {key: value for key, value in system.items() if key in ("cells", "links")}
    rest = toml({key: value for key, value in system.items() if key not in parts})
    return rest + "".join(
        f"[{key}.{name}]\n{toml(keys)}" for key in parts for name, keys in parts[key].items()
    )


def own_part(system, name):
    links = system.get("links", {}).items()
    return system["cells"].get(name), {n: link for n, link in links if name in link["peers"]}


def check_edit(old, before, new, after):
    """Returns how many cells had to stay as they were."""
    if after.said("nothing keeps its place"):
        assert new["reservation"].keys() & {"size", "address"} or after.said("no spare interrupt")
        return 0
    assert not after.said("cannot keep")
    unchanged = [name for name in new["cells"] if own_part(old, name) == own_part(new, name)]
    for name in unchanged:
        assert after[name] == before[name], name
    for name, link in new["links"].items():
        if link == old.get("links", {}).get(name):
            assert link_records(after)[name] == link_records(before)[name]
    assert (fixed_records(after) != fixed_records(before)) == after.said("`bulkhead down`")
    if new["cells"].keys() <= set(unchanged) and new["links"].keys() <= old.get("links", {}).keys():
        assert reservations(after["system"]) == reservations(before["system"])
    return len(unchanged)


AUTHORS = {
    **{name: (Author, name, BOARDS[name][0]) for name in ("gicv3", "toy", "zcu104")},
    **{f"{n}-features": (FeatureAuthor, n, FEATURE_BOARDS[n][0]) for n in ("smmu", "gicv2")},
}


def accepted_systems(build, kind):
    author, board_name, board = AUTHORS[kind]
    for seed in itertools.count():
        writer = author(seed, board_name)
        system = {"reservation": {}} | writer.system()
        if not (built := build(in_tables(system), board(), output="0")).status:
            yield seed, writer.cpus, system, built


@pytest.mark.minutes(3)
@pytest.mark.parametrize("count", [4, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", AUTHORS)
def test_random_edits_leave_every_other_cell_and_link_as_it_was(build, kind, count):
    board, kept = AUTHORS[kind][2](), 0
    for seed, cpus, old, before in itertools.islice(accepted_systems(build, kind), count):
        rng = random.Random(seed)
        for number in range(1, 6):
            new = edit(rng, copy.deepcopy(old), cpus, number)
            print(f"seed {seed}, edit {number}:\n{in_tables(old)}\nbecomes\n{in_tables(new)}")
            after = build(in_tables(new), board, "--keep", before.folder, output=str(number))
            if not after.status:
                kept += check_edit(old, before, new, after)
                old, before = new, after
        again = build(in_tables(old), board, "--keep", before.folder, output="again")
        assert again.files == before.files
        assert_el2_accepts(again.folder)
    assert kept >= count
