# SPDX-License-Identifier: BSD-2-Clause
"""However a command ends, and however Linux ends the machine, no motor is left running."""

import re
import subprocess

import pytest

from bulkhead_ci.workspace import capture
from harness import SOURCE, boot, built, qemu_run, runner
from qemu.commands import PRELUDE, check_refused

MOTOR = "inmates/tests/motor.elf"
# Its safe state prints a line on the second UART.
SAFE = "uart: S"
SYSTEM = """
[root]
watchdog = "2s"

[cells.motor]
cpus = [1]
memory = "2MiB"
devices = ["pl011@9040000"]
shutdown_timeout = "300s"
on_failure = "restart"
safe_state = [
  { device = "pl011@9040000", offset = 0, value = 0x53 },
  { device = "pl011@9040000", offset = 0, value = 10 },
]

[cells.other]
cpus = [2]
memory = "2MiB"
shutdown_timeout = "300s"
"""
HELPERS = """
start() {
    bulkhead cell run $1.cell motor.elf -c "${2-}"
    wait_for grep -qs . $SYS/cells/$1/mailbox
}
start_motor() { start motor "uart=/pl011@9040000 ${1-}"; }
release() { echo | timeout 100 bulkhead cell console $1 -f >/dev/null; }
"""
ENABLE = "insmod bulkhead.ko; bulkhead enable system.cell"
STEPS = {
    "enable": ENABLE,
    "interrupted": """
        start other hold
        bulkhead cell shutdown other &
        wait_for cell_said other 'motor off'
        kill $!; wait $! 2>/dev/null || true
        attempt seal
    """,
    "agrees afterwards": "release other; cat $SYS/cells/other/state",
    "seal over a stopped cell": "attempt seal",
    "forced during a wait": """
        destroy_all; start other hold
        bulkhead cell shutdown other &
        wait_for cell_said other 'motor off'
        bulkhead cell shutdown --force other
        wait $!
    """,
    "powers itself off": """
        destroy_all; start other off
        bulkhead cell shutdown other; cat $SYS/cells/other/state
    """,
    "seal over a failure": """
        destroy_all; bulkhead cell run other.cell stray.elf
        wait_for state_is other failed
        attempt seal
    """,
    "root watchdog": """
        modprobe sbsa_gwdt; cat /sys/class/watchdog/watchdog0/timeout
        destroy_all; bulkhead disable; bulkhead enable system.cell
        cat /sys/class/watchdog/watchdog0/timeout
    """,
    # The machine then powers off, which it can only with their consent.
    "sealed": "start_motor vote=1; start other; bulkhead seal >/dev/null",
}


@pytest.fixture(scope="module")
def run():
    options = {"smp": 3, "uart": True, "module": ["sbsa_gwdt"], "add": [MOTOR]}
    return boot(STEPS, system=SYSTEM, prelude=PRELUDE + HELPERS, **options)


def test_cell_that_agrees_after_the_command_was_interrupted_is_stopped(run):
    assert run["agrees afterwards"].output == "shut-down\n"


def test_waiting_command_does_not_hold_up_force(run):
    assert (run["forced during a wait"].output, run["forced during a wait"].stderr) == ("", "")


def test_shutdown_succeeds_if_the_cell_powers_itself_off(run):
    assert run["powers itself off"].output == "powered-off\n"


@pytest.mark.parametrize(
    ("step", "state"),
    [
        ("interrupted", "stopping"),
        ("seal over a stopped cell", "not running"),
        ("seal over a failure", "it failed"),
    ],
)
def test_seal_is_refused_while_a_cell_that_should_run_does_not(run, step, state):
    check_refused(run[step], f"start the cell other .*{state}", "driver", "SHOULD_RUN")


def test_roots_watchdog_has_the_files_timeout_whichever_comes_first(run):
    assert run["root watchdog"].output.split() == ["2", "2"]


def test_sealed_machine_powers_off_once_its_cells_have_agreed(run):
    assert run["sealed"].status == 0, run["sealed"]
    said = re.findall(r"uart: (?:motor )?(\w+)", run.console)
    assert [word for word in said if word != "votes"] == ["on", "off", "S"]
    assert said[1] == "votes"


def script(commands):
    return (SOURCE / "tests/steps.sh").read_text() + PRELUDE + HELPERS + f"{ENABLE}\n{commands}\n"


@pytest.fixture
def system(tmp_path):
    (tmp_path / "system.toml").write_text(SYSTEM)
    return tmp_path / "system.toml"


def output_until(commands, lines, *options):
    """For a Linux that stops without ending the machine. Returns once each line has come."""
    command = [*runner(smp=3, uart=True, add=built(MOTOR)), *options, "-"]
    said = ""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, errors="replace", **pipes) as process:
        process.stdin.write(script(commands))
        process.stdin.close()
        for line in process.stdout:
            said += line
            if all(each in said for each in lines):
                process.terminate()
                return said
    pytest.fail(said[-6000:], pytrace=False)


@pytest.mark.slow
def test_halt_stops_the_cells_and_writes_their_safe_states(system):
    said = output_until("start_motor; halt -f", ["System halted", SAFE], f"--system={system}")
    assert re.findall(r"uart: (.*\w)", said) == ["motor on", "motor off", "S"]


@pytest.mark.slow
def test_restart_that_waits_as_linux_halts_starts_nothing(system):
    commands = """
        start_motor hold; start other hold
        (bulkhead cell restart motor 2>/dev/console || true) &
        wait_for cell_said motor holding
        (wait_for cell_said other holding; release motor; sleep 1; release other) &
        halt -f
    """
    said = output_until(commands, ["System halted", SAFE], f"--system={system}")
    assert re.findall(r"uart: (.*\w)", said) == ["motor on", "motor off", "S"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "before", [":", "poweroff -f & wait_for cell_said motor holding"], ids=["alone", "overtaking"]
)
def test_kernels_own_power_off_does_not_wait_for_a_slow_cell(system, before):
    commands = f"start_motor hold; {before}; echo o >/proc/sysrq-trigger; sleep 100; echo still on"
    process = qemu_run(script(commands), system=system, smp=3, uart=True, add=[built(MOTOR)])
    assert SAFE in process.stdout, process.stdout[-6000:]
    assert not re.search("still on|panic", process.stdout), process.stdout[-6000:]


# QEMU's pvpanic stands in for a register that resets the board.
RESET_REGISTER = """
/ {
    control: syscon@10000000 {
        compatible = "syscon"; reg = <0 0x10000000 0 2>; reg-io-width = <1>;
    };
    reboot { compatible = "syscon-reboot"; regmap = <&control>; offset = <0>; value = <1>; };
};
"""
OPEN_REGISTER = "echo 1 >/sys/bus/pci/devices/0000:00:03.0/enable"


@pytest.fixture
def reset_by_register(tmp_path):
    plain, source, tree = (tmp_path / name for name in ("plain.dtb", "board.dts", "board.dtb"))
    capture(SOURCE / "ci/qemu-run", "--smp=3", "--uart", "--dump-tree", plain)
    source.write_text(capture("dtc", "-q", "-O", "dts", plain) + RESET_REGISTER)
    capture("dtc", "-q", "-O", "dtb", "-o", tree, source)
    return f"-dtb {tree} -device pvpanic-pci,addr=3 -action panic=shutdown"


@pytest.mark.slow
@pytest.mark.parametrize(
    "ending",
    [
        "reboot -f",
        "echo b >/proc/sysrq-trigger",
        "echo 1 >/proc/sys/kernel/panic; echo c >/proc/sysrq-trigger",
    ],
    ids=["reboot", "emergency", "panic"],
)
def test_safe_state_comes_before_a_reset_by_register(system, reset_by_register, ending):
    process = qemu_run(
        script(f"{OPEN_REGISTER}; start_motor; {ending}"),
        system=system,
        smp=3,
        uart=True,
        add=[built(MOTOR)],
        qemu=reset_by_register,
        expect_panic=SAFE if "panic" in ending else None,
    )
    assert SAFE in process.stdout, process.stdout[-6000:] + process.stderr


@pytest.mark.slow
def test_sealed_machine_is_not_reset_by_register_while_a_cell_refuses(system, reset_by_register):
    said = output_until(
        f"{OPEN_REGISTER}; start_motor vote=1; start other vote=0; bulkhead seal; reboot -f",
        ["Reboot failed"],
        f"--system={system}",
        f"--qemu={reset_by_register}",
    )
    assert "sealed: other does not agree to stop" in said
    assert SAFE not in said and "motor off" not in said
