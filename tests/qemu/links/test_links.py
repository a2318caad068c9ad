# SPDX-License-Identifier: BSD-2-Clause
"""Links as Linux sees them: the device file, `bulkhead link`, the example, and Ethernet."""

import json
import re

import pytest

from harness import boot, exits_with

SYSTEM = """
[cells.partner]
cpus = 3
memory = "4MiB"
interrupts = "{mode}"

[cells.guest]
cpus = 2
memory = "256MiB"
interrupts = "{mode}"

[links.talk]
peers = ["root", "partner"]
size = "516KiB"

[links.control]
peers = ["partner", "root"]
size = "12KiB"
page_size = "4KiB"

[links.wire]
peers = ["root", "partner"]
size = "132KiB"
protocol = "ethernet"

[links.trio]
peers = ["partner", "root", "guest"]
size = "36KiB"
common_size = "8KiB"

[links.net]
peers = ["root", "guest"]
size = "1MiB"
protocol = "ethernet"

[links.pipe]
peers = ["guest", "root"]
size = "260KiB"
"""

PRELUDE = """
partner() {
    bulkhead cell destroy partner 2>/dev/null || true
    bulkhead cell run partner.cell partner.elf -c "$*"
}
nobody() { ./link-user nobody "$@"; }
link_file() { cat "$(dirname "$(grep -lx $1 /sys/bus/pci/devices/*/bulkhead/name)")/$2"; }
state_is() { [ "$(link_file $1 states | cut -d' ' -f$(($2 + 1)))" = $3 ]; }
is_connected() { ! link_file $1 states | grep -qE '(0x0|0000)( |$)'; }
carrier_is() { [ "$(cat /sys/class/net/$1/carrier)" = $2 ]; }
counted() { [ "$(cat /sys/class/net/bh-wire/statistics/$1)" -ge $2 ]; }
send_frames() { ping -q -c $1 -i 0.01 -W 1 -s 1400 10.1.0.255 >/dev/null || true; }
"""

# It returns what it gets over TCP, and reboots when the root has said so through the channel.
GUEST = """
insmod bulkhead-link.ko
ip address add 10.0.0.2/24 dev bh-net
ip link set bh-net up
bulkhead link list
./link-user rights trio
until ping -q -c 1 -W 1 10.0.0.1; do sleep 0.1; done
{ nc -l -p 5001 -e true; echo words; } | bulkhead link cat pipe || echo "sender's status $?"
echo listening
nc -l -p 5000 -e dd of=/tmp/got bs=64k
sha256sum </tmp/got | bulkhead link cat pipe >/tmp/order
sh /tmp/order
"""

TRANSFER = """
    wait_for carrier_is bh-net 1
    wait_for ping -q -c 1 -W 1 10.0.0.2 >/dev/null
    ping -c 3 -i 0.1 -W 60 -s 4000 10.0.0.2
    # This receiver cannot save anything, and finds the data and its end waiting together.
    bulkhead link cat pipe </dev/null >/dev/full &
    wait_for is_connected pipe
    sleep 0.2; kill -STOP $!
    wait_for nc 10.0.0.2 5001 -e true
    sleep 0.5; kill -CONT $!
    fails wait $!
    dd if=/dev/urandom of=/tmp/sent bs=1M count=16 2>/dev/null
    wait_for nc 10.0.0.2 5000 -e cat /tmp/sent
    sha256sum </tmp/sent
    echo '{then} -f' | bulkhead link cat pipe
    wait_for carrier_is bh-net 0
"""

STEPS = {
    "no driver": exits_with(1, "bulkhead link list"),
    "enable": """
        insmod bulkhead.ko; insmod bulkhead-link.ko; bulkhead enable system.cell
        chmod 755 . link-user
        echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6
    """,
    "list": "nobody bulkhead link list",
    "json": "bulkhead link list trio --json",
    "unknown": exits_with(1, "bulkhead link cat nothing"),
    "ethernet": exits_with(1, "bulkhead link cat net"),
    "three": exits_with(1, "bulkhead link cat trio"),
    "forbidden": exits_with(1, "nobody bulkhead link cat talk"),
    "alone": exits_with(124, "bulkhead link cat talk --timeout 0.1"),
    "rights": """
        chmod 666 /dev/bulkhead-*
        for link in trio talk; do nobody ./link-user rights $link; done
    """,
    "echo": "partner link=talk; nobody ./link-user echo talk {messages}",
    "cat": """
        head -c 1000000 /dev/urandom >/tmp/in
        nobody bulkhead link cat talk </tmp/in >/tmp/out
        cmp /tmp/in /tmp/out
    """,
    "busy": """
        partner link=talk deaf
        bulkhead link cat talk &
        wait_for fails state_is talk 0 0x0 2>/dev/null
        fails bulkhead link cat talk
        kill -9 $!
        wait_for state_is talk 0 0x0
    """,
    "death": exits_with(1, "partner link=talk die=500; ./link-user echo talk 1000"),
    "restart": "bulkhead cell start partner; ./link-user echo talk 400",
    "cat death": exits_with(1, "partner link=talk die=1; echo last words | bulkhead link cat talk"),
    "cat garbage": exits_with(1, "partner link=talk spoil=1; echo x | bulkhead link cat talk"),
    "cat unseen": """
        partner link=talk brief
        bulkhead link cat talk </dev/null &
        has_accepted() { link_file talk states | grep -qvE '^(0x0|\\S*0000) '; }
        wait_for has_accepted
        kill -STOP $!
        echo | timeout 100 bulkhead cell console partner -f >/dev/null
        kill -CONT $!
        wait_for state_is talk 0 0x0 || kill $!
        wait
    """,
    "garbage": "partner link=talk garbage; ./link-user endure talk 100",
    "storm": "partner link=talk storm; ./link-user listen talk",
    "control": """
        bulkhead cell destroy partner; bulkhead cell run partner.cell control.elf
        ./control-panel 1500 >/tmp/panel &
        wait_for grep -qs 'speed 1500 rpm' /tmp/panel
        bulkhead cell restart partner
        settled_again() { sed -n '/is gone/,$p' /tmp/panel | grep -q 'speed 1500 rpm'; }
        wait_for settled_again
        kill $!
    """,
    "wire garbage": """
        ip address add 10.1.0.1/24 broadcast + dev bh-wire; ip link set bh-wire up
        carrier_is bh-wire 0
        partner link=wire garbage
        send_frames 20
        wait_for counted rx_frame_errors 50
        wait_for counted rx_length_errors 50
        cd /sys/class/net/bh-wire/statistics
        [ $(cat rx_bytes) -le $((1518 * $(cat rx_packets))) ] # none beyond the MTU
    """,
    "wire full": """
        partner link=wire deaf
        wait_for carrier_is bh-wire 1
        send_frames 60
        bulkhead cell shutdown partner
        wait_for carrier_is bh-wire 0
    """,
    "wire death": """
        partner link=wire die=5
        has_failed() { send_frames 5; grep -q failed /sys/kernel/bulkhead/cells/partner/state; }
        wait_for has_failed
        wait_for carrier_is bh-wire 0
    """,
    "wire again": """
        before=$(cat /sys/class/net/bh-wire/statistics/rx_packets)
        partner link=wire
        returned() { send_frames 50; counted rx_packets $((before + 50)); }
        wait_for returned
    """,
    "wire storm": """
        partner link=wire storm
        wait_for carrier_is bh-wire 1
        sample() { echo $(link_file wire interrupts) $(cut -d' ' -f1 /proc/uptime); }
        sample; sleep 1; sample
        bulkhead cell destroy partner
    """,
    "tcp": """
        ip address add 10.0.0.1/24 dev bh-net; ip link set bh-net up
        bulkhead cell linux guest.cell Image -i initrd \
            -c 'console=ttyAMA0 quiet cryptomgr.notests script=guest.sh'
    """
    + TRANSFER.format(then="reboot"),
    "tcp again": TRANSFER.format(then="poweroff"),
    "guest": "bulkhead cell wait guest --timeout 60; bulkhead cell console guest",
    "disable": """
        bulkhead cell destroy guest
        partner link=talk
        ./link-user outlive talk >/tmp/outlive &
        wait_for grep -qs connected /tmp/outlive
        bulkhead cell destroy partner
        bulkhead disable
        wait $!
        cat /tmp/outlive; ls /dev /sys/class/net
    """,
    "enable again": """
        bulkhead enable system.cell
        rmmod bulkhead-link; insmod bulkhead-link.ko
        partner link=talk; ./link-user echo talk 100
    """,
}

MACHINES = [
    pytest.param((3, "virtual", "6.12", 100_000), id="gicv3-virtual-6.12"),
    pytest.param((2, "direct", "6.1", 1_000_000), id="gicv2-direct-6.1", marks=pytest.mark.slow),
    pytest.param((2, "virtual", "6.12", 100_000), id="gicv2-virtual-6.12", marks=pytest.mark.slow),
    pytest.param((3, "direct", "6.12-rt", 1_000_000), id="gicv3-direct-rt", marks=pytest.mark.slow),
    pytest.param((3, "direct", "newest", 100_000), id="gicv3-newest", marks=pytest.mark.slow),
]


@pytest.fixture(scope="module", params=MACHINES)
def run(request):
    gic, mode, kernel, messages = request.param
    return boot(
        STEPS | {"echo": STEPS["echo"].format(messages=messages)},
        gic=gic,
        kernel=kernel,
        linux=True,
        system=SYSTEM.format(mode=mode),
        prelude=PRELUDE,
        add=["inmates/tests/partner.elf", "tests/link/link-user", "tools/examples/control-panel"],
        files={"guest.sh": GUEST},
    )


def test_list_shows_each_link_and_needs_no_privilege(run):
    rows = [" ".join(line.split()) for line in run["list"].output.splitlines()]
    assert [row.split()[0] for row in rows[1:]] == sorted(re.findall(r"links\.(\w+)", SYSTEM))
    assert "trio /dev/bulkhead-trio - 64 KiB 64 KiB 0:down 1(self):down 2:down" in rows
    assert "wire bh-wire ethernet - 64 KiB 0(self):down 1:down" in rows


def test_list_speaks_json(run):
    (link,) = json.loads(run["json"].output)["links"]
    assert (link["name"], link["id"], link["output_size"]) == ("trio", 1, 65536)
    assert link["peers"] == [{"id": peer, "state": 0} for peer in range(3)]


@pytest.mark.parametrize(
    ("step", "status", "cause"),
    [
        ("no driver", 1, "insmod bulkhead-link.ko"),
        ("unknown", 1, "nothing: this Linux is a peer of no such link"),
        ("ethernet", 1, "use the network interface bh-net"),
        ("three", 1, "needs a link of two peers"),
        ("forbidden", 1, "/dev/bulkhead-talk: cannot open it: Permission denied"),
        ("alone", 124, "did not open the channel in time"),
        ("cat death", 1, "the peer stopped or restarted"),
        ("cat garbage", 1, "the peer wrote something that is not a channel's"),
    ],
)
def test_errors_name_their_cause(run, step, status, cause):
    assert run[step].status == status
    assert cause in run[step].stderr


def test_only_the_common_and_the_own_section_can_be_made_writable(run):
    assert run["rights"].status == 0, run["rights"]


def test_messages_of_an_unprivileged_program_come_back_whole_and_in_order(run):
    assert re.fullmatch(r"10{5,6} messages came back\n", run["echo"].output)


def test_cat_passes_a_file_both_ways_unchanged(run):
    assert run["cat"].status == 0, run["cat"]


def test_cat_prints_the_words_of_a_peer_that_came_and_went_while_it_did_not_run(run):
    assert run["cat unseen"].output == "in passing"


def test_a_channel_has_one_user_whose_death_resets_the_state(run):
    assert run["busy"].status == 0, run["busy"]
    assert "another program is using the channel" in run["busy"].stderr


def test_a_peer_that_dies_midway_gives_its_messages_and_then_an_error(run):
    assert "closed after 500 messages" in run["death"].stderr
    assert run["cat death"].stdout == "last words\n"


def test_the_channel_works_again_once_the_peer_restarts(run):
    assert run["restart"].output == "400 messages came back\n"


def test_garbage_in_the_ring_gives_a_program_errors(run):
    assert run["garbage"].output == "100 errors\n"


def test_a_peer_that_rings_without_pause_interrupts_once_for_each_read(run):
    assert run["storm"].status == 0, run["storm"]


def test_the_control_loop_reaches_its_set_point_also_after_a_restart(run):
    assert run["control"].status == 0, run["control"]


@pytest.mark.parametrize("step", ["wire garbage", "wire full", "wire death", "wire again"])
def test_ethernet_survives_its_peer_and_its_carrier_follows(run, step):
    assert run[step].status == 0, run[step]


def test_ethernet_limits_interrupts_that_bring_nothing(run):
    before, start, after, end = map(float, run["wire storm"].output.split())
    # Sixteen for each tick at most, and Debian's kernels tick 250 times a second.
    assert 0 < after - before <= 16 * 250 * (end - start + 0.1)


@pytest.mark.parametrize("step", ["tcp", "tcp again"])
def test_ping_and_16_mib_of_tcp_reach_a_linux_cell_also_after_its_reboot(run, step):
    assert "3 packets received" in run[step].output
    sent, got = re.findall(r"^[0-9a-f]{64}", run[step].output, re.MULTILINE)
    assert sent == got


def test_cat_fails_on_both_sides_if_the_receiver_cannot_save_the_data(run):
    assert "cannot write the output: No space left" in run["tcp"].stderr
    assert run["guest"].output.count("sender's status 1") == 2


def test_a_linux_cell_lists_its_own_links(run):
    assert len(re.findall(r"^trio .* 2\(self\):down", run["guest"].output, re.MULTILINE)) == 2


def test_disable_takes_links_from_under_their_users_safely(run):
    assert "outlived" in run["disable"].output
    assert not re.search(r"bulkhead-|bh-", run["disable"].output)
    assert run["enable again"].output == "100 messages came back\n"
