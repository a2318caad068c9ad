# SPDX-License-Identifier: BSD-2-Clause
"""The checker's rules: each sequence is right by the architecture, and no weakened form is."""

import re

import pytest

from maintenance.script import mistakes, replay, right

DATA, OTHER, CODE = 0x4020_0000, 0x4020_1000, 0x4020_2000
# EL2 maps RAM with one block, and has a window in the next GiB.
EL2_TOP, EL2_MIDDLE, EL2_LAST, WINDOW = 0x4000_0000, 0x4000_1000, 0x4000_2000, 0x8000_0000
# Stage 2 does likewise, with PAGE in place of the window. Stage 1 has the block alone.
TOP, MIDDLE, LAST, PAGE = 0x4001_0000, 0x4001_1000, 0x4001_2000, 0x8000_0000
SPARE, SECOND_TOP, GUEST_TOP = 0x4001_3000, 0x4001_4000, 0x4001_5000
TABLE, OWN_BLOCK, OWN_PAGE, OWN_UNCACHED = 3, 0x701, 0x703, 0x707
BLOCK, READ_WRITE, READ_ONLY, DEVICE = 0x7FD, 0x7FF, 0x77F, 0x7C7
VMID_1, VMID_2 = 1 << 48, 2 << 48
CACHES_ON, HCR_VM = 0x1005, 1

TABLES = f"""
poke {EL2_TOP + 8} {0x4000_0000 | OWN_BLOCK}; poke {EL2_TOP + 16} {EL2_MIDDLE | TABLE}
poke {EL2_MIDDLE} {EL2_LAST | TABLE}; poke {EL2_LAST} {DATA | OWN_PAGE}
poke {TOP + 8} {0x4000_0000 | BLOCK}; poke {TOP + 16} {MIDDLE | TABLE}
poke {MIDDLE} {LAST | TABLE}; poke {LAST} {DATA | READ_WRITE}
poke {SECOND_TOP + 8} {0x4000_0000 | BLOCK}; poke {GUEST_TOP + 8} {0x4000_0000 | OWN_BLOCK}
"""
RESET = f"""level 2; set CTR_EL0 0x84448004; set SPSR_EL2 5; set VTCR_EL2 0x59
set TCR_EL2 25; set MAIR_EL2 0x44ff; set TTBR0_EL2 {EL2_TOP}
set TCR_EL1 25; set MAIR_EL1 0xff; set TTBR0_EL1 {GUEST_TOP}""".replace("\n", ";")
MMU_ON = f"msr sctlr_el2, x0 = {CACHES_ON}; isb"
STAGE_2_ON = f"msr vttbr_el2, x0 = {VMID_1 | TOP}; msr hcr_el2, x0 = {HCR_VM}; isb"
BOOT = f"{RESET}; tlbi alle2; tlbi alle1; dsb nsh; {MMU_ON}; {STAGE_2_ON}"
ENTER, EXIT = "eret; level 1", "level 2; nop"
GUEST_CACHES_ON = f"msr sctlr_el1, x0 = {CACHES_ON}; isb"
# CPU 1 runs a guest with its caches off, and CPU 0 is at EL2 with the same VMID.
RUNNING = f"{TABLES} cpu 1; {BOOT}; {ENTER}; cpu 0; {BOOT}"
FLUSH = "dsb ishst; tlbi vmalls12e1is; dsb ish"

UNCLEAN = f"{DATA:#x} is read with caches off before it was cleaned"
REMAPPED = f"VMID 1's address {PAGE:#x} is remapped without break-before-make: CPU 1"
TAKEN = f"VMID 1's address {PAGE:#x} was taken away"
OWN_REMAPPED = f"EL2's address {WINDOW:#x} is remapped without break-before-make"
LEFT_BEHIND = f"EL2 has left the tables at {SPARE:#x}, but its TLB may still hold"
STALE_CODE = f"{CODE:#x} is run before the instruction cache was invalidated"

SEQUENCES = {
    "data for a guest with its caches off": f"""{RUNNING}
        store {DATA} 1
        dc cvac, x0 = {DATA} ! {UNCLEAN} ! dc cvau, x0 = {DATA} ! {UNCLEAN}
        dsb sy ! {UNCLEAN} ! dsb ishst ! {UNCLEAN} ! dsb nsh ! {UNCLEAN}
        {ENTER}; cpu 1; load {DATA}
    """,
    "a top table that maps more, for one CPU": f"""{RUNNING}
        poke {SPARE + 8} {0x4000_0000 | OWN_BLOCK}; poke {SPARE + 24} {0x4000_0000 | OWN_BLOCK}
        poke {SPARE + 16} {EL2_MIDDLE | TABLE} ! without invalidating its TLB
        msr ttbr0_el2, x0 = {SPARE}; isb; load {0xC020_0000}
        msr ttbr0_el2, x0 = {EL2_TOP}; isb
        tlbi alle2 ! {LEFT_BEHIND} ! tlbi alle1 ! {LEFT_BEHIND}
        dsb nsh ! {LEFT_BEHIND}
        {ENTER}
    """,
    "each line by itself": f"""{RUNNING}
        store {DATA} 1; store {DATA + 64} 1
        dc civac, x0 = {DATA + 64}
        dc civac, x0 = {DATA + 63} ! {UNCLEAN} ! dc ivac, x0 = {DATA} ! while it is dirty
        nop ! store {DATA} 2 ! {UNCLEAN}
        dsb sy; {ENTER}; load {DATA}; load {DATA + 64}
    """,
    "zeros over zeros, through another address": f"""{RUNNING}
        dc zva, x0 = {WINDOW}
        dc civac, x0 = {DATA}; dsb sy ! {UNCLEAN}
        {ENTER}; load {PAGE}
    """,
    "a guest that polls while EL2 writes": f"""{RUNNING}
        store {DATA} 1; cpu 1; load {DATA}; cpu 0
        dc civac, x0 = {DATA}; dsb sy ! {UNCLEAN}
        wfi
    """,
    "data that Linux wrote unseen": f"""{RUNNING}
        {ENTER}; hidden msr sctlr_el1, x0 = {CACHES_ON}; poke {DATA} 1
        hidden dc cvac, x0 = {DATA} ! {UNCLEAN}.*not watched
        cpu 1; load {DATA}
    """,
    "a write past a dirty line": f"""{RUNNING}
        store {DATA} 1
        dc civac, x0 = {DATA}; dsb sy ! {DATA + 8:#x} is written with caches off while its line
        {ENTER}; store {DATA + 8} 2
    """,
    "an uncached mapping": f"""{RUNNING}
        store {EL2_LAST + 8} {DATA | OWN_UNCACHED}; dsb ishst; isb; store {DATA} 1
        dc cvac, x0 = {DATA}; dmb sy ! {UNCLEAN}
        load {WINDOW + 4096}
    """,
    "turning the caches on": f"""{RUNNING}
        cpu 1; store {DATA} 1
        dc ivac, x0 = {DATA} ! {DATA:#x} is read through the cache ! dc cvac, x0 = {DATA} ! not inv
        dsb sy; {GUEST_CACHES_ON}; load {DATA}
    """,
    "reading a guest that has its caches off": f"""{RUNNING}
        {ENTER}; cpu 1; store {DATA} 1; cpu 0; {EXIT}
        dc civac, x0 = {DATA}; dsb sy ! {DATA:#x} is read through the cache
        load {DATA}
    """,
    "code for this CPU": f"""{RUNNING}
        store {CODE} 1
        dc cvau, x0 = {CODE} ! {CODE:#x} is run before it was cleaned to the point of unification
        dsb ish ! unification
        ic iallu ! {STALE_CODE}: none ! ic ivau, x0 = {CODE + 64} ! {STALE_CODE}
        dsb nsh ! {STALE_CODE}: no DSB
        isb ! {STALE_CODE}: no ISB
        fetch {CODE}
    """,
    "code for another CPU, with its caches off": f"""{RUNNING}
        store {CODE} 1
        dc cvac, x0 = {CODE} ! dc cvau, x0 = {CODE} ! cleaned to the point of coherency
        dsb sy
        ic ialluis ! {STALE_CODE} ! ic iallu ! {STALE_CODE}
        dsb ish ! {STALE_CODE} ! dsb nsh ! {STALE_CODE}
        cpu 1; fetch {CODE}
    """,
    "a guest that moves itself with its MMU off": f"""{RUNNING}
        ic iallu; dsb nsh ! {STALE_CODE}
        {ENTER}; fetch {DATA} ! {ENTER}; fetch {CODE - 4} ! {STALE_CODE}
        nop ! {GUEST_CACHES_ON}; msr sctlr_el1, x0 = 0 ! {STALE_CODE}
        store {CODE} 1; dsb sy; ic ialluis; isb; fetch {CODE}
    """,
    "code by address": f"""{RUNNING}
        store {CODE} 1; dc cvac, x0 = {CODE}; dsb sy
        ic ivau, x0 = {CODE}; dsb ish ! {STALE_CODE}
        cpu 1; fetch {CODE}
    """,
    "code on a core with coherent caches": f"""{RUNNING}
        set CTR_EL0 0xb4448004 ! unification ! set CTR_EL0 0x94448004 ! {STALE_CODE}
        {MMU_ON}; store {CODE} 1; dsb ish; isb; fetch {CODE}
    """,
    "break-before-make": f"""{RUNNING}
        store {LAST} 0 ! {REMAPPED}.*no TLBI
        dsb ishst ! {REMAPPED}.*no DSB stood ! dmb ish ! no DSB stood ! dsb nsh ! no DSB stood
        tlbi vmalls12e1is ! {REMAPPED}.*no TLBI ! tlbi vmalls12e1 ! {REMAPPED}.*not broadcast
        dsb ish ! {REMAPPED}.*no DSB has completed ! dsb nsh ! no DSB has ! dsb ishst ! no DSB has
        store {LAST} {OTHER | READ_WRITE}
    """,
    "stage 2 by address, then stage 1": f"""{RUNNING}
        store {LAST} 0; dsb ishst
        tlbi ipas2le1is, x0 = {PAGE >> 12} ! {REMAPPED} ! tlbi ipas2e1is, x0 = 1 ! {REMAPPED}
        dsb ish ! {REMAPPED}.*stage 1 was invalidated before stage 2
        tlbi vmalle1is ! {REMAPPED}.*stage 1 was not invalidated ! tlbi vmalle1 ! not broadcast
        dsb ish; store {LAST} {OTHER | READ_WRITE}
    """,
    "another VMID": f"""{RUNNING}
        msr vttbr_el2, x0 = {VMID_2 | SECOND_TOP}; isb; store {LAST} 0
        msr vttbr_el2, x0 = {VMID_1 | TOP} ! {TAKEN}.*another VMID
        isb ! {TAKEN}.*no ISB stood
        {FLUSH}; wfi
    """,
    "every VMID": f"""{RUNNING}
        msr vttbr_el2, x0 = {VMID_2 | SECOND_TOP}; isb; store {LAST} 0; dsb ish
        tlbi alle1os ! {TAKEN} ! tlbi alle2is ! {TAKEN}
        dsb osh; wfi
    """,
    "a flush that waits for the guest's return": f"""{RUNNING}
        cpu 1; {EXIT}; cpu 0; store {LAST} 0; dsb ish; wfi; cpu 1
        tlbi vmalls12e1; dsb nsh ! {TAKEN}
        {ENTER}
    """,
    "rights change in place, and types do not": f"""{RUNNING}
        store {LAST} {DATA | READ_ONLY} ! store {LAST} {DATA | DEVICE} ! {REMAPPED}
        {FLUSH} ! {TAKEN}
        wfi; store {LAST} {DATA | READ_WRITE}; wfi
    """,
    "splitting a block": f"""{RUNNING}
        store {SPARE} {0x4000_0000 | BLOCK}; store {TOP + 8} 0
        {FLUSH} ! address 0x40000000 is remapped.*level-1 entry
        store {TOP + 8} {SPARE | TABLE}
    """,
    "filling a table before it is linked": f"""{RUNNING}
        store {SPARE} {OTHER | READ_WRITE}
        dmb ishst ! table at {SPARE:#x} is linked with no barrier ! dmb ishld ! no barrier
        store {MIDDLE + 8} {SPARE | TABLE}
    """,
    "reusing a table's page": f"""{RUNNING}
        store {EL2_MIDDLE} 0; dsb ish
        tlbi vae2is, x0 = {WINDOW >> 12} ! tlbi vale2is, x0 = {WINDOW >> 12} ! reused.*last level
        dsb ish; store {EL2_LAST + 8} 1
    """,
    "a window of EL2's": f"""{RUNNING}
        store {EL2_LAST} 0; dsb ish
        tlbi vale2is, x0 = {WINDOW >> 12} ! {OWN_REMAPPED} ! tlbi alle2 ! CPU 1.*not broadcast
        dsb ish; store {EL2_LAST} {OTHER | OWN_PAGE}
        dsb ishst ! {WINDOW:#x} is used with no DSB
        isb ! {WINDOW:#x} is used with no ISB
        load {WINDOW}
    """,
    "a TLBI that has nothing to do with it": f"""{RUNNING}
        store {EL2_LAST} 0; dsb ish
        tlbi alle2is; dsb ish ! {OWN_REMAPPED}: CPU 0.*no TLBI
        cpu 1; {EXIT}; tlbi alle2; dsb nsh; cpu 0; store {EL2_LAST} {OTHER | OWN_PAGE}
    """,
    "a VMID for other tables": f"""{RUNNING}
        cpu 1; {EXIT}; msr vttbr_el2, x0 = {VMID_1 | SECOND_TOP}; isb
        tlbi vmalls12e1 ! VMID 1 is reused.*{TOP:#x}.*{SECOND_TOP:#x} ! tlbi vmalle1 ! is reused
        dsb nsh ! VMID 1 is reused
        {ENTER}
    """,
    "a VMID for the same tables, rebuilt": f"""{RUNNING}
        cpu 1; {EXIT}; store {LAST} {OTHER | READ_WRITE}; dsb nsh
        tlbi alle1; dsb nsh ! {REMAPPED}
        {ENTER}
    """,
    "turning stage 2 off and on": f"""{RUNNING}
        cpu 1; {EXIT}; msr hcr_el2, x0 = 0; isb
        tlbi alle1; dsb nsh ! VMID 1 is reused.*turned off
        {ENTER}; {EXIT}; {STAGE_2_ON}
        tlbi vmalle1; dsb nsh ! VMID 1 is reused.*turned on
        {ENTER}
    """,
    "coming back from power-off": f"""{RUNNING}
        set 0 0x84000002; smc #0; set SCTLR_EL2 0; set HCR_EL2 0
        tlbi alle2; dsb nsh ! tables at {EL2_TOP:#x} are used before the TLB was invalidated
        {MMU_ON}; {STAGE_2_ON}
        tlbi vmalls12e1; dsb nsh ! VMID 1.* is used before it was flushed
        {ENTER}
    """,
}
MISTAKES = [
    pytest.param(lines, reason, id=f"{name}: {mistake}")
    for name, sequence in SEQUENCES.items()
    for mistake, lines, reason in mistakes(sequence)
]


@pytest.mark.parametrize("name", SEQUENCES)
def test_right_sequence_passes(name):
    result = replay(right(SEQUENCES[name]))
    assert (result.returncode, result.stderr) == (0, ""), result.stdout


@pytest.mark.parametrize(("lines", "reason"), MISTAKES)
def test_weakened_sequence_fails_with_its_reason(lines, reason):
    result = replay(lines)
    assert (result.returncode, result.stderr) == (1, ""), result.stdout
    assert re.search(reason, result.stdout, re.DOTALL)
    assert re.search(r"CPU \d at EL\d, pc 0x", result.stdout)


def test_tables_that_cannot_be_followed_are_no_pass():
    result = replay([*right(RUNNING), f"msr vtcr_el2, x0 = {0x4059}; {ENTER}"])
    assert result.returncode == 1
    assert "cannot follow" in result.stdout
