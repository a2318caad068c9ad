# SPDX-License-Identifier: BSD-2-Clause
"""The logs of a root with no journal: what they keep, and what they cost it."""

import os
import re
from datetime import datetime
from itertools import pairwise

import pytest

from harness import boot, exits_with
from qemu.commands import ENABLE, PRELUDE

FLOOD_SECONDS = int(os.environ.get("FLOOD_SECONDS", "600"))
IDLE_SECONDS = 4
KIB, MIB = 1 << 10, 1 << 20

SYSTEM = """
[cells.motor]
cpus = [3]
memory = "2MiB"
on_failure = "restart"
restart_limit = 2

[cells.other]
cpus = [2]
memory = "2MiB"
shutdown_timeout = "300s"

[cells.endless]
cpus = [1]
memory = "2MiB"
on_failure = "restart"
restart_limit = "unlimited"
"""
GUESTS = ["inmates/tests/chatter.elf", "inmates/tests/graceful.elf"]
HELPERS = r"""
LOGS=/var/log/bulkhead
daemon() { grep -lsx 'bulkhead-log\|supervise' /proc/[0-9]*/comm | cut -d/ -f3; }
service() { grep -lsx bulkhead-log /proc/[0-9]*/comm | cut -d/ -f3 | grep .; }
# It reads the file, since `bulkhead logs` would do the daemon's work.
logged() { grep -qs -- "$2" $LOGS/$1.log; }
afresh() { destroy_all; bulkhead disable; rm -rf $LOGS; env "$@" bulkhead enable system.cell; }
total() { for pid in $(daemon); do cat /proc/$pid/$1; done | awk "$2"' END { print n }'; }
"""
STEPS = {
    "enable": f"{ENABLE}; wait_for logged root joined; bulkhead logs root",
    "last words": """
        bulkhead cell run other.cell graceful.elf; wait_for logged other listening
        bulkhead cell destroy other; wait_for logged other ended
        bulkhead logs other
    """,
    "idle": f"""
        bulkhead cell run other.cell chatter.elf -c pause_us=1000000000
        wait_for logged other '| 1$'; sleep 0.5
        mount -t tracefs tracefs /sys/kernel/tracing; cd /sys/kernel/tracing
        before=$(total status '/ctxt_switches/ {{ n += $2 }}')
        echo workqueue:workqueue_execute_start irq:irq_handler_entry >set_event
        sleep {IDLE_SECONDS}; echo >set_event
        echo "switches $(($(total status '/ctxt_switches/ {{ n += $2 }}') - before))"
        grep bulkhead trace
    """,
    "killed": """
        wait_for service >/dev/null
        bulkhead cell run motor.cell chatter.elf -c 'lines=2000 burst=100 pause_us=50000'
        while state_is motor running; do kill -9 $(service) 2>/dev/null || true; sleep 0.15; done
        wait_for logged motor ended; cat $LOGS/motor.log
    """,
    "core": """
        bulkhead cell load motor stray.elf; bulkhead cell start motor
        wait_for logged motor 'core of run 4'
        cd $LOGS; stat -c %a . motor.*.core | sort -u
        for start in 1 2 3 4; do
            bulkhead cell start motor; fails bulkhead cell wait motor 2>/dev/null
            bulkhead cell load motor /work/stray.elf
        done
        ls motor.*.core | wc -l
    """,
    "dead": """
        afresh; wait_for logged root joined
        pids=$(daemon); kill -STOP $pids; kill -9 $pids
        bulkhead cell run other.cell chatter.elf -c 'lines=5 timed pause_us=100000'
        bulkhead cell run motor.cell stray.elf
        bulkhead cell wait other; fails bulkhead cell wait motor
        fails test -e $LOGS/motor.log
        bulkhead down; rmmod bulkhead
    """,
    "times": "bulkhead logs other",
    "crashes": "bulkhead logs motor",
    "all": "bulkhead logs",
    "unknown": exits_with(1, "bulkhead logs nothing"),
    "flood": """
        insmod bulkhead.ko; bulkhead enable system.cell; afresh BULKHEAD_LOG_SIZE=16KiB
        bulkhead cell run other.cell hello.elf
        bulkhead cell run motor.cell chatter.elf
        wait_for test -e $LOGS/motor.log.1
        destroy_all; bulkhead disable; rmmod bulkhead
        fails service; logged other Hello
        stat -c %s $LOGS/motor.*; tail -n 1 $LOGS/motor.log
    """,
    "read-only": """
        rm -r $LOGS; mount -t tmpfs -o ro tmpfs /var/log
        insmod bulkhead.ko; bulkhead enable system.cell
        bulkhead cell run other.cell hello.elf
        wait_for grep -qs Hello /run/bulkhead/log/other.log
        bulkhead logs other | grep -q Hello
        destroy_all; bulkhead disable; umount /var/log; rm -r /run/bulkhead/log
    """,
    "disk": """
        modprobe -a loop crc32c_generic ext4
        truncate -s 16M /tmp/disk; mke2fs -F /tmp/disk >/dev/null
        mkdir -p /var/lib; mount -t ext4 -o loop /tmp/disk /var/lib
        bulkhead enable system.cell; bulkhead disable
        grep -c joined /var/lib/bulkhead/log/root.log
        BULKHEAD_LOG_DIR=/run/logs bulkhead enable system.cell; wait_for test -d /run/logs
        cd /var/lib; cp $(which bulkhead) tool
        for folder in run sys; do mkdir $folder; mount -o bind /$folder $folder; done
        chroot . /tool status | grep -c 'Warning: /run/logs is in memory'
        bulkhead disable; cd /; umount /var/lib/run /var/lib/sys /var/lib
    """,
    "off": """
        mkdir -p /etc/default; echo BULKHEAD_LOG=off >/etc/default/bulkhead
        bulkhead enable system.cell; rm /etc/default/bulkhead
        bulkhead cell run motor.cell stray.elf; fails bulkhead cell wait motor 2>/dev/null
        fails service
        bulkhead down
        fails bulkhead logs
    """,
    "sealed": """
        bulkhead enable system.cell
        bulkhead cell run endless.cell stray.elf -c delay_ms=500; bulkhead seal >/dev/null
        next=$(($(cat $SYS/cells/endless/starts) + 1))
        wait_for logged endless "run $next failed"; wait_for logged endless 'the core of'
        grep -B2 "run $next failed" $LOGS/endless.log | grep -c 'stray: writing'
    """,
}


@pytest.fixture(scope="module")
def run():
    smmu = "-machine iommu=smmuv3"
    options = {"qemu": smmu, "module": ["loop", "crc32c_generic", "ext4"]}
    return boot(STEPS, system=SYSTEM, add=GUESTS, prelude=PRELUDE + HELPERS, **options)


def entries(step):
    """Each is (seconds since 1970, the rest of the line)."""
    lines = (line.split(" ", 1) for line in step.output.splitlines())
    return [(datetime.fromisoformat(time).timestamp(), rest) for time, rest in lines]


def texts(step):
    return [text for _, text in entries(step)]


def test_crashes_that_no_daemon_saw_are_in_order_after_down(run):
    step = run["crashes"]
    lines = [text for text in texts(step) if "the core of" not in text]
    for number in 1, 2, 3:
        start, output, fault, *lines = lines
        assert (start, output) == (f"* run {number} started", "| stray: writing to 0x40200000")
        assert fault.startswith(f"* run {number} failed: motor: CPU 0 wrote 4 bytes at 0x40200000")
    assert not lines
    assert entries(step) == sorted(entries(step), key=lambda entry: entry[0])
    assert re.fullmatch(r"\* the core of run 3 is /var/log/bulkhead/motor.\d.core", texts(step)[-1])


def test_hypervisors_log_is_kept_from_its_first_line(run):
    assert texts(run["enable"])[0].startswith("| bulkhead: prepared for 4 CPUs")


def test_last_words_outlive_the_destroy(run):
    assert texts(run["last words"])[:3] == ["* run 1 started", "| listening", "| agreeing"]
    assert texts(run["last words"])[3].startswith("* run 1 ended: the cell ")


def test_idle_system_with_an_smmu_wakes_the_root_at_most_once_a_second(run):
    switches, *wakes = run["idle"].output.splitlines()
    times = [float(re.search(r" (\d+\.\d+): ", line)[1]) for line in wakes]
    assert switches == "switches 0"
    assert len(times) >= 2
    assert all(later - earlier > 0.99 for earlier, later in pairwise(times)), wakes


def test_restarted_daemon_neither_repeats_nor_silently_drops_a_line(run):
    expected, may_skip = 1, 0
    for text in texts(run["killed"])[1:-1]:
        if "may have lost one line" in text:
            may_skip += 1
            continue
        if text != "* run 1 started":
            assert expected <= int(text[2:]) <= expected + may_skip
            expected, may_skip = int(text[2:]) + 1, 0
    assert expected + may_skip >= 2001


def test_cores_are_private_and_bounded_in_number(run):
    assert run["core"].output.split() == ["600", "700", "8"]


def test_lines_have_the_cells_time_although_they_were_read_later(run):
    lines = [(time, int(text.split()[2]) / 1e6) for time, text in entries(run["times"])[1:-1]]
    assert len(lines) == 5
    for (logged, printed), (_, next_printed) in pairwise(lines):
        assert printed - 0.001 < logged < next_printed - 0.099


def test_logs_are_merged_and_named(run):
    assert {text.split()[0] for text in texts(run["all"])} == {"root", "motor", "other"}
    assert "nothing: /var/log/bulkhead has no log of that name" in run["unknown"].stderr


def test_flood_stays_within_its_files(run):
    newer, older, last = run["flood"].output.splitlines()
    assert int(newer) <= 16 * KIB and 15 * KIB < int(older) <= 16 * KIB
    assert last.endswith(" * run 1 ended: the cell was destroyed")


def test_read_only_root_has_its_logs_in_memory(run):
    assert run["read-only"].status == 0


def test_logs_go_to_a_disk_if_there_is_one_and_status_warns_if_they_do_not(run):
    assert run["disk"].output == "4\n1\n"


def test_logs_can_be_turned_off(run):
    assert "no logs are kept" in run["off"].stderr


def test_logs_go_on_after_the_seal(run):
    assert run["sealed"].output == "1\n"


@pytest.mark.slow
def test_what_is_lost_of_a_cell_that_never_pauses_is_counted_exactly():
    steps = {
        "flood": f"""
            export BULKHEAD_LOG_SIZE=8MiB; {ENABLE}
            bulkhead cell run motor.cell chatter.elf
            wait_for logged motor 'faster than'
            pids=$(daemon); kill -STOP $pids; sleep 3; kill -CONT $pids; sleep 2
            bulkhead down
            grep -C1 ' [*] ' $LOGS/motor.log | grep -v '^--'
        """
    }
    run = boot(steps, system=SYSTEM, add=GUESTS, prelude=PRELUDE + HELPERS)
    lines = [text[2:] for text in texts(run["flood"])]
    gaps = 0
    for before, mark, after in zip(lines, lines[1:], lines[2:], strict=False):
        if lost := re.match(r"lost (\d+) bytes of output: it came faster", mark):
            missing = range(int(before) + 1, int(after))
            assert int(lost[1]) == sum(len(f"{n}\r\n") for n in missing)
            gaps += 1
    assert gaps


@pytest.mark.slow
def test_long_flood_costs_a_bounded_amount_of_disk_and_memory():
    """The cell prints about twice what its log keeps. Its pauses cost nothing under -icount."""
    steps = {
        "flood": f"""
            {ENABLE}
            bulkhead cell run other.cell hello.elf
            bulkhead cell run motor.cell chatter.elf -c 'burst=1000 pause_us=1000000'
            for tenth in $(seq 10); do
                sleep {FLOOD_SECONDS / 10}
                echo $(du -sk $LOGS /run/bulkhead | cut -f1) $(cat $SYS/memory_free) \\
                    $(total status '/RssAnon/ {{ n += $2 }}') \\
                    $(awk '/^SUnreclaim/ {{ print $2 }}' /proc/meminfo) \\
                    $(total schedstat '{{ n += $1 / 1000000 }}')
            done
            logged motor 'faster than the log keeps it'; logged other Hello
        """
    }
    options = {"icount": True, "timeout": 600 + 2 * FLOOD_SECONDS}
    run = boot(steps, system=SYSTEM, add=GUESTS, prelude=PRELUDE + HELPERS, **options)
    rows = [map(float, line.split()) for line in run["flood"].output.splitlines()]
    disk, state, hypervisor, daemon, kernel, _ = zip(*rows, strict=True)
    assert disk[-1] * KIB > MIB and max(disk) * KIB <= 2 * MIB + 16 * KIB
    assert len(set(state)) == len(set(hypervisor)) == 1
    assert max(daemon) < 1024 and max(daemon) - daemon[0] < 128
    assert max(kernel) - kernel[0] < 1024
