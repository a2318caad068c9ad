# SPDX-License-Identifier: BSD-2-Clause
"""A board unlike the usual one: cores numbered in Aff1, and a GIC described another way."""

import struct

import libfdt
import pytest

from bulkhead_ci.machine import Machine
from bulkhead_ci.workspace import capture
from harness import boot
from qemu.root_cell import FIXED_MEMORY, PRELUDE, programs

CPU_COUNT = 18  # the last two are in a second cluster
REDISTRIBUTORS, REDISTRIBUTOR_SIZE = 0x80A0000, 0x20000
FIRST_REGION_CPUS = 15

SYSTEM = f"""{FIXED_MEMORY}
[cells.virtual]
cpus = [14, 17]
memory = "4MiB"

[cells.direct]
cpus = [1, 16]
memory = "4MiB"
interrupts = "direct"
"""


def widen(tree, node, name, cells):
    """Adds a cell to each entry, of `cells` cells, of a property that the node may have."""
    value = tree.getprop(node, name, quiet=[libfdt.NOTFOUND])
    if isinstance(value, libfdt.Property):
        size = 4 * cells
        entries = [bytes(value[start : start + size]) for start in range(0, len(value), size)]
        tree.setprop(node, name, b"".join(entry + bytes(4) for entry in entries))


def use_four_interrupt_cells(tree):
    tree.setprop_u32(tree.path_offset("/intc"), "#interrupt-cells", 4)
    node, depth = 0, 0
    while depth >= 0:
        widen(tree, node, "interrupts", 3)
        widen(tree, node, "interrupt-map", 10)
        node, depth = tree.next_node(node, depth)


def split_redistributors(tree):
    """Lists the later CPUs' redistributors first, in a region of their own."""
    gic = tree.path_offset("/intc")
    first_size = FIRST_REGION_CPUS * REDISTRIBUTOR_SIZE
    second = (REDISTRIBUTORS + first_size, (CPU_COUNT - FIRST_REGION_CPUS) * REDISTRIBUTOR_SIZE)
    distributor = bytes(tree.getprop(gic, "reg")[:16])
    tree.setprop(gic, "reg", distributor + struct.pack(">4Q", *second, REDISTRIBUTORS, first_size))
    tree.setprop_u32(gic, "#redistributor-regions", 2)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    board = tmp_path_factory.mktemp("board") / "board.dtb"
    capture(*Machine(smp=CPU_COUNT).command("-machine", f"dumpdtb={board}"))
    tree = libfdt.Fdt(board.read_bytes())
    use_four_interrupt_cells(tree)
    split_redistributors(tree)
    board.write_bytes(tree.as_bytearray())

    steps = {
        "enable": """
            insmod bulkhead.ko
            bulkhead enable system.cell >&2
            for cpu in 0 14 15 16 17; do taskset -c $cpu usleep 1000; confinement $cpu; done
        """,
        **{
            cell: f"""
                bulkhead cell run {cell}.cell smp.elf
                bulkhead cell wait {cell}
                bulkhead cell console {cell}
                bulkhead cell destroy {cell}
            """
            for cell in ("virtual", "direct")
        },
        "disable": "bulkhead disable >&2; taskset -c 17 usleep 1000; online_cpus",
    }
    return boot(
        steps,
        smp=CPU_COUNT,
        system=SYSTEM,
        prelude=PRELUDE,
        add=programs("physical"),
        qemu=f"-dtb {board}",
    )


def test_cpus_of_every_cluster_and_region_join(run):
    assert run["enable"].output.split() == ["confined"] * 5


@pytest.mark.parametrize("cell", ["virtual", "direct"])
def test_cell_spans_clusters_and_regions(run, cell):
    assert "smp: 2 CPUs counted to 2000" in run[cell].output


def test_every_cpu_is_given_back(run):
    assert run["disable"].output == "0-17\n"
