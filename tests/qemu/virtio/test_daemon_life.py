# SPDX-License-Identifier: BSD-2-Clause
"""A cell's virtio daemon starts, comes back and ends by itself, and has only its cell's files."""

import json
import re

import pytest

from harness import boot
from qemu import virtio_guest
from qemu.commands import ENABLE, FOR_EVER, check_refused

# The steps point these two symbolic links at all sorts of things.
SYSTEM = """
[cells.rt]
cpus = [1]
memory = "16MiB"
virtio = [
    { type = "block", path = "/work/disk" },
    { type = "net", tap = "rt0" },
    { type = "rng" },
    { type = "vsock", cid = 3 },
]

[cells.reader]
cpus = [2]
memory = "16MiB"
image = "hello.elf"
virtio = [{ type = "block", path = "/work/other", read_only = true }]

[cells.sharer]
cpus = [3]
memory = "16MiB"
virtio = [{ type = "vhost-user", device = "fs", socket = "/work/share.sock", tag = "share" }]
"""
HELPERS = f"""
run_rt() {{ bulkhead cell run rt.cell {FOR_EVER}; }}
use() {{ ln -sfn "$1" disk; }}
daemons() {{ ps -o args | grep '[b]ulkhead-virtio' || true; }}
no_daemons() {{ [ -z "$(daemons)" ]; }}
all_of() {{
    worker=$(daemon_pid "$1"); service=$(parent_of "$worker"); supervisor=$(parent_of "$service")
}}
files_of() {{ for link in /proc/$1/fd/*; do readlink "$link"; done; }}

# refused COMMANDS: they set the scene, in which rt must be refused and leave nothing behind.
refused() {{
    eval "$1"
    unchanged run_rt
    no_daemons
    eval "${{2-}}"
    test ! -e /sys/class/net/rt0
    use rt.img
}}
"""
REFUSALS = {
    "missing": ("use absent.img", r"rt: /work/disk cannot be opened: No such file"),
    "folder": ("use /tmp", "neither a file nor a block device"),
    "pipe": ("mkfifo pipe; use pipe", "neither a file nor a block device"),
    "empty": (": >empty.img; use empty.img", "smaller than a sector"),
    "qcow2": (r'printf "QFI\373" >a.qcow2; truncate -s 1M a.qcow2; use a.qcow2', "is a qcow2"),
    "being written": ("exec 7>>rt.img", r"is open for writing in process \d+ \(sh\)"),
    "loop device": ("losetup /dev/loop0 rt.img' 'losetup -d /dev/loop0", "attached to /dev/loop0"),
    "mounted file": (
        "mount -o loop rt.img /mnt' 'umount /mnt",
        "is mounted on /mnt, through /dev/loop",
    ),
    "mounted device": (
        "losetup /dev/loop1 rt.img; mount /dev/loop1 /mnt; use /dev/loop1' 'umount -d /mnt",
        "/work/disk is mounted on /mnt",
    ),
    "read by a cell": (
        "ln -sf rt.img other; bulkhead cell create reader.cell; daemons() { :; }"
        "' 'bulkhead cell destroy reader",
        "is also a disk of the cell reader",
    ),
    "not a tap": (
        "brctl addbr rt0' 'brctl delbr rt0",
        "the interface rt0 is not a tap",
    ),
}
STEPS = {
    "up": "fails bulkhead up . --check; fails bulkhead up .; test ! -e $SYS",
    "enable": f"""
        {ENABLE}; modprobe -a loop crc32c_generic ext4 bridge
        truncate -s 2M rt.img; mke2fs -F rt.img >/dev/null; cp rt.img spare.img; use rt.img
    """,
    **{name: f"refused '{scene}'" for name, (scene, _) in REFUSALS.items()},
    "looks like qcow2": """
        cp a.qcow2 written.img; use written.img; run_rt; bulkhead cell destroy rt; use rt.img
    """,
    "no socket": "unchanged bulkhead cell create sharer.cell",
    "failed start": """
        rm -rf /run/bulkhead/empty; touch /run/bulkhead/empty
        refused : 'rm /run/bulkhead/empty'
    """,
    # The pipe ends only if the daemon has let go of it.
    "start": """
        mkdir /tmp/caller; cd /tmp/caller; cp /work/rt.cell /work/timer.elf .
        SECRET=1 run_rt 2>&1 5>held | cat
        bulkhead cell list rt --json
    """,
    "processes": "daemons; cat /sys/class/net/rt0/flags",
    "worker": "all_of rt; cat /proc/$worker/status; ls -A /proc/$worker/root/ | wc -l",
    "worker's files": "all_of rt; files_of $worker",
    "filter": "./confined | cat",
    "others' ties": """
        all_of rt
        for pid in $service $supervisor; do
            files_of $pid; readlink /proc/$pid/cwd; tr '\\0' '\\n' </proc/$pid/environ
        done
    """,
    "twice": "all_of rt; unchanged run_rt; [ $(daemon_pid rt) = $worker ]",
    "written by a cell": "ln rt.img hard.img; ln -sf hard.img other; attempt cell run reader.cell",
    "checked": "fails bulkhead up . --check",
    "kills": """
        mv rt.img moved.img; cp spare.img rt.img
        for way in 'KILL $worker' 'TERM $worker' 'KILL $service' 'TERM $service' \\
            'KILL $supervisor' 'KILL $worker $service' 'KILL $worker $supervisor'; do
            all_of rt; eval "kill -$way" || true
            wait_for daemon_is_not rt $worker
        done
        files_of $(daemon_pid rt) | grep img; daemons | wc -l
    """,
    "replaced": """
        bulkhead cell list rt; fails bulkhead status
        mv rt.img new.img; attempt cell restart rt; mv new.img rt.img
        bulkhead cell restart rt; files_of $(daemon_pid rt) | grep img
        bulkhead cell shutdown rt; cp spare.img new.img; mv new.img rt.img
        bulkhead cell start rt; files_of $(daemon_pid rt) | grep img
    """,
    "stats": "bulkhead cell stats rt; bulkhead cell stats rt --json -n 1 -I 10ms",
    "all killed": """
        all_of rt; kill -STOP $supervisor $service; kill -KILL $supervisor $service
        wait_for no_daemons; bulkhead cell list rt
        mv rt.img moved.img; cp spare.img rt.img; attempt cell start rt; mv moved.img rt.img
        bulkhead cell start rt; daemon_pid rt; cat $SYS/cells/rt/starts
    """,
    "destroy": "bulkhead cell destroy rt; daemons; test ! -e /sys/class/net/rt0; use spare.img",
    "other root": """
        for folder in dev proc sys run work usr; do
            mkdir -p /tmp/root/$folder; mount --bind /$folder /tmp/root/$folder
        done
        chroot /tmp/root /usr/local/bin/bulkhead cell run /work/rt.cell /work/timer.elf \\
            -c 'period=100000 ticks=1 reports=0'
        all_of rt; readlink /proc/$supervisor/root
        bulkhead cell start rt; all_of rt; readlink /proc/$supervisor/root
        bulkhead cell destroy rt
    """,
    # In a namespace of its own, this shell is init.
    "init": """
        cat >init.sh <<-'EOF'
\t. /work/steps/prelude
\ttouch /etc/initrd-release; run_rt; rm /etc/initrd-release; all_of rt
\tkill -TERM -1; kill -HUP -1; sleep 0.5; state_is rt running; [ $(daemon_pid rt) = $worker ]
\tkill -TERM -1; wait_for no_daemons; state_is rt shut-down
\tbulkhead cell start rt; kill -TERM -1; wait_for no_daemons
\tEOF
        unshare -pf --mount-proc sh -e init.sh
        cat $SYS/cells/rt/state; bulkhead cell start rt; daemon_pid rt
    """,
    "down": "bulkhead down; rmmod bulkhead; daemons",
    "seal": f"""
        {ENABLE}; run_rt; bulkhead seal --check; bulkhead seal --json
        kill_daemon rt; bulkhead cell list rt; bulkhead cell list rt --json
    """,
    "checked when sealed": "ln -sf spare.img other; fails bulkhead up . --check",
}


@pytest.fixture(scope="module")
def run():
    return boot(
        STEPS,
        system=SYSTEM,
        add=["tests/tool/confined"],
        module=[*virtio_guest.ROOT_MODULES, "loop", "crc32c_generic", "ext4", "bridge"],
        prelude=virtio_guest.PRELUDE + HELPERS,
    )


def last_cell(step):
    return json.loads(step.output.splitlines()[-1])["cells"][0]


@pytest.mark.parametrize("scene", REFUSALS)
def test_what_cannot_be_served_is_refused_before_anything_changes(run, scene):
    check_refused(run[scene], REFUSALS[scene][1])


def test_missing_socket_is_refused(run):
    check_refused(run["no socket"], "no back end listens on /work/share.sock")


def test_image_that_a_cell_writes_is_refused_by_any_path(run):
    check_refused(run["written by a cell"], "/work/other is also a disk of the cell rt")


def test_up_and_its_check_find_the_same_before_the_module_is_loaded(run):
    cause = "rt: /work/disk cannot be opened"
    assert re.search(f"^fail .*{cause}", run["up"].output, re.MULTILINE)
    assert cause in run["up"].stderr


@pytest.mark.parametrize("step", ["checked", "checked when sealed"])
def test_up_check_lets_a_cell_keep_its_own_image_and_no_other(run, step):
    (failure,) = re.findall("^fail .*", run[step].output, re.MULTILINE)
    assert "reader: /work/other is also a disk of the cell rt" in failure


def test_failed_run_leaves_no_daemon_and_spares_a_running_one(run):
    check_refused(run["failed start"], "rt: the virtio daemon cannot give up its privileges")
    check_refused(run["twice"], "exists already")


def test_daemon_is_ready_when_the_command_returns(run):
    cell = last_cell(run["start"])
    assert [device["type"] for device in cell["virtio"]] == ["block", "net", "rng", "vsock"]
    assert {device["state"] for device in cell["virtio"]} == {"reset"}
    assert cell["virtio_daemon"]["state"] == "running"


def test_absent_tap_is_made_and_brought_up(run):
    assert int(run["processes"].output.split()[-1], 16) & 1


def test_worker_has_no_privilege_and_an_empty_root(run):
    *lines, files_in_root = run["worker"].output.splitlines()
    status = dict(re.findall(r"^(\w+):[ \t]*(.*?) *$", "\n".join(lines), re.MULTILINE))
    assert set(status["Uid"].split() + status["Gid"].split()) == {"65533"}
    assert int(status["CapPrm"], 16) == 0
    assert (status["Groups"], status["NoNewPrivs"], status["Seccomp"]) == ("", "1", "2")
    assert files_in_root == "0"


def test_worker_has_only_its_cells_files(run):
    files = {line for line in run["worker's files"].output.splitlines() if line.startswith("/")}
    own = {name for name in files if not name.startswith("/memfd:")}
    devices = {f"/dev/{name}" for name in ("net/tun", "vhost-net", "vhost-vsock", "null")}
    assert own == {"/work/rt.img", *devices}


def test_worker_can_make_only_the_calls_that_serving_needs(run):
    results = [line.split(": ")[-1] for line in run["filter"].output.splitlines()]
    assert results == ["done", "EBADF", "done", *["ENOSYS"] * 8], run["filter"].output


def test_daemon_keeps_nothing_of_its_callers(run):
    assert not re.search("caller|SECRET|console|/work|/dev/bulkhead", run["others' ties"].output)


def test_daemon_comes_back_with_the_same_image_whichever_process_is_killed(run):
    assert run["kills"].output.split() == ["/work/moved.img", "3"]


def test_replaced_image_is_reported_and_is_served_from_the_next_start(run):
    said = run["replaced"].output
    assert "rt: /work/disk is no longer the file that it has as its disk" in said
    assert "/work/disk cannot be opened" in run["replaced"].stderr
    assert said.splitlines()[-3:] == ["status 1", "/work/rt.img", "/work/rt.img"]


def test_dead_daemon_is_shown_and_can_be_started_under_its_running_cell(run):
    said = run["all killed"].output
    assert "rt: its virtio back end is dead" in said
    assert "is no longer the file" in run["all killed"].stderr
    assert said.split()[-1] == "3"


def test_daemon_that_was_left_in_another_root_is_replaced(run):
    assert run["other root"].output.split() == ["/tmp/root", "/"]


def test_nothing_that_a_guest_writes_keeps_it_from_starting(run):
    assert "is served as raw" in run["looks like qcow2"].stderr


def test_stats_show_each_device(run):
    assert re.search(r"requests +bytes out +bytes in +depth", run["stats"].output)
    block = last_cell(run["stats"])["virtio"][0]
    assert (block["requests"], block["depth"], block["rates"]["bytes_in"]) == (0, 0, 0)


def test_nothing_is_left_after_destroy_or_down_and_the_module_can_go(run):
    assert (run["destroy"].output, run["down"].output) == ("", "")


def test_cell_is_shut_down_before_init_kills_its_daemon_but_not_when_it_switches_root(run):
    assert run["init"].output.split()[0] == "shut-down"


def test_seal_lists_the_devices_and_the_daemon_is_restarted_after_it(run):
    assert re.search(r"virtio, to .*\n +the cell rt's disk /work/disk\n", run["seal"].output)
    harms = json.loads(re.search(r'^{"sealed.*', run["seal"].output, re.MULTILINE)[0])["harms"]
    assert "rt: its virtio back end has been restarted 1 time;" in run["seal"].output
    assert [harm["kind"] for harm in harms].count("virtio") == 4
    daemon = last_cell(run["seal"])["virtio_daemon"]
    assert (daemon["state"], daemon["restarts"]) == ("running", 1)
